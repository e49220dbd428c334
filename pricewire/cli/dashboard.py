"""`dashboard`."""

from typing import Annotated

import typer

from pricewire.cli.connection import cli_settings, connect
from pricewire.cli.output import say, warn
from pricewire.core.errors import SettingsError

commands = typer.Typer()


@commands.command()
def dashboard(
    open_browser: Annotated[bool, typer.Option("--open", help="Open the link in your browser too.")] = False,
) -> None:
    """Print a new link that signs in to the running server's dashboard."""
    import webbrowser

    from pricewire.dashboard import sign_in_link, tokens

    settings = cli_settings()
    api = connect(settings)
    if api.get("/v1/me")["key_id"] != "admin":
        raise SettingsError("only the server's own admin key can make a sign-in link; set PRICEWIRE_API_KEY to it")
    link = sign_in_link(settings, (settings.public_url or api.address).rstrip("/"))
    say(link)
    warn(f"The link works for {tokens.LINK_SECONDS / 60:.0f} minutes.")
    if open_browser:
        webbrowser.open(link)

"""`serve` and `demo`."""

import gc
from typing import Annotated

import typer

from pricewire.cli.output import warn

commands = typer.Typer()
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]


@commands.command()
def serve(host: Host = "127.0.0.1", port: Port = 8750) -> None:
    """Run every role together, with the API and the dashboard."""
    from pricewire.core.settings import load_settings
    from pricewire.dashboard import sign_in_link
    from pricewire.runtime.logs import configure_logs
    from pricewire.server.backups import restore_asked, restore_staged
    from pricewire.server.serving import open_server, run_until_signalled

    settings = load_settings()
    configure_logs(settings)

    async def main() -> None:
        taken_port = port
        while True:
            async with open_server(settings, host=host, port=taken_port) as server:
                taken_port = int(server.address.rpartition(":")[2])
                warn(f"Pricewire is running at {server.address}, with its data in {settings.home}")
                warn(f"Sign in: {sign_in_link(settings, server.address)}")
                gc.freeze()  # a full collection would stop every view while it goes through all that was imported
                gc.set_threshold(5000, 10, 100)  # and each young one takes a few milliseconds at most
                await restore_asked(server.node.bus)
            restore_staged(settings)

    run_until_signalled(main())


@commands.command()
def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit after the first alert has arrived.")] = False,
    port: Port = 0,
) -> None:
    """Watch the whole loop work against three local shops. Your own data is not touched."""
    from pricewire.demo.story import run_demo
    from pricewire.server.serving import run_until_signalled

    run_until_signalled(run_demo(once=once, port=port))

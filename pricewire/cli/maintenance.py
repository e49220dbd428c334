"""`backup`, `restore` and `prune`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from pricewire.cli.connection import any_server, cli_settings, running_server
from pricewire.cli.output import AsJson, print_json, progress_bar, say
from pricewire.core.errors import PricewireError
from pricewire.net.api_client import ApiClient

commands = typer.Typer()
_REOPENING_SECONDS = 600


@commands.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Write the whole database to a file. The server may go on running."""
    from pricewire.server.backups import back_up

    if file.exists():
        raise typer.BadParameter(f"{file} exists already; choose a new name")
    with progress_bar("Backing up") as report:
        back_up(cli_settings(), file, report)
    say(f"Backed up to {file}.")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Replace all stored data with a backup. A running `serve` reopens on it."""
    from pricewire.server import backups
    from pricewire.storage.engines import database_url

    settings = cli_settings()
    server, url = running_server(settings), database_url(settings)
    if not yes:
        typer.confirm(f"Replace everything in {url.database} with {file}?", abort=True, err=True)
    if url.get_backend_name() == "postgresql":
        backups.restore_postgres(settings, file)
        say(f"Restored {file}.")
        return
    with progress_bar("Checking the backup") as report:
        backups.stage_backup(settings, file, report)
    try:
        if server:
            _have_server_restore(server, backups.staged_backup(settings))
        else:
            backups.restore_staged(settings)
    finally:
        backups.staged_backup(settings).unlink(missing_ok=True)
    say(f"Restored {file}. What was there before is in {url.database}.before-restore.")


@commands.command()
def prune(
    days: Annotated[float | None, typer.Option(help="Days to keep; by default, the retention setting.")] = None,
    as_json: AsJson = False,
) -> None:
    """Drop old history. Each offer keeps the price that it had at the cut."""
    with any_server(()) as api, progress_bar("Pruning"):
        pruned = api.call("POST", "/v1/history/prune", {"days": days}, timeout=3600)
    if as_json:
        print_json(pruned)
    else:
        say(f"Dropped {pruned['points']} points.")


def _have_server_restore(server: ApiClient, staged: Path) -> None:
    server.call("POST", "/v1/restore")
    deadline = time.monotonic() + _REOPENING_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.2)
        try:
            if not staged.exists() and server.get("/healthz"):
                return
        except PricewireError:
            continue
    raise PricewireError("the server did not reopen; stop it, and restore again")

"""`run` and `move-to-postgres`."""

from pathlib import Path
from typing import Annotated

import typer

from pricewire.cli.output import say, warn
from pricewire.cli.serve import Host
from pricewire.runtime.roles import Role

commands = typer.Typer()
_PORT_HELP = (
    "A scheduler serves the API here: by default on 8750, or on a free port if that is taken. "
    "Other roles serve /healthz and /metrics here, and by default nothing."
)


@commands.command()
def run(
    role: Annotated[Role, typer.Argument(metavar="ROLE", help=f"One of {', '.join(Role)}.")],
    host: Host = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help=_PORT_HELP)] = None,
) -> None:
    """Run one role of a cluster, on PostgreSQL and Kafka. Start any number of each."""
    from pricewire.core.settings import load_settings
    from pricewire.runtime.logs import configure_logs
    from pricewire.server.roles import require_cluster, run_role
    from pricewire.server.serving import run_until_signalled

    settings = load_settings()
    require_cluster(settings, role)
    configure_logs(settings)
    run_until_signalled(run_role(settings, role, host, port))


@commands.command()
def move_to_postgres(
    source: Annotated[
        Path | None, typer.Option("--from", help="The SQLite file; by default that of the data folder.")
    ] = None,
) -> None:
    """Copy an embedded installation's data into the empty PostgreSQL database at PRICEWIRE_DATABASE_URL."""
    from pricewire.core.settings import load_settings
    from pricewire.server.move_to_postgres import move_to_postgres

    def report(table: str, rows: int) -> None:
        if rows:
            warn(f"{rows:>12,}  {table}")

    settings = load_settings()
    source = source or settings.home / "pricewire.db"
    move_to_postgres(settings, source, report)
    say(f"Moved. Start Pricewire with the same PRICEWIRE_DATABASE_URL; {source} is left as a backup.")

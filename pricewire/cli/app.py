"""The tree of commands."""

from typing import Annotated

import typer

from pricewire.cli import (
    alerts,
    catalogue,
    check,
    cluster,
    comparison,
    crawl,
    dashboard,
    doctor,
    keys,
    maintenance,
    match,
    offers,
    operations,
    people,
    reports,
    rules,
    serve,
    shops,
    status,
    transfer,
)

# Plain help: importing Rich to draw it would double the time that it takes.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pricewire {version('pricewire')}")
        raise typer.Exit


@app.callback()
def pricewire(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Fresh prices, on demand. Try `pricewire demo`, or `pricewire check URL`."""


_FOR_SHOPPERS = (serve, dashboard, check, offers, rules, alerts, comparison, transfer, catalogue, reports, crawl)
_FOR_OPERATORS = (status, operations, shops, people, keys, cluster, maintenance, doctor)
for subject in (*_FOR_SHOPPERS, *_FOR_OPERATORS):
    app.add_typer(subject.commands)
app.command()(match.match)

"""`status` and `top`."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricewire.cli.connection import connect
from pricewire.cli.operations import FETCHER_COLUMNS
from pricewire.cli.output import AsJson, item_rows, print_fields, print_json, relative_time, table
from pricewire.cli.shops import SHOP_COLUMNS
from pricewire.net.api_client import ApiClient

if TYPE_CHECKING:
    from rich.console import Group

commands = typer.Typer()
_TOTALS = ("offers", "priced", "queued", "leased", "fetches")
_HOT_COLUMNS: dict[str, Any] = {
    "views": lambda offer: f"{offer['views']:.1f}",
    "next check": lambda offer: relative_time(offer["next_check_at"]),
    "hottest": "url",
}


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show how many offers are known, priced, queued and being fetched."""
    totals = connect().get("/v1/status")
    if as_json:
        print_json(totals)
    else:
        print_fields({name: f"{totals[name]:,}" for name in _TOTALS})


@commands.command()
def top(interval: Annotated[float, typer.Option(min=0.2, help="Seconds between updates.")] = 2) -> None:
    """Watch the queue, shops, fetchers and observers live. Ctrl-C leaves."""
    from rich.console import Console
    from rich.live import Live

    api = connect()
    totals, counted_at = api.get("/v1/status"), time.monotonic()
    if not sys.stdout.isatty():
        Console(width=200).print(_screen(api, totals, None))
        return
    with suppress(KeyboardInterrupt), Live(_screen(api, totals, None), screen=True, auto_refresh=False) as live:
        while True:
            live.refresh()
            time.sleep(interval)
            before, elapsed = totals["fetches"], time.monotonic() - counted_at
            totals, counted_at = api.get("/v1/status"), counted_at + elapsed
            live.update(_screen(api, totals, (totals["fetches"] - before) / elapsed))


def _screen(api: ApiClient, totals: Any, rate: float | None) -> "Group":
    from rich.console import Group

    behind = [consumer for consumer in api.get("/v1/consumers")["consumers"] if consumer["lag"]]
    sections = (
        (SHOP_COLUMNS, api.get("/v1/shops", limit=8)["shops"]),
        (_HOT_COLUMNS, api.get("/v1/hottest", limit=5)["offers"]),
        (FETCHER_COLUMNS, api.get("/v1/fetchers")["fetchers"]),
        ({"behind": "consumer", "lag": "lag"}, behind),
    )
    figures = [*(f"{totals[name]:,}" for name in _TOTALS), None if rate is None else f"{rate:.1f}"]
    tables = [table(list(columns), item_rows(items, columns)) for columns, items in sections if items]
    summary = table([*_TOTALS, "a second"], [figures], f"Pricewire at {api.address}")
    return Group(summary, *(part for drawn in tables for part in ("", drawn)))

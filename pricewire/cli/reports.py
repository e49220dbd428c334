"""`pricewire report`: the answers about your catalogue."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pricewire.cli.connection import any_server
from pricewire.cli.output import AsJson, Columns, parse_time, price_text, print_items, print_json, relative_time, warn
from pricewire.core.errors import BadInput, PricewireError
from pricewire.net.api_client import ApiClient

commands = typer.Typer()
report = typer.Typer(no_args_is_help=True, help="Who undercuts you, who breaks your floor, and what rivals change.")
commands.add_typer(report, name="report")


class WantedCondition(StrEnum):
    NEW = "new"
    USED = "used"
    REFURBISHED = "refurbished"
    ANY = "any"


class Grouping(StrEnum):
    BRAND = "brand"
    TAG = "tag"
    RIVAL = "rival"


Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a .csv, .xlsx or .jsonl file.")
]
WithDelivery = Annotated[
    bool | None, typer.Option("--with-delivery/--without-delivery", help="Compare totals.", show_default=False)
]
ConditionOption = Annotated[WantedCondition | None, typer.Option(help="Only offers in this condition.")]
Sellers = Annotated[list[str] | None, typer.Option(metavar="NAME", help="A seller or a shop; may be repeated.")]
_POSITION: Columns = {
    "SKU": "own_sku",
    "name": "name",
    "mine": lambda row: price_text(row, "own_total") or price_text(row, "own_price"),
    "lowest": "lowest_price",
    "at": "lowest_shop",
    "gap": lambda row: row["gap"] and f"{row['gap']} ({row['gap_percent']}%)",
    "rank": "rank",
    "index": "price_index",
    "margin if matched": "margin_if_matched",
    "undercut since": lambda row: relative_time(row["undercut_since"]),
    "left out": "left_out",
}
_FLOOR: Columns = {
    "SKU": "own_sku",
    "price": price_text,
    "floor": "map",
    "seller": "seller",
    "since": lambda row: relative_time(row["since"]),
    "screenshot": "evidence_id",
    "url": "url",
}
_CHANGES: Columns = {"when": lambda row: relative_time(row["at"]), "change": "change", "title": "title", "url": "url"}


@report.command()
def position(
    by: Annotated[Grouping | None, typer.Option(help="Sum it up, under your saved options.")] = None,
    with_delivery: WithDelivery = None,
    condition: ConditionOption = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Each item's price beside the lowest rival's that can be bought."""
    query = _query(with_delivery=with_delivery, condition=condition, seller=seller, without_seller=without_seller)
    if by and query:
        raise BadInput("a summary follows your saved options; set them with `pricewire catalogue options`")
    with any_server(()) as api:
        if output:
            save(api, f"{by}s" if by else "position", output, query)
        elif by:
            print_rows(api.get("/v1/reports/summary")[f"{by}s"], as_json, "Nothing to sum up yet.")
        else:
            _show(api, "position", "items", query, _POSITION, as_json, "No catalogue yet: `pricewire import FILE`.")


@report.command("map")
def floor(
    condition: ConditionOption = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Each offer under its item's minimum advertised price."""
    query = _query(condition=condition, seller=seller, without_seller=without_seller)
    with any_server(()) as api:
        if output:
            save(api, "map", output, query)
        else:
            _show(api, "map", "violations", query, _FLOOR, as_json, "No offer is under its floor.")


@report.command()
def evidence(
    evidence_id: Annotated[int, typer.Argument(metavar="ID", help="As `report map` shows it.")], file: Path
) -> None:
    """Save the screenshot of a violation, as a JPEG."""
    with any_server(()) as api:
        _write(api, f"/v1/reports/map/evidence/{evidence_id}", file, {})


@report.command()
def assortment(
    since: Annotated[
        float | None, typer.Option(parser=parse_time, metavar="TIME", help="A time, or an age; 7d by default.")
    ] = None,
    by_shop: Annotated[
        bool, typer.Option("--by-shop", help="Count them for each shop, with its price changes.")
    ] = False,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """The offers that are new, delisted, sold out or back."""
    query = _query(since=None if since is None else datetime.fromtimestamp(max(since, 0), UTC).isoformat())
    with any_server(()) as api:
        if output:
            save(api, "activity" if by_shop else "assortment", output, query)
        elif by_shop:
            print_rows(api.get("/v1/reports/activity", **query)["shops"], as_json, "Nothing has changed in that time.")
        else:
            _show(api, "assortment", "changes", query, _CHANGES, as_json, "Nothing has changed in that time.")


def print_rows(rows: list[dict[str, Any]], as_json: bool, none: str) -> None:
    print_items(rows, as_json, {name.replace("_", " "): name for row in rows[:1] for name in row}, none)


def pages(api: ApiClient, path: str, key: str, query: Mapping[str, Any]) -> Iterator[list[dict[str, Any]]]:
    after: int | None = 0
    while after is not None:
        page = api.get(path, after=after, limit=1000, **query)
        after = page["next"]
        yield page[key]


def save(api: ApiClient, name: str, file: Path, query: Mapping[str, Any]) -> None:
    if (form := file.suffix.lower()) not in (".csv", ".xlsx", ".jsonl"):
        raise BadInput(f"{file}: the name must end in .csv, .jsonl or .xlsx")
    _write(api, f"/v1/reports/{name}{form}", file, query)


def _write(api: ApiClient, path: str, file: Path, query: Mapping[str, Any]) -> None:
    content = api.download(path, **query)
    try:
        file.write_bytes(content)
    except OSError as error:
        raise PricewireError(f"cannot write {file}: {error.strerror}") from None
    warn(f"Wrote {file}.")


def _show(
    api: ApiClient, name: str, key: str, query: Mapping[str, Any], columns: Columns, as_json: bool, none: str
) -> None:
    found = pages(api, f"/v1/reports/{name}", key, query)
    if as_json:
        for rows in found:
            print_json(*rows)
    else:
        print_items([row for rows in found for row in rows], False, columns, none)


def _query(**given: object) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value not in (None, [])}

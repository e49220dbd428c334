"""`import`, `export` and `coverage`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricewire.cli.connection import any_server, cli_settings, stored_data
from pricewire.cli.output import AsJson, parse_time, print_items, print_json, progress_bar, say, warn
from pricewire.core.errors import BadInput, PricewireError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from pricewire.transfer.rows import WatchList

commands = typer.Typer()


class ExportSubject(StrEnum):
    OFFERS = "offers"
    HISTORY = "history"
    MATRIX = "matrix"


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="URLs, a table, a Merchant feed or a changedetection.io backup.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what the file says, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Track the URLs in a file, and store its catalogue items. Exits with 1 if anything in it had to be left out."""
    from pricewire.transfer.watchlist import read_watch_list

    found = read_watch_list(file)
    counts = _preview(found, as_json) if dry_run else _send(found)
    for line in (*found.notes, *found.problems):
        warn(f"{file}: {line}")
    if as_json and not dry_run:
        print_json(counts | found.model_dump(mode="json", include={"problems", "notes"}))
    elif dry_run:
        items = f" and store {len(found.items)} catalogue items" * bool(found.items)
        warn(f"Would track {len(found.rows)} offers{items}; {len(found.problems)} problems.")
    elif not found.rows and found.items:
        items = f"{counts['new_items']} new and {counts['known_items']} known catalogue items"
        say(f"Stored {items}; {len(found.problems)} problems.")
    else:
        say(
            f"Tracking {counts['new']} new and {counts['known']} known offers, with {counts['alerts']} new alerts and "
            f"{counts['history_points']} new points of history; {len(found.problems)} problems."
        )
    if found.problems:
        raise typer.Exit(1)


@commands.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="A .csv, .jsonl or .xlsx file; by default, printed.")] = None,
    what: Annotated[
        ExportSubject, typer.Option(help="`matrix` has a row per product, a column per shop.")
    ] = ExportSubject.OFFERS,
    since: Annotated[
        float | None, typer.Option(parser=parse_time, metavar="TIME", help="From a time on, or for an age such as 7d.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the offers, their history or the price matrix. Needs no server."""
    from pricewire.transfer.writers import Format, write_table

    if since is not None and what is ExportSubject.MATRIX:
        raise BadInput("the matrix shows current prices, so it takes no --since")
    try:
        form = Format.JSONL if as_json else Format.of(file) if file else Format.CSV
    except ValueError:
        raise BadInput(f"{file}: the name must end in .csv, .jsonl or .xlsx") from None
    with stored_data(cli_settings()) as connection:
        columns, rows = _table(connection, what, since)
        if file is None:
            write_table(columns, rows, form, sys.stdout.buffer)
            return
        try:
            with progress_bar("Exporting") as report:
                count = write_table(columns, _counted(rows, report), form, file)
        except OSError as error:
            raise PricewireError(f"cannot write {file}: {error.strerror}") from None
    warn(f"Wrote {count} rows to {file}.")


@commands.command()
def coverage(as_json: AsJson = False) -> None:
    """List the offers that give no price, by shop and cause. Needs no server."""
    from pricewire.transfer.exports import CoverageGap, coverage_gaps

    with stored_data(cli_settings()) as connection:
        gaps = [gap._asdict() for gap in coverage_gaps(connection)] if connection else []
    print_items(
        gaps,
        as_json,
        {name.replace("_", " "): name for name in CoverageGap._fields},
        "Every checked offer has a price.",
    )


def _preview(found: "WatchList", as_json: bool) -> dict[str, int]:
    from pricewire.server.importing import prepare

    found.problems += prepare(found.rows, is_admin=True)[1]
    rows = [row.model_dump(mode="json", exclude={"notification_urls"}) for row in found.rows]
    columns: dict[str, Any] = {name.replace("_", " "): name for name in ("line", "url", "target_price", "name")}
    columns |= {"tags": lambda row: ", ".join(row["tags"]), "own SKU": "own_sku", "own price": "own_price"}
    with_urls = {(row.part, row.line) for row in found.rows}
    items = [
        {"line": row.line} | row.item.model_dump(mode="json")
        for row in found.items
        if (row.part, row.line) not in with_urls
    ]
    if rows or not items:
        print_items(rows, as_json, columns, "The file has no rows.")
    if items:
        print_items(items, as_json, {name.replace("_", " "): name for name in items[0]}, "")
    return {}


def _send(found: "WatchList") -> dict[str, int]:
    from pricewire.transfer.batches import batches_of, item_batches
    from pricewire.transfer.rows import ImportProblem

    counts = Counter(dict.fromkeys(("new", "known", "alerts", "history_points"), 0))
    with any_server(()) as api, progress_bar("Importing") as report:
        for items in item_batches(found.items):
            counts.update(
                api.call(
                    "POST", "/v1/catalogue", [item.model_dump(mode="json", exclude_defaults=True) for item in items]
                )
            )
            report(counts["new_items"] + counts["known_items"], len(found.items))
        for rows in batches_of(found.rows):
            imported = api.call(
                "POST", "/v1/import", [row.model_dump(mode="json", exclude_defaults=True) for row in rows], warn=False
            )
            found.problems += map(ImportProblem.model_validate, imported.pop("problems"))
            del imported["warnings"]
            counts.update(imported)
            report(counts["new"] + counts["known"], len(found.rows))
        found.notes += api.call("POST", "/v1/import/warnings", found.shops)
    return dict(counts)


def _table(
    connection: "Connection | None", what: ExportSubject, since: float | None
) -> tuple[Sequence[str], Iterable[Any]]:
    from pricewire.transfer import exports

    if what is ExportSubject.MATRIX:
        from pricewire.observers.api import price_matrix

        return price_matrix(connection) if connection else ((), ())
    if what is ExportSubject.HISTORY:
        return exports.HISTORY_COLUMNS, exports.history_rows(connection, since) if connection else ()
    return exports.OFFER_COLUMNS, exports.offer_rows(connection, since) if connection else ()


def _counted(rows: Iterable[Any], report: Callable[[int, None], None]) -> Iterator[Any]:
    for count, row in enumerate(rows):
        if count % 1000 == 0:
            report(count, None)
        yield row

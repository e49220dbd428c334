"""Printing: tables for people, JSON Lines for scripts. Nothing that a shop wrote reaches a terminal as it came."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricewire.runtime.terminal import terminal_safe

if TYPE_CHECKING:
    from rich.table import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, a line per item.")]
Columns = Mapping[str, object]
"""Headings, each with the name of a field or a function of the item."""
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def print_json(*items: object) -> None:
    for item in items:
        print(json.dumps(item, default=str))  # ASCII only, so control characters are escaped too
    sys.stdout.flush()


def say(text: str) -> None:
    print(terminal_safe(text), flush=True)


def warn(text: str) -> None:
    print("\n".join(map(terminal_safe, text.splitlines())), file=sys.stderr, flush=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> "Table":
    from rich.table import Table
    from rich.text import Text

    drawn = Table(
        box=None, pad_edge=False, show_header=any(columns), title=title and Text(terminal_safe(title), "bold")
    )
    drawn.title_justify = "left"
    for column in columns:
        drawn.add_column(column, overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(terminal_safe(_cell_text(cell))) for cell in row))
    return drawn


def _cell_text(cell: object) -> str:
    if isinstance(cell, list | tuple):
        return ", ".join(map(str, cell))
    return "" if cell is None else str(cell)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich.console import Console

    # Folding a URL helps on a terminal, and only breaks it in a pipe.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table(columns, rows, title))


def print_fields(fields: Mapping[str, object]) -> None:
    print_table(("", ""), ((name, value) for name, value in fields.items() if value is not None))


def price_text(reading: Mapping[str, Any], field: str = "price") -> str | None:
    return reading.get(field) and f"{reading[field]} {reading.get('currency') or ''}".strip()


def duration_text(seconds: float) -> str:
    unit, size = next((unit for unit in _UNITS if abs(seconds) >= unit[1]), _UNITS[-1])
    return f"{abs(seconds) / size:.0f}{unit}"


def relative_time(moment: str | None) -> str | None:
    """An RFC 3339 time as `5m ago` or `in 2h`."""
    if moment is None:
        return None
    ahead = (datetime.fromisoformat(moment) - datetime.now(UTC)).total_seconds()
    return "now" if abs(ahead) < 1 else f"in {duration_text(ahead)}" if ahead > 0 else f"{duration_text(ahead)} ago"


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `15m`, `6h` or `2d`."""
    size = dict(_UNITS).get(text[-1:].lower())
    try:
        return float(text[:-1]) * size if size else float(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a duration such as 90, 15m, 6h or 2d") from None


def parse_time(text: str) -> float:
    """Seconds since the epoch, from a date or time (UTC unless it says otherwise) or from a duration ago."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if text[-1:].lower() in dict(_UNITS):
            return datetime.now(UTC).timestamp() - parse_duration(text)
        raise typer.BadParameter(f"{text!r} is neither a time like 2031-05-17T08:00Z nor an age like 6h") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def print_items(items: Sequence[Mapping[str, Any]], as_json: bool, columns: Columns, none: str) -> None:
    """JSON Lines, or a table. `none` is said in the place of an empty table."""
    if as_json:
        print_json(*items)
    elif items:
        print_table(list(columns), item_rows(items, columns))
    else:
        say(none)


def item_rows(items: Iterable[Any], columns: Columns) -> list[list[object]]:
    return [[cell(item) if callable(cell) else item[cell] for cell in columns.values()] for item in items]


def listing_group(parent: typer.Typer, name: str, lister: Callable[..., None]) -> typer.Typer:
    """A group of commands whose `list` also runs when none is named."""
    group = typer.Typer(help=lister.__doc__)
    parent.add_typer(group, name=name)
    group.command("list")(lister)

    @group.callback(invoke_without_command=True)
    def list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
        if context.invoked_subcommand is None:
            lister(as_json=as_json)

    return group


@contextmanager
def progress_bar(work: str) -> Iterator[Callable[[int, int | None], None]]:
    """Call what this gives with the amount done and the total. It is drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden, redirect_stdout=False) as bar:
        task = bar.add_task(work, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

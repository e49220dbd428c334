"""`pricewire match`: say which pairs of listings are the same product."""

import sys
from collections.abc import Sequence
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pricewire.observers.matching import Listing, Match

_TITLE_WIDTH = 120


def match(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help='JSON Lines of {"left": {…}, "right": {…}}, each with any of title, description, brand, mpn, gtin '
            "and price.",
        ),
    ],
    json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each pair.")] = False,
) -> None:
    """Say which pairs of listings are the same product."""
    from pricewire.core.textfile import BadFile, read_text, trim
    from pricewire.observers.matching import Match, match_pairs
    from pricewire.observers.matching.pairfile import BadPair, parse_pair

    try:
        lines = {number: line for number, line in enumerate(read_text(file).split("\n"), 1) if trim(line)}
    except BadFile as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from error
    pairs, errors = {}, {}
    for number, line in lines.items():
        try:
            pairs[number] = parse_pair(line)
        except BadPair as error:
            errors[number] = f"line {number}: {error}"
    matches = dict(zip(pairs, match_pairs(pairs.values()), strict=True))

    if json:
        # A bad line keeps its place, so that the answers still line up with the questions.
        for number in lines:
            found = matches.get(number) or Match(0.0, False, False, "bad line")
            answer = {"same": found.same, "score": round(found.score, 4), "certain": found.certain}
            print(dumps(answer | {"reason": found.reason} | ({"error": errors[number]} if number in errors else {})))
    elif pairs:
        _print_table([(number, pairs[number], matches[number]) for number in pairs])
    if not lines:
        print(f"{file}: no pairs in it", file=sys.stderr)
    for message in errors.values():
        print(f"{file}: {message}", file=sys.stderr)
    if errors:
        raise typer.Exit(1)


def _print_table(rows: Sequence[tuple[int, tuple["Listing", "Listing"], "Match"]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("line", "same", "score", "listings", "why", box=box.SIMPLE_HEAD, show_lines=True)
    for number, pair, found in rows:
        verdict = "yes" if found.certain else "likely" if found.same else "no"
        table.add_row(str(number), verdict, f"{found.score:.2f}", "\n".join(map(_label, pair)), found.reason)
    Console(markup=False, emoji=False, highlight=False).print(table)


def _label(listing: "Listing") -> str:
    name = listing.title or " ".join(filter(None, (listing.brand, listing.mpn, listing.gtin))) or listing.description
    return "".join(c if c.isprintable() else " " for c in (name or "(empty)")[:_TITLE_WIDTH])

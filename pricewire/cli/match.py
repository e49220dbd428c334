"""`pricewire match`: say which pairs of listings are the same product."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricewire.cli.output import AsJson, print_json, print_table, warn

if TYPE_CHECKING:
    from pricewire.observers.api import Listing, Match

_TITLE_WIDTH = 60


def match(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help='JSON Lines of {"left": {…}, "right": {…}}, each with any of title, description, brand, mpn, gtin '
            "and price.",
        ),
    ],
    json: AsJson = False,
) -> None:
    """Say which pairs of listings are the same product."""
    from pricewire.core.textfile import BadFile, read_text, trim
    from pricewire.observers.api import BadPair, match_pairs, parse_pair

    try:
        lines = {number: line for number, line in enumerate(read_text(file).split("\n"), 1) if trim(line)}
    except BadFile as error:
        warn(str(error))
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
        failed = {"same": False, "score": 0.0, "certain": False, "reason": "bad line"}
        print_json(*(failed | {"error": errors[n]} if n in errors else _answer(matches[n]) for n in lines))
    elif pairs:
        columns = ("line", "same", "score", "why", "left", "right")
        print_table(columns, (_row(number, pair, matches[number]) for number, pair in pairs.items()))
    if not lines:
        warn(f"{file}: no pairs in it")
    for message in errors.values():
        warn(f"{file}: {message}")
    if errors:
        raise typer.Exit(1)


def _answer(found: "Match") -> dict[str, object]:
    return {"same": found.same, "score": round(found.score, 4), "certain": found.certain, "reason": found.reason}


def _row(number: int, pair: tuple["Listing", "Listing"], found: "Match") -> tuple[object, ...]:
    verdict = "yes" if found.certain else "likely" if found.same else "no"
    return number, verdict, f"{found.score:.2f}", found.reason, *map(_label, pair)


def _label(listing: "Listing") -> str:
    name = listing.title or " ".join(filter(None, (listing.brand, listing.mpn, listing.gtin))) or listing.description
    return (name or "")[:_TITLE_WIDTH]

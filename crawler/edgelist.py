"""A link graph from a user's file: a source and a target on each line."""

import csv
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from pricewire.core.textfile import BadFile, read_text, trim

MAX_BYTES = 250_000_000
_SOURCE = re.compile(r"(source|src|from|origin|parent|start)[ _-]?(url|page|node|id|node ?id)?", re.IGNORECASE)
_TARGET = re.compile(r"(target|dst|dest|destination|to|child|end)[ _-]?(url|page|node|id|node ?id)?", re.IGNORECASE)
_NUMBER_OR_URL = re.compile(r"\d+$|https?://", re.IGNORECASE)
_SEPARATORS = ("\t", "->", " ", ";", ",", "|")  # those that cannot be part of a URL go first

Line = tuple[int, str]


@dataclass
class EdgeList:
    """Links between positions in `names`. `problems` has the line number and cause of each line left out."""

    names: list[str] = field(default_factory=list)
    sources: "array[int]" = field(default_factory=lambda: array("i"))
    targets: "array[int]" = field(default_factory=lambda: array("i"))
    problems: list[tuple[int, str]] = field(default_factory=list)


def read_edge_list(path: Path) -> EdgeList:
    """Read a file of links. A title, a header, `#` and `%` comments and further columns are passed over."""
    lines = _lines(read_text(path, limit=MAX_BYTES))
    head = list(islice(lines, 200))
    separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate))
    start, source_at, target_at = _layout([_split(line, separator) for _, line in head])
    edges = EdgeList()
    positions: dict[str, int] = {}
    width = max(source_at, target_at) + 1
    for number, line in chain(head[start:], lines):
        cells = _split(line, separator)
        if len(cells) >= width and (source := cells[source_at]) and (target := cells[target_at]):
            edges.sources.append(positions.setdefault(source, len(positions)))
            edges.targets.append(positions.setdefault(target, len(positions)))
        else:
            edges.problems.append((number, f"expected a source and a target, found {line[:80]!r}"))
    if not positions:
        raise BadFile(f"{path}: no links found; write a source and a target on each line")
    edges.names = list(positions)
    return edges


def _lines(text: str) -> Iterator[Line]:
    for number, match in enumerate(re.finditer(r"^.*", text, re.MULTILINE), 1):
        line = match[0]
        content = trim(line).strip(',;|\t" ')
        if content and not content.startswith(("#", "%")) and line[:4].lower() != "sep=":
            yield number, line


def _split(line: str, separator: str) -> list[str]:
    if '"' in line and len(separator) == 1 and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == " " else separator)
    return [trim(cell) for cell in cells]


def _fit(head: list[Line], separator: str) -> float:
    """How well a separator explains the lines: it gives them one width, and leaves no other at a cell's edge."""
    rows = [_split(line, separator) for _, line in head]
    widths = [len(row) for row in rows if len(row) > 1 and not any(cell.endswith((",", ";", "|")) for cell in row)]
    fitting = max(map(widths.count, set(widths)), default=0)
    # Spaces also stand inside names, so they must do better than a rival unless the lines hold URLs or numbers.
    plain = all(_NUMBER_OR_URL.match(cell) for row in rows[-3:] for cell in row[:2])
    return fitting - 0.5 * (separator == " " and not plain)


def _layout(rows: list[list[str]]) -> tuple[int, int, int]:
    """The index of the first row of links, and the columns of its source and target."""
    for index, row in enumerate(rows[:10]):
        sources = [column for column, cell in enumerate(row) if _SOURCE.fullmatch(cell)]
        targets = [column for column, cell in enumerate(row) if _TARGET.fullmatch(cell)]
        if sources and targets:
            return index + 1, sources[0], targets[0]
    # Above links between numbers or URLs, a row of other words is a title or a header.
    plain = [len(row) > 1 and all(_NUMBER_OR_URL.match(cell) for cell in row[:2]) for row in rows]
    start = plain.index(True) if any(plain[:10]) else 0
    return start if all(plain[start:]) else 0, 0, 1

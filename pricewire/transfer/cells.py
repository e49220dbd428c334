"""Rows of cells: the common form of text files and workbooks."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pricewire.core.textfile import BadFile
from pricewire.transfer.rows import MAX_ROWS

MAX_CELLS = 5_000_000

# A spreadsheet that expects semicolons starts a new cell at each one, even inside a quoted title.
_CELL_START = r"(?:^|(?<=;))"
_FORMULA = r"""(?=['"\s]*[-=+@＝＋－＠])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(f"{_CELL_START}'{_FORMULA}")
_TERM = r'"(?:[^"]|"")*"|\$?[A-Z]{1,3}\$?\d+'
_HYPERLINK = re.compile(
    rf'=\s*HYPERLINK\(\s*((?:{_TERM})(?:\s*&\s*(?:{_TERM}))*)\s*(?:[,;]\s*"((?:[^"]|"")*)"\s*\)|[,;)])', re.IGNORECASE
)


class NumberCell(str):
    """A cell stored as a number, so its decimal mark is a point whatever the writer's locale."""


class LinkCell(str):
    """A cell that shows a text and leads to `target`."""

    target: str

    @classmethod
    def to(cls, target: str, text: str) -> "LinkCell":
        link = cls(text or target)
        link.target = target
        return link


class CutUrl(str):
    """A URL that was taken to end at a space, with words after it."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None  # why the line could not be split into cells

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def url_in(cell: str) -> str:
    """What a cell offers as a URL. A link's text may be shortened, so its target counts."""
    return cell.target if isinstance(cell, LinkCell) else cell


def is_url(cell: str) -> bool:
    return url_in(cell)[:8].lower().startswith(("http://", "https://"))


def filled_rows(rows: Iterable[Row], name: str) -> list[Row]:
    """The rows that are not empty, unless there are too many."""
    filled, cells = [], 0
    for row in rows:
        if row.fault or any(row.cells):
            filled.append(row)
            cells += len(row.cells)
            if len(filled) > MAX_ROWS or cells > MAX_CELLS:
                raise BadFile(
                    f"{name}: more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it into smaller files"
                )
    return filled


def guard_formula(text: str) -> str:
    """The text with an apostrophe wherever a spreadsheet might begin a formula."""
    return text if text[:1].isalnum() and ";" not in text else _UNGUARDED.sub("'", text)


def unguard_formula(text: str) -> str:
    return _GUARDED.sub("", text) if "'" in text else text


def hyperlink(formula: str, value_at: Callable[[str], str]) -> LinkCell | None:
    """The link of a HYPERLINK formula whose target is made of texts and cell references."""
    match = _HYPERLINK.match(formula)
    if not match:
        return None
    terms = re.findall(_TERM, match[1], re.IGNORECASE)
    target = "".join(term[1:-1].replace('""', '"') if term[0] == '"' else value_at(term) for term in terms)
    return LinkCell.to(target.strip(), (match[2] or "").replace('""', '"'))

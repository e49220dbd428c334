"""Cells that hold share text in place of a URL."""

from pricewire.core.errors import BadInput
from pricewire.core.share_text import has_url, url_in_text
from pricewire.transfer.cells import CutUrl, LinkCell, Row, is_url
from pricewire.transfer.columns import role_of

_MAX_LINES_NAMED = 20
_MAX_ROWS_ABOVE_HEADER = 100


def url_in_share_text(cell: str) -> str | None:
    """The one URL of a cell that has other words too."""
    if isinstance(cell, LinkCell) or not has_url(cell):
        return None
    try:
        url = url_in_text(cell)
    except BadInput:
        return None  # It holds several, which is reported with its line when the row is read.
    if url == cell:
        return None
    return CutUrl(url) if cell.partition(url)[2][:1].isspace() else url


def without_share_text(rows: list[Row]) -> list[Row]:
    """The rows with a URL in place of each share text.

    A title or a remark may mention a URL too. So this changes only the columns that are headed as URLs, or with no such
    header, the rows that have no other URL.
    """
    start, columns = _url_header(rows)
    for row in rows[start:]:
        for column in columns or _columns_to_try(row):
            if url := url_in_share_text(row.cell(column)):
                row.cells[column] = url
    return rows


def note_cut_urls(rows: list[Row]) -> list[str]:
    """A note that names the lines whose URL was taken to end at a space, if there are any."""
    lines = [str(row.line) for row in rows if any(isinstance(cell, CutUrl) for cell in row.cells)]
    if not lines:
        return []
    named = ", ".join(lines[:_MAX_LINES_NAMED]) + ", …" * (len(lines) > _MAX_LINES_NAMED)
    return [f"line {named}: the URL was taken to end at the space after it; if the space is part of it, write %20"]


def _url_header(rows: list[Row]) -> tuple[int, list[int]]:
    """The position of the first row below the header, and the columns that it names as URLs."""
    for position, row in enumerate(rows[:_MAX_ROWS_ABOVE_HEADER]):
        roles = [] if any(map(is_url, row.cells)) else [role_of(cell) for cell in row.cells]
        if "url" in roles or len(set(roles) - {None}) > 1:
            return position + 1, [column for column, role in enumerate(roles) if role == "url"]
    return 0, []


def _columns_to_try(row: Row) -> list[int]:
    starting_with_url = [column for column, cell in enumerate(row.cells) if is_url(cell)]
    return starting_with_url or [column for column, cell in enumerate(row.cells) if has_url(cell)]

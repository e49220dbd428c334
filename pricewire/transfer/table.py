"""Watch rows and catalogue items from rows of cells."""

from collections import Counter
from contextlib import suppress
from typing import Any

from pricewire.transfer.amounts import currency_of, decimal_mark_of, is_blank, read_amount
from pricewire.transfer.cells import LinkCell, Row, is_url, url_in
from pricewire.transfer.columns import ColumnLayout, find_layout
from pricewire.transfer.items import AMOUNTS, read_item, tags_in
from pricewire.transfer.rows import ImportProblem, ItemRow, WatchList, WatchRow, checked_url
from pricewire.transfer.shared_links import note_cut_urls

_CURRENCY_FIELDS = {"target_price": "currency", "own_price": "own_currency"}


def read_table(rows: list[Row], part: str | None = None) -> WatchList:
    layout = find_layout(rows)
    notes = [*layout.notes, *note_cut_urls(layout.body)]
    found = WatchList(notes=[f"{part}: {note}" if part else note for note in notes])
    marks = {
        role: decimal_mark_of(row.cell(column) for row in layout.body) or ("." if layout.is_export else None)
        for role, column in layout.roles.items()
        if role in (*_CURRENCY_FIELDS, *AMOUNTS)
    }
    widths = Counter(len(row.cells) for row in layout.body)
    usual_width = max(len(layout.header), max(widths, key=widths.__getitem__, default=0))
    for row in layout.body:
        try:
            _check_shape(row, layout, usual_width)
            has_urls = not all(is_blank(row.cell(column)) for column in layout.urls)
            if "own_sku" in layout.roles and not has_urls:
                found.items.append(ItemRow(line=row.line, part=part, item=read_item(row, layout, marks)))
                continue
            details = _details(row, layout, marks)
            cells = _url_cells(row, layout)
        except ValueError as error:
            found.problems.append(ImportProblem(line=row.line, part=part, cause=str(error)))
            continue
        if "own_sku" in details:
            try:
                found.items.append(ItemRow(line=row.line, part=part, item=read_item(row, layout, marks)))
            except ValueError as error:
                found.problems.append(ImportProblem(line=row.line, part=part, cause=f"{error}; only its URL is taken"))
        for cell in cells:
            try:
                label = {"name": str(cell)} if isinstance(cell, LinkCell) and _is_name(cell, layout) else {}
                found.rows.append(WatchRow(line=row.line, part=part, url=checked_url(url_in(cell)), **label | details))
            except ValueError as error:
                found.problems.append(ImportProblem(line=row.line, part=part, cause=str(error)))
    return found


def _check_shape(row: Row, layout: ColumnLayout, usual_width: int) -> None:
    """An unquoted separator shifts every later cell, which would cut a URL short or turn 12,50 into 12."""
    if row.fault:
        raise ValueError(row.fault)
    width = len(layout.header)
    shifted = len(row.cells) > usual_width and any(row.cells[width - 1 :])
    if width and (any(row.cells[width:]) or shifted):
        raise ValueError(
            f"{len(row.cells)} cells, but the header has {width}; put a value that holds the separator in double quotes"
        )


def _url_cells(row: Row, layout: ColumnLayout) -> list[str]:
    cells = [row.cell(column) for column in layout.urls if not is_blank(row.cell(column))]
    if not layout.header:
        cells = [cell for cell in cells if is_url(cell)] or cells
    if not cells:
        raise ValueError("the row has no URL")
    return cells


def _is_name(link: LinkCell, layout: ColumnLayout) -> bool:
    """A link's text names the product, unless it is only "link", "view" or the address again."""
    return "name" not in layout.roles and " " in link and len(layout.urls) == 1 and not is_url(str(link))


def _details(row: Row, layout: ColumnLayout, marks: dict[str, str | None]) -> dict[str, Any]:
    cells = {role: cell for role, column in layout.roles.items() if not is_blank(cell := row.cell(column))}
    details: dict[str, Any] = {role: " ".join(cells[role].split()) for role in ("name", "own_sku") if role in cells}
    details["tags"] = tags_in(cells.get("tags", ""))
    for role, currency_field in _CURRENCY_FIELDS.items():
        if role in cells:
            try:
                currency = currency_of(cells.get(currency_field if currency_field in layout.roles else "currency", ""))
                with suppress(ValueError):  # a heading's brackets may hold anything
                    currency = currency or currency_of(layout.sign_in_heading(role))
                details[role], details[currency_field] = read_amount(cells[role], marks[role], currency)
            except ValueError as error:
                raise ValueError(f"{role.replace('_', ' ')}: {error}") from None
    return details

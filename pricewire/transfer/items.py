"""Catalogue items from rows of cells, and from a Merchant feed."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from pricewire.core import clock
from pricewire.core.catalogue import CatalogueItem
from pricewire.core.merchant_feed import FeedItem, current_price_text, read_feed
from pricewire.core.textfile import BadFile
from pricewire.extract.fields.gtin import clean_gtin
from pricewire.transfer.amounts import currency_of, is_blank, read_amount
from pricewire.transfer.cells import Row, filled_rows
from pricewire.transfer.columns import ColumnLayout
from pricewire.transfer.rows import ImportProblem, ItemRow, WatchList, quoted

AMOUNTS = ("own_price", "cost", "map")
_LABELS = {"own_sku": "own SKU", "own_price": "own price", "gtin": "GTIN", "mpn": "MPN", "map": "MAP"}
_FEED_HEADINGS = {
    "id": "own sku",
    "title": "name",
    "brand": "brand",
    "gtin": "gtin",
    "mpn": "mpn",
    "price": "own price",
    "cost_of_goods_sold": "cost",
    "product_type": "tags",
}
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|totaux|totales):?", re.IGNORECASE
)
_ZERO = re.compile(r"\W*0+(?:[.,]0+)?\W*")


def read_item(row: Row, layout: ColumnLayout, marks: Mapping[str, str | None]) -> CatalogueItem:
    """Raises `ValueError` with the cause."""
    cells = {role: cell for role, column in layout.roles.items() if not is_blank(cell := row.cell(column))}
    if "own_sku" not in cells:
        raise ValueError("the row has no own SKU")
    if _TOTAL.fullmatch(cells["own_sku"].strip()) and not cells.keys() & {"name", "gtin", "mpn"}:
        raise ValueError(f"{quoted(cells['own_sku'])} looks like a row of sums; give it a name if it is an item")
    fields: dict[str, Any] = {
        role: " ".join(cells[role].split()) for role in ("own_sku", "name", "brand", "mpn") if role in cells
    }
    fields["tags"] = tags_in(cells.get("tags", ""))
    role = "currency"
    try:
        currency = currency_of(
            cells.get("own_currency" if "own_currency" in layout.roles or layout.is_export else "currency", "")
        )
        # Stock systems write 0 for a cost or a floor that is not set.
        for role in (
            role for role in AMOUNTS if role in cells and (role == "own_price" or not _ZERO.fullmatch(cells[role]))
        ):
            with suppress(ValueError):  # a heading's brackets may hold anything
                currency = currency or currency_of(layout.sign_in_heading(role))
            fields[role], currency = read_amount(cells[role], marks[role], currency)
        if (role := "gtin") in cells:
            fields[role] = _gtin(cells[role])
        return CatalogueItem(**fields, currency=currency)
    except ValidationError as error:
        fault = error.errors()[0]
        role, cause = str(fault["loc"][0]), fault["msg"].lower()
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"{_LABELS.get(role, role)}: {cause}")


def tags_in(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (tag.strip() for tag in re.split(r"[,;|\n]", cell)))))


def merge_repeated_items(found: WatchList) -> None:
    """Rows with one SKU add to the first. One that contradicts it is reported, unless it is there for its URL."""
    firsts: dict[str, ItemRow] = {}
    with_urls = {(row.part, row.line) for row in found.rows}
    for row in found.items:
        if (first := firsts.setdefault(row.item.own_sku, row)) is row:
            continue
        old, new = dict(first.item), dict(row.item)
        clash = next(
            (name for name in (*AMOUNTS, "currency", "gtin") if old[name] and new[name] not in (None, old[name])), None
        )
        if clash is None:
            tags = tuple(dict.fromkeys(old["tags"] + new["tags"]))[:100]
            first.item = first.item.model_copy(update={name: old[name] or new[name] for name in old} | {"tags": tags})
            continue
        cause = f"the same own SKU as line {first.line}, with another {_LABELS.get(clash, clash)}; the first is kept"
        problem = ImportProblem(line=row.line, part=row.part, cause=cause)
        if (row.part, row.line) in with_urls:
            found.notes.append(str(problem))
        else:
            found.problems.append(problem)
    found.items = list(firsts.values())


def xml_feed_rows(data: bytes, name: str) -> list[Row]:
    """A feed's items count as its lines."""
    try:
        return _feed_rows(enumerate(read_feed(data), 1), name)
    except BadFile as error:
        raise BadFile(f"{name}: {error}") from None


def unless_a_feed(rows: list[Row], name: str) -> list[Row]:
    """A Merchant feed in a table becomes a plain catalogue. Its links are one's own, and are left out."""
    names = [cell.lower().replace(" ", "_") for cell in rows[0].cells] if rows else []
    if not ({"id", "title", "price"} <= set(names) and {"availability", "image_link"} & set(names)):
        return rows
    damaged = [
        row if row.fault else row._replace(fault=f"{len(row.cells)} cells, but the header has {len(names)}")
        for row in rows
        if row.fault or any(row.cells[len(names) :])
    ]
    left_out = {row.line for row in damaged}
    items = ((row.line, dict(zip(names, row.cells, strict=False))) for row in rows[1:] if row.line not in left_out)
    return _feed_rows(items, name) + damaged


def _feed_rows(items: Iterable[tuple[int, FeedItem]], name: str) -> list[Row]:
    now = clock.now()
    priced = ((line, item | {"price": current_price_text(item, now)}) for line, item in items)
    rows = (Row(line, [item.get(attribute, "") for attribute in _FEED_HEADINGS]) for line, item in priced)
    return [Row(0, list(_FEED_HEADINGS.values())), *filled_rows(rows, name)]


def _gtin(cell: str) -> str:
    if re.search(r"\d[eE]\+?\d", cell):
        raise ValueError(f"{quoted(cell)} was shortened by a spreadsheet; format the column as text and enter it again")
    # A spreadsheet drops leading zeros, and may add ".0".
    digits = re.sub(r"[.,]0+$", "", cell.lstrip("'"))
    if gtin := clean_gtin(digits) or (
        digits.isdigit() and len(digits) > 6 and clean_gtin(digits.zfill(8 if len(digits) < 8 else 12))
    ):
        return gtin
    raise ValueError(f"{quoted(cell)} is not a GTIN: its length or its check digit is wrong")

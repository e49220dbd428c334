"""Read a file of offers to track, or of catalogue items. Its format is told by its content, never by its name."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO

from pricewire.core.merchant_feed import is_xml_feed
from pricewire.core.textfile import BadFile, decode_text, read_bytes, unreadable
from pricewire.core.urls import canonical_url
from pricewire.transfer.archive import BoundedZip
from pricewire.transfer.cells import Row, filled_rows, is_url
from pricewire.transfer.changedetection.backup import Backup, is_backup
from pricewire.transfer.columns import names_own_skus
from pricewire.transfer.delimited import split_rows
from pricewire.transfer.items import merge_repeated_items, unless_a_feed, xml_feed_rows
from pricewire.transfer.jsonlines import is_json, json_rows
from pricewire.transfer.rows import MAX_ROWS, ImportProblem, WatchList, WatchRow
from pricewire.transfer.shared_links import without_share_text
from pricewire.transfer.table import read_table

_MAX_LINES = 1_100_000  # a spreadsheet may save all of its million empty rows
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_ONE_PER_OFFER = ("target_price", "currency", "own_sku", "own_price", "own_currency")


def read_watch_list(path: str | os.PathLike[str]) -> WatchList:
    """The good rows of a file, one for each URL, and the problems of the rest. `BadFile` if none of it can be read."""
    name = str(path)
    try:
        # A backup may be far larger than what we read of it, but a pipe cannot be read in parts.
        with Path(path).open("rb") if Path(path).is_file() else io.BytesIO(read_bytes(path)) as file:
            if file.read(4) in _ZIP_STARTS:
                found = _read_zip(file, name)
            else:
                found = _read_text(file.getvalue() if isinstance(file, io.BytesIO) else read_bytes(path), name)
    except OSError as error:
        raise unreadable(path, error) from error
    if not (found.rows or found.items or found.problems):
        raise BadFile(f"{name}: no http(s) URLs found, and no rows under a heading `own sku`")
    merge_repeated_items(found)
    _merge_repeats(found)
    return found


def _read_text(data: bytes, name: str) -> WatchList:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadFile(f"{name}: an old (.xls) or password-protected workbook; save it as .xlsx or CSV")
    if is_xml_feed(data):
        return read_table(xml_feed_rows(data, name))
    text = decode_text(data, name=name)
    if text.count("\n") > _MAX_LINES:
        raise BadFile(f"{name}: more than {_MAX_LINES:,} lines; split it into smaller files")
    if re.match(r"\s*(<(!doctype|html|\?xml|table)|\{\\rtf)", text, re.IGNORECASE):
        raise BadFile(f"{name}: HTML, XML and RTF are not read; save it as CSV, XLSX or plain text")
    rows = without_share_text(json_rows(text, name) if is_json(text) else filled_rows(split_rows(text), name))
    if not _is_importable(rows := unless_a_feed(rows, name)):
        raise BadFile(
            f"{name}: no URLs found; each must begin with http:// or https://. A catalogue needs a column `own sku`"
        )
    return read_table(rows)


def _is_importable(rows: list[Row]) -> bool:
    return any(is_url(cell) for row in rows for cell in row.cells) or names_own_skus(rows)


def _read_zip(file: BinaryIO, name: str) -> WatchList:
    archive = BoundedZip(file, name)
    if is_backup(archive):
        return Backup(archive).read()
    if "xl/workbook.xml" not in archive.members:
        raise BadFile(f"{name}: neither an XLSX workbook nor a changedetection.io backup; save it as .xlsx or CSV")
    from pricewire.transfer.workbook import read_sheets

    sheets, count = {}, 0
    for title, saved in read_sheets(archive):
        if _is_importable(rows := unless_a_feed(without_share_text(saved), name)):
            sheets[title] = rows
            count += len(rows)
        if count > MAX_ROWS:
            raise BadFile(f"{name}: more than {MAX_ROWS:,} rows; split it into smaller files")
    found = WatchList()
    for title, rows in sheets.items():
        sheet = read_table(rows, title if len(sheets) > 1 else None)
        found.rows += sheet.rows
        found.items += sheet.items
        found.problems += sheet.problems
        found.notes += sheet.notes
    return found


def _merge_repeats(found: WatchList) -> None:
    """A repeated URL, in any spelling, adds to its first row, unless it contradicts it."""
    firsts: dict[str, WatchRow] = {}
    for row in found.rows:
        first = firsts.setdefault(canonical_url(row.url), row)
        if first is row:
            continue
        values = {field: (getattr(first, field), getattr(row, field)) for field in _ONE_PER_OFFER}
        if clash := next((field for field, (old, new) in values.items() if old and new and old != new), None):
            place = f"{first.part}, line {first.line}" if first.part else f"line {first.line}"
            cause = f"the same URL as {place}, with another {clash.replace('_', ' ')}; the first is kept"
            found.problems.append(ImportProblem(line=row.line, part=row.part, cause=cause))
            continue
        for field in (*_ONE_PER_OFFER, "name", "interval", "thresholds"):
            setattr(first, field, getattr(first, field) or getattr(row, field))
        first.paused &= row.paused
        first.tags = list(dict.fromkeys(first.tags + row.tags))
        first.notification_urls = list(dict.fromkeys(first.notification_urls + row.notification_urls))
        first.history = sorted(
            {point.at: point for point in first.history + row.history}.values(), key=lambda point: point.at
        )
    found.rows = list(firsts.values())

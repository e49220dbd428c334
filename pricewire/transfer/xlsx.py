"""Writes a table as a workbook that is ready for reading: a fixed header with filters, and formats by type.

The sheets' XML is made here, a column at a time, since the libraries work cell by cell and take three times as long.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from html import escape
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, BinaryIO
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from openpyxl.utils import get_column_letter

from pricewire.transfer.cell_text import cell_text
from pricewire.transfer.xlsx_package import DECLARATION, NAMESPACE, Style, other_parts, sheet_path

XLSX_ROWS = 1_048_575  # what a sheet holds below its header
_MAX_CHARACTERS = 32_767
_ROWS_AT_ONCE = 1000
_SAMPLE_ROWS = 100
_MIN_WIDTH, _MAX_WIDTH = 9, 50
_FORMULA_STARTS = ("=", "+", "-", "@", "#")
_READ_AS_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_DAY_ZERO, _DAY = datetime(1899, 12, 30, tzinfo=UTC), timedelta(days=1)
_FIXED_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)

Values = Sequence[object]


def write_xlsx(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    remaining = iter(rows)
    first = list(islice(remaining, min(_SAMPLE_ROWS, XLSX_ROWS)))
    columns = columns or [""]
    widths = [_width(name, [row[at] for row in first]) for at, name in enumerate(columns)]
    ranges: list[str] = []
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as book:
        while first or not ranges:
            # Its size must be known first: a spreadsheet program may refuse ZIP64 where that is not needed.
            with TemporaryFile() as sheet:
                own = chain(first, islice(remaining, XLSX_ROWS - len(first)))
                ranges.append(_write_sheet(sheet, columns, widths, own))
                with book.open(sheet_path(len(ranges)), "w", force_zip64=sheet.tell() > ZIP64_LIMIT) as packed:
                    sheet.seek(0)
                    shutil.copyfileobj(sheet, packed)
            first = list(islice(remaining, 1))
        for path, xml in other_parts(ranges).items():
            book.writestr(path, xml)


def _width(name: str, values: Values) -> int:
    lengths = (19 if isinstance(value, datetime) else len(cell_text(value)) for value in values)
    return min(max(len(name) + 4, max(lengths, default=0) + 2, _MIN_WIDTH), _MAX_WIDTH)


def _write_sheet(sheet: IO[bytes], columns: Sequence[str], widths: Sequence[int], rows: Iterator[Values]) -> str:
    """Returns the range that it fills."""
    sizes = "".join(f'<col min="{at}" max="{at}" width="{one}" customWidth="1"/>' for at, one in enumerate(widths, 1))
    sheet.write(f"{DECLARATION}<worksheet {NAMESPACE}>{_FIXED_HEADER}<cols>{sizes}</cols><sheetData>".encode())
    sheet.write(_rows([[_text_cell(cell_text(name), Style.HEADER)] for name in columns], 1))
    last = 1
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        sheet.write(_rows(map(_cells, zip(*some, strict=True)), last + 1))
        last += len(some)
    letter = get_column_letter(len(columns))
    sheet.write(f'</sheetData><autoFilter ref="A1:{letter}{last}"/></worksheet>'.encode())
    return f"$A$1:${letter}${last}"


def _rows(columns: Iterable[Iterable[str]], first: int) -> bytes:
    """From each column's cells, as `_cell` gives them."""
    placed = []
    for at, cells in enumerate(columns, 1):
        letter = get_column_letter(at)
        placed.append([cell and f'<c r="{letter}{line}"{cell}</c>' for line, cell in enumerate(cells, first)])
    lines = enumerate(map("".join, zip(*placed, strict=True)), first)
    return "".join([f'<row r="{line}">{cells}</row>' for line, cells in lines]).encode()


def _cells(values: Values) -> Iterable[str]:
    if set(map(type, values)) <= {str, type(None)}:  # many of a column's texts repeat
        return map({text: _cell(text) for text in set(values)}.__getitem__, values)
    return map(_cell, values)


def _cell(value: object) -> str:
    """A cell's XML between its address and its closing tag. Empty if it has no value."""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v>'
    if isinstance(value, Decimal):
        return f' s="{Style.AMOUNT}"><v>{value:f}</v>'
    if isinstance(value, int | float):
        return f"><v>{value}</v>"
    if isinstance(value, datetime):
        return f' s="{Style.TIME}"><v>{(value.replace(tzinfo=value.tzinfo or UTC) - _DAY_ZERO) / _DAY}</v>'
    text = cell_text(value)
    return text and _text_cell(text, Style.STAYS_TEXT if text.startswith(_FORMULA_STARTS) else Style.PLAIN)


def _text_cell(text: str, style: Style) -> str:
    escaped = _READ_AS_ESCAPE.sub("_x005F_", escape(text[:_MAX_CHARACTERS], quote=False))
    return f' s="{style}" t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is>'

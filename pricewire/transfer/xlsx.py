"""Writes a table as a workbook that is ready for reading: a fixed header with filters, and formats by type."""

import tempfile
import traceback
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from pricewire.transfer.cell_text import cell_text

XLSX_ROWS = 1_048_575  # what a sheet holds below its header
_MAX_CHARACTERS = 32_767
_SAMPLE_ROWS = 100
_WIDTHS = (9, 50)
_FORMULA_STARTS = ("=", "+", "-", "@", "#")


def write_xlsx(columns: Sequence[str], rows: Iterable[Sequence[object]], file: BinaryIO) -> None:
    remaining = iter(rows)
    sample = list(islice(remaining, _SAMPLE_ROWS))
    widths = [
        max(
            len(name) + 4,
            *(
                len(cell_text(row[at])[:19] if isinstance(row[at], datetime) else cell_text(row[at])) + 2
                for row in sample
            ),
            _WIDTHS[0],
        )
        for at, name in enumerate(columns)
    ]
    with tempfile.TemporaryDirectory() as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        writer, remaining = _SheetWriter(book), chain(sample, remaining)
        first = next(remaining, None)
        while True:
            writer.write_sheet(
                columns, widths, chain([first] if first is not None else [], islice(remaining, XLSX_ROWS - 1))
            )
            if (first := next(remaining, None)) is None:
                break
        try:
            book.close()
        except FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # closes XlsxWriter's archive while `file` is open
            raise error.args[0] from None


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._header = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EBF5"})
        self._time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._amount = book.add_format({"num_format": "#,##0.00####"})
        self._stays_text = book.add_format({"quote_prefix": True})  # also when the cell is edited

    def write_sheet(self, columns: Sequence[str], widths: Sequence[int], rows: Iterable[Sequence[object]]) -> None:
        sheet, line = self._book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(columns):
            sheet.set_column(at, at, min(widths[at], _WIDTHS[1]))
            self._write_text(sheet, 0, at, name, self._header)
        for line, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if value is None:
                    continue
                if isinstance(value, bool):
                    sheet.write_boolean(line, at, value)
                elif isinstance(value, Decimal):
                    sheet.write_number(line, at, value, self._amount)
                elif isinstance(value, int | float):
                    sheet.write_number(line, at, value)
                elif isinstance(value, datetime):
                    sheet.write_datetime(
                        line, at, value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value, self._time
                    )
                elif text := cell_text(value):
                    self._write_text(
                        sheet, line, at, text, self._stays_text if text.startswith(_FORMULA_STARTS) else None
                    )
        if columns:
            sheet.autofilter(0, 0, line, len(columns) - 1)

    def _write_text(self, sheet: Any, line: int, at: int, text: str, style: object) -> None:
        # XlsxWriter takes a text in <r> tags for its own markup, and would write it unescaped.
        sheet.write_string(line, at, (f" {text}" if text.startswith("<r>") else text)[:_MAX_CHARACTERS], style)

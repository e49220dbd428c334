"""Write a table of any length in constant memory. Text stays text, in a spreadsheet and in a terminal."""

import csv
import errno
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from pricewire.runtime.terminal import terminal_safe
from pricewire.transfer.cells import guard_formula

XLSX_ROWS = 1_048_575  # what a sheet holds below its header
_XLSX_CHARACTERS = 32_767
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Values = Sequence[object]


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"

    @classmethod
    def of(cls, path: Path) -> "Format":
        """The format that a file's name asks for."""
        suffix = path.suffix.lower().removeprefix(".")
        try:
            return cls.JSONL if suffix == "ndjson" else cls(suffix)
        except ValueError:
            raise ValueError(f"{path}: the name must end in .csv, .jsonl or .xlsx, or a format must be given") from None


def write_table(
    columns: Sequence[str],
    rows: Iterable[Values | Mapping[str, object]],
    format: Format | str,
    destination: Path | BinaryIO,
) -> int:
    """Write the rows, each a sequence in the columns' order or a mapping by their names, and return how many.

    A value is text, a number, a bool, a datetime, a list of texts or None. A file is replaced only once the new one is
    whole; a stream is left open.
    """
    write = {Format.CSV: _write_csv, Format.JSONL: _write_json_lines, Format.XLSX: _write_xlsx}[Format(format)]
    count = 0

    def counted() -> Iterator[Values]:
        nonlocal count
        for row in rows:
            count += 1
            yield [row.get(column) for column in columns] if isinstance(row, Mapping) else row

    if isinstance(destination, Path):
        with _replacing(destination) as file:
            if format == Format.CSV:
                file.write("\ufeff".encode())  # without it, Excel reads UTF-8 as the local code page
            write(columns, counted(), file)
    else:
        write(columns, counted(), destination)
        destination.flush()
    return count


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_csv(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    line = io.StringIO()
    writer = csv.writer(line)

    def write(row: Values) -> None:
        writer.writerow(
            _text(value) if isinstance(value, int | float | Decimal) else guard_formula(_text(value)) for value in row
        )
        file.write(line.getvalue().encode())
        line.seek(0)
        line.truncate()

    write(columns)
    for row in rows:
        write(row)


def _write_json_lines(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=_text).encode
    for row in rows:
        line = encode(dict(zip(columns, row, strict=True)))
        file.write(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n")


def _write_xlsx(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)

    def cell(sheet: Any, value: object) -> object:
        if isinstance(value, datetime):
            return _in_utc(value).replace(tzinfo=None)
        if value is None or isinstance(value, int | float | Decimal):
            return value
        text = WriteOnlyCell(sheet, _text(value)[:_XLSX_CHARACTERS])
        if text.data_type != "s":  # openpyxl takes "=…" for a formula and "#N/A" for an error
            text.data_type = "s"
            text.quotePrefix = True  # so that it stays text when the cell is edited
        return text

    def new_sheet() -> Any:
        sheet = book.create_sheet(f"Sheet{len(book.worksheets) + 1}")
        sheet.freeze_panes = "A2"
        for column in range(1, len(columns) + 1):
            sheet.column_dimensions[get_column_letter(column)].width = 20  # a time needs it, or shows as ####
        sheet.append([cell(sheet, column) for column in columns])
        return sheet

    try:
        sheet = new_sheet()
        for index, row in enumerate(rows):
            if index and index % XLSX_ROWS == 0:
                sheet = new_sheet()
            sheet.append([cell(sheet, value) for value in row])
        with ZipFile(file, "w", ZIP_DEFLATED, allowZip64=True) as archive:
            ExcelWriter(book, archive).write_data()
    except BaseException as error:
        # Left open, each sheet would fail again when it is collected, and print a traceback.
        sheets: list[Any] = book.worksheets
        for sheet in sheets:
            for part in filter(None, (sheet._rows, sheet._writer)):
                with suppress(Exception):
                    part.close()
        # With lxml installed, openpyxl reports the system's error as "IO_ENOSPC".
        if number := getattr(errno, str(error).removeprefix("IO_"), None):
            raise OSError(number, os.strerror(number)) from None
        raise


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case datetime():
            return _in_utc(value).isoformat().replace("+00:00", "Z")
        case list() | tuple():
            return ", ".join(map(_text, value))
    return terminal_safe(str(value))


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)

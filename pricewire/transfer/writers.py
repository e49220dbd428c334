"""Write a table of any length in constant memory. Text stays text, in a spreadsheet and in a terminal."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from pricewire.transfer.cell_text import cell_text, times_as_text
from pricewire.transfer.cells import guard_formula

_ROWS_AT_ONCE = 1000
_NEVER_A_FORMULA = {int, float, bool, Decimal, datetime}
_NEEDS_QUOTES = re.compile('[",\r\n]')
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
            yield row if type(row) is tuple or not isinstance(row, Mapping) else list(map(row.get, columns))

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
    """A column at a time, since its values are of one type and many of its texts repeat. `csv.writer` is three times
    as slow.
    """
    remaining = chain([columns], rows)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        lines = map(",".join, zip(*map(_csv_column, zip(*some, strict=True)), strict=True))
        file.write(("\r\n".join(lines) + "\r\n").encode())


def _csv_column(values: Sequence[object]) -> Iterable[str]:
    kinds = set(map(type, values))
    if kinds == {datetime}:
        return times_as_text(values)
    if kinds <= {str, type(None)}:
        return map({text: _csv_cell(text) for text in set(values)}.__getitem__, values)
    return map(str if kinds == {int} else _csv_cell, values)


def _csv_cell(value: object) -> str:
    if type(value) in _NEVER_A_FORMULA:
        return cell_text(value)
    text = guard_formula(cell_text(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_json_lines(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    for row in rows:
        line = encode(dict(zip(columns, row, strict=True)))
        file.write(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n")


def _write_xlsx(columns: Sequence[str], rows: Iterable[Values], file: BinaryIO) -> None:
    from pricewire.transfer.xlsx import write_xlsx

    write_xlsx(columns, rows, file)

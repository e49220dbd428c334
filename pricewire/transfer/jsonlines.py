"""Rows from JSON Lines, such as an export."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pricewire.core.textfile import trim
from pricewire.transfer.cells import Number, Row, filled_rows

_MOST_COLUMNS = 256
_DECIMAL = re.compile(r"\d+\.\d+")


def json_rows(text: str, name: str) -> list[Row]:
    """A header of every key that occurs, then a row for each line."""
    columns: dict[str, int] = {}
    rows = filled_rows(_rows(text, columns), name)
    for row in rows:
        row.cells.extend([""] * (len(columns) - len(row.cells)))
    return [Row(0, list(columns)), *rows]


def _rows(text: str, columns: dict[str, int]) -> Iterator[Row]:
    for number, line in enumerate(re.finditer(r"^.*", text, re.MULTILINE), 1):
        if not line[0].strip():
            continue
        try:
            record = json.loads(trim(line[0]), parse_float=Number, parse_int=Number)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            yield Row(number, [], "the line is not a JSON object")
            continue
        for key in record:
            if len(columns) < _MOST_COLUMNS:
                columns.setdefault(key, len(columns))
        yield Row(number, [_cell(record.get(key)) for key in columns])


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(item for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return ""
    text = trim(value.encode(errors="replace").decode())
    return Number(text) if _DECIMAL.fullmatch(text) else text

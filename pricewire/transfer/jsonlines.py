"""Rows from JSON Lines, such as an export, or from a JSON array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pricewire.core.textfile import BadFile, trim
from pricewire.transfer.cells import MAX_CELLS, NumberCell, Row, filled_rows

_MAX_COLUMNS = 256
_DECIMAL = re.compile(r"\d+\.\d+")


def is_json(text: str) -> bool:
    return re.match(r'(?:\s|(?:#|//|```).*)*+[\[{]\s*["{]', text[:10_000]) is not None


def json_rows(text: str, name: str) -> list[Row]:
    """A header of every key that occurs, then a row for each line."""
    if text.count(",") > MAX_CELLS:  # checked first, since parsed values take many times their size in the file
        raise BadFile(f"{name}: more than {MAX_CELLS:,} values; split it into smaller files")
    columns: dict[str, int] = {}
    rows = filled_rows(_rows(text, columns), name)
    for row in rows:
        row.cells.extend([""] * (len(columns) - len(row.cells)))
    return [Row(0, list(columns)), *rows]


def _rows(text: str, columns: dict[str, int]) -> Iterator[Row]:
    for number, record in _records(text):
        if not isinstance(record, dict):
            yield Row(number, [], "not a JSON object")
            continue
        for key in record:
            if len(columns) < _MAX_COLUMNS:
                columns.setdefault(key, len(columns))
        yield Row(number, [_cell(record.get(key)) for key in columns])


def _records(text: str) -> Iterator[tuple[int, Any]]:
    """The values with their lines; or, if the file is one JSON document, with their places in it."""
    if (whole := _parse(text)) is not None:
        for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield number, {"url": item} if isinstance(item, str) else item
        return
    for number, match in enumerate(re.finditer(r"^.*", text, re.MULTILINE), 1):
        line = trim(match[0]).removesuffix(",")
        if line not in ("", "[", "]") and not line.startswith(("#", "//", "```")):
            yield number, _parse(line)


def _parse(text: str) -> Any:
    try:
        return json.loads(text, parse_float=NumberCell, parse_int=NumberCell, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(item for item in value if isinstance(item, str))
    if not isinstance(value, str):
        return ""
    text = trim(value.encode(errors="replace").decode())
    return NumberCell(text) if _DECIMAL.fullmatch(text) else text

"""A value as the text of a cell."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import orjson

from pricewire.runtime.terminal import terminal_safe


def cell_text(value: object) -> str:
    return _BY_TYPE.get(type(value), _as_words)(value)


def times_as_text(moments: Sequence[object]) -> list[str]:
    """As `cell_text` gives them, for many at once."""
    texts: list[str] = orjson.loads(orjson.dumps(moments, option=orjson.OPT_UTC_Z | orjson.OPT_NAIVE_UTC))
    return [text if text[-1] == "Z" else cell_text(moment) for text, moment in zip(texts, moments, strict=True)]


def _as_words(value: object) -> str:
    text = str(value)
    return text if text.isascii() and text.isprintable() else terminal_safe(text)


def _as_time(moment: datetime) -> str:
    return (moment.astimezone(UTC).isoformat()[:-6] if moment.tzinfo else moment.isoformat()) + "Z"


def _as_list(values: Any) -> str:
    return ", ".join(map(cell_text, values))


_BY_TYPE: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "",
    bool: lambda flag: "true" if flag else "false",
    int: str,
    Decimal: "{:f}".format,
    datetime: _as_time,
    list: _as_list,
    tuple: _as_list,
}

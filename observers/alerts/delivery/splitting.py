"""Splitting a message into parts that a service takes. Apprise's own splitting counts only characters."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from apprise import NotifyBase, NotifyFormat, OverflowMode
from apprise.conversion import convert_between

Measure = Callable[[str], int]
_BREAKS = ("\n\n", "\n", " ")
_WIDEST_COUNTER = " (99/99)"
# The rest is for what Apprise adds, such as mentions and the other fields of the request.
_USED_SHARE = 0.95


def _utf16_units(text: str) -> int:
    """Characters as the strictest services count them: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def _utf8_bytes(text: str) -> int:
    return len(text.encode())


def _json_bytes(text: str) -> int:
    """As Apprise sends it in JSON, where each character outside ASCII takes six bytes."""
    return len(json.dumps(text))


@dataclass(frozen=True)
class SizeLimit:
    size: int
    measure: Measure


# By Apprise's name for the service, where its `body_maxlen` has another size or unit than the service's limit.
_LIMITS = {
    "NotifyBark": SizeLimit(3500, _utf8_bytes),  # Apple takes 4,096 for the whole push
    "NotifyDingTalk": SizeLimit(20_000, _json_bytes),
    "NotifyFeishu": SizeLimit(20_000, _utf8_bytes),
    "NotifyLark": SizeLimit(20_000, _utf8_bytes),
    "NotifyNtfy": SizeLimit(4096, _json_bytes),  # a longer message becomes an attachment, and 8,192 of JSON are refused
    "NotifyWeComBot": SizeLimit(2048, _utf8_bytes),
}


def split_for(service: NotifyBase, title: str, text: str) -> list[tuple[str, str]]:
    """The titles and texts to send. Each fits the service's limit once Apprise has put it in the service's format."""
    limit = _LIMITS.get(type(service).__name__)
    if limit is None and service.body_maxlen != NotifyBase.body_maxlen:  # the base class's value stands for no limit
        limit = SizeLimit(service.body_maxlen, _utf16_units)
    if limit is None:
        return [(title, text)]
    form = service.resolve_format(NotifyFormat.TEXT)

    def fits(heading: str, body: str) -> bool:
        formatted = service.dialect_convert(convert_between(NotifyFormat.TEXT, form, f"{heading}\r\n{body}"), form)
        return limit.measure(formatted) <= limit.size * _USED_SHARE

    longest_title = service.title_maxlen or len(title) + len(_WIDEST_COUNTER)
    if fits(title[:longest_title], text):
        return [(title[:longest_title], text)]
    title = title[: max(longest_title - len(_WIDEST_COUNTER), 0)]
    if not fits(title * 4, _WIDEST_COUNTER):  # as in an SMS: repeated in every part, it would leave little room
        title = ""
    parts = list(_split(text, lambda body: fits(title + _WIDEST_COUNTER, body), _BREAKS))
    if len(parts) == 1 or service.overflow_mode == OverflowMode.TRUNCATE:
        return [(title, parts[0])]
    return [(f"{title} ({number}/{len(parts)})".strip(), part) for number, part in enumerate(parts, start=1)]


def _split(text: str, fits: Callable[[str], bool], breaks: tuple[str, ...]) -> Iterator[str]:
    """Break between paragraphs. One that is too long by itself is broken between lines, then words, then letters."""
    separator = breaks[0] if breaks else ""
    part = ""
    for piece in text.split(separator) if breaks else text:
        if part and fits(part + separator + piece):
            part += separator + piece
            continue
        if part:
            yield part
        if breaks and not fits(piece):
            *full, piece = _split(piece, fits, breaks[1:])
            yield from full
        part = piece
    if part:
        yield part

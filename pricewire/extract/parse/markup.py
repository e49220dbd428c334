"""Parses HTML in time that is linear in its size, and reads what a page's own style sheets hide or strike out."""

import re
from collections.abc import Iterator
from itertools import accumulate

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

_DEEPEST = 400
_MANY_OPEN = 8_000
_TAG = re.compile(rb"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+>")
# These are empty, or closed by their next sibling, so they alone never nest deeply.
_SHALLOW = frozenset(b"area base br col embed hr img input link meta param source track wbr p td th tr option".split())
_NAME = r"[A-Za-z_][\w-]*+"
_COMPOUND = rf"[.#]?{_NAME}(?:[.#]{_NAME})*+"
_SIMPLE_SELECTOR = re.compile(rf"{_COMPOUND}(?:(?: ?> ?| ){_COMPOUND}){{0,3}}", re.ASCII)
_SMALL_SHEET = 4_000
_CONDITIONAL_BLOCK = re.compile(r"@[^{};]{0,200}\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_HIDING = re.compile(r"display\s*:\s*none")
_STRIKING = re.compile("line-through")


def parse_html(html: bytes) -> LexborHTMLParser:
    if _may_be_deep(html):
        html = _without_deep_tags(html)
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _may_be_deep(html: bytes) -> bool:
    """A quick look at how many tags are open, piece by piece. With very many tags it is worth making sure."""
    if len(html) < 3 * _MANY_OPEN:
        return False
    starts = range(0, len(html), 8192)
    tags = [html.count(b"<", start, start + 8192) for start in starts]
    if not _MANY_OPEN <= sum(tags) <= 5 * _MANY_OPEN:
        return sum(tags) > _MANY_OPEN
    opened = (count - 2 * html.count(b"</", start, start + 8193) for start, count in zip(starts, tags, strict=True))
    return max(accumulate(opened)) > _MANY_OPEN


def _without_deep_tags(html: bytes) -> bytes:
    """HTML's parsing algorithm is quadratic in the depth, so, like browsers, we flatten what is absurdly deep."""
    open_tags: list[bytes] = []
    counts: dict[bytes, int] = {}
    kept, position = [], 0
    for tag in _TAG.finditer(html):
        name = tag[2].lower()
        name = b"dd" if name == b"dt" else name
        is_next_item = not tag[1] and name in (b"li", b"dd") and open_tags[-1:] == [name]
        is_shape = tag[0].endswith(b"/>") and open_tags[-1:] in ([b"svg"], [b"g"]) and counts.get(b"svg")
        if name in _SHALLOW or ((is_next_item or is_shape) and len(open_tags) < _DEEPEST):
            continue
        if not tag[1]:
            open_tags.append(name)
            counts[name] = counts.get(name, 0) + 1
        too_deep = len(open_tags) > _DEEPEST
        if tag[1] and counts.get(name):
            while (closed := open_tags.pop()) != name:
                counts[closed] -= 1
            counts[name] -= 1
            too_deep = len(open_tags) >= _DEEPEST
        if too_deep:
            kept.append(html[position : tag.start()])
            position = tag.end()
    return b"<br>".join([*filter(None, kept), html[position:]]) if kept else html


def styled(sheet: str) -> Iterator[tuple[str, str]]:
    """Each simple selector that a sheet strikes out or hides, with the mark that its elements get."""
    yield from ((selector, "struck") for selector in _selectors(sheet, _STRIKING))
    # In a large sheet, what one rule hides another often shows again.
    if len(sheet) < _SMALL_SHEET:
        hiding = _selectors(_CONDITIONAL_BLOCK.sub("", sheet), _HIDING) if "display" in sheet else ()
        yield from ((selector, "hidden") for selector in hiding)


def _selectors(sheet: str, declaration: re.Pattern[str]) -> Iterator[str]:
    for match in declaration.finditer(sheet):
        rule = sheet[max(0, match.start() - 1000) : match.start()].rpartition("}")[2]
        selectors = rule.rpartition("{")[0].rpartition("{")[2].rpartition("*/")[2]
        yield from filter(_SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(",")))

"""Lists of other products, in HTML and in JSON. Shops choose their entries anew for every visitor."""

import re
from itertools import islice
from typing import Any

import orjson

JSON_LIST = "["
_TAG = re.compile(rb"<(/?)([a-zA-Z][\w-]*)([^<>]*)>")
_EMPTY_TAGS = frozenset(b"area base br col embed hr img input link meta source track wbr".split())
_NOT_IN_A_CARD = re.compile(rb"<(?:script|style|link|h1|iframe|select)\b|\son(?:load|error)\s?=", re.I)
_LINK = re.compile(rb"""href=["']?([^"'\s?#>]+)""")
_HEADINGS = frozenset((b"h2", b"h3", b"h4", b"h5"))
_JSON_PART = re.compile(rb'"(?:[^"\\]|\\.)*+"|[][]')
_NAMING_KEY = re.compile(r"name|title", re.I)
_LINKING_KEY = re.compile(r"url|href|link|slug|handle|sku|id$", re.I)
_MAX_LEVELS = 8


def end_of_list(content: bytes, start: int, tag: str) -> int | None:
    """Where the element or array whose entries begin at `start` is closed."""
    depth = 1
    if tag == JSON_LIST:
        for part in _JSON_PART.finditer(content, start):
            if not (depth := depth + (part[0] == b"[") - (part[0] == b"]")):
                return part.start()
        return None
    for part in re.compile(rb"<(/?)%s[\s>]" % re.escape(tag.encode())).finditer(content, start):
        if not (depth := depth + (-1 if part[1] else 1)):
            return part.start()
    return None


def enclosing_lists(content: bytes, start: int, position: int) -> list[tuple[int, str]]:
    """Where the entries of each array or element around a position begin, and its tag. The innermost comes first."""
    opened: list[tuple[int, str]] = []
    if not content[start : start + 200].lstrip().startswith(b"<"):
        for part in _JSON_PART.finditer(content, start):
            if part.start() >= position:
                break
            if part[0] == b"[":
                opened.append((part.end(), JSON_LIST))
            elif part[0] == b"]" and opened:
                opened.pop()
    for tag in () if opened else _TAG.finditer(content, start, position):
        name = tag[2].decode()
        if not tag[1] and tag[2] not in _EMPTY_TAGS:
            opened.append((tag.end(), name))
        elif tag[1] and any(name == other for _, other in opened[-50:]):
            while opened.pop()[1] != name:
                pass
    return list(islice(reversed(opened), _MAX_LEVELS))


def links_in(entries: bytes) -> list[bytes]:
    return _LINK.findall(entries)


def are_cards(entries: bytes) -> bool:
    """Whether each child of an element is a heading or links to a page, with no words between them."""
    if _NOT_IN_A_CARD.search(entries):
        return False
    position = 0
    while tag := _TAG.search(entries, position):
        end = None if tag[1] else end_of_list(entries, tag.end(), tag[2].decode())
        if end is None or entries[position : tag.start()].strip():
            return False
        if tag[2] not in _HEADINGS and entries.find(b"href=", tag.start(), end) < 0:
            return False
        position = entries.find(b">", end) + 1 or len(entries)
    return not entries[position:].strip()


def product_keys(entries: bytes) -> set[str] | None:
    """The keys that an array's entries have. None unless each entry names and identifies something."""
    try:
        items: list[Any] = orjson.loads(b"[%s]" % entries)
    except orjson.JSONDecodeError:
        return None
    for item in items:
        if not (isinstance(item, dict) and any(map(_NAMING_KEY.search, item)) and any(map(_LINKING_KEY.search, item))):
            return None
    return {key for item in items for key in item}

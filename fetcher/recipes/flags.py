"""Flags: what in a view might change which field the page shows as the price, or what it says of stock.

A flag keeps of a value only what could matter: that an amount is zero, that a count is positive, the words of a text.
"""

import re
import zlib
from functools import lru_cache

from pricewire.fetcher.recipes.names import Role, is_code, role_of
from pricewire.fetcher.recipes.views import LENGTH, Leaf, View

Flags = dict[str, str]

_NUMBER = re.compile(r"(?<=\d[.,])\d{3}(?!\d)|\d+")
_NONZERO = re.compile("[1-9]")
_RANDOM = re.compile(r"(?=(?:\D*\d){3})(?=.*[A-Za-z])[\w+/=-]{12,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SOLD_OUT = re.compile(r"sold|out.of|unavail|not.avail|no.longer|discontin|pre.?order|back.?order", re.IGNORECASE)
_LONGEST_PHRASE = 60
_LARGEST_CODE = 1000


def flags_of(view: View, focus: tuple[str, ...]) -> Flags:
    """`focus` holds the paths of the price. A field whose name says nothing counts only if it is near one."""
    flags = {}
    for path, leaf in view.items():
        if role := _watched_as(path, focus):
            flags[path] = _text_flag(path, leaf, role) if isinstance(leaf, str) else _plain_flag(path, leaf, role)
    return flags


def coarse(flag: str) -> str:
    """What is left of the flag of a field that has turned out to differ from product to product."""
    if flag.startswith("'"):
        return "sold out" if _SOLD_OUT.search(flag) else "text"
    return "+" if flag.isdecimal() and flag != "0" else flag


@lru_cache(maxsize=16384)
def _watched_as(path: str, focus: tuple[str, ...]) -> Role | None:
    role = Role.UNKNOWN if path.endswith(LENGTH) else role_of(path)
    if role is not Role.UNKNOWN:
        return None if role is Role.UNRELATED else role
    outer = path.rsplit(".", 2)[0] + "."
    return role if path.count(".") <= 2 or any(place.startswith(outer) for place in focus) else None


def _plain_flag(path: str, leaf: Leaf, role: Role) -> str:
    if isinstance(leaf, bool) or not isinstance(leaf, int | float):
        return str(leaf)
    if leaf <= 0:
        return "-" if leaf else "0"
    if role is Role.UNKNOWN:
        return str(leaf) if isinstance(leaf, int) and leaf < _LARGEST_CODE else "+"
    # A rate of 1 has changed no price so far.
    return str(leaf) if is_code(path) or (role is Role.PRICE and leaf == 1) else "+"


def _text_flag(path: str, text: str, role: Role) -> str:
    if _DATE.match(text):
        return "date"
    if len(text) <= (2 if role is Role.UNKNOWN else 0) or (is_code(path) and len(text) <= 4):
        return f"'{text}"
    if _RANDOM.fullmatch(text):
        return "code"
    masked = _NUMBER.sub(_mask, text[:400]) if _NONZERO.search(text) else text[:400]
    if len(masked) <= _LONGEST_PHRASE and (role is not Role.UNKNOWN or " " in masked or masked.count("#") < 2):
        return f"'{masked}"
    return coarse(f"'{masked}") if role is Role.UNKNOWN else str(zlib.crc32(masked.encode("utf-8", "replace")))


def _mask(number: re.Match[str]) -> str:
    # Three digits after a mark may be thousands or not, so that notation needs a proof of its own.
    follows_mark = number.string[number.start() - 1 : number.start()] in (".", ",")
    return "###" if follows_mark and len(number[0]) == 3 else "#"

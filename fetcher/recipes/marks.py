"""Marks of how a static page is built. A page with one that no render has seen may do what none has seen."""

import re
import zlib
from collections.abc import Iterator
from itertools import islice

from pricewire.fetcher.recipes.names import OF_OFFER, role_of

INLINE = "inline:"

_SCRIPT = re.compile(r"<script\b([^>]{0,1000})>", re.IGNORECASE)
_SOURCE = re.compile(r"""\bsrc\s*=\s*["']?([^"'\s?>]+)""", re.IGNORECASE)
_DATA_TYPE = re.compile(r"json|template", re.IGNORECASE)
_BLANK = r"""=(?:"["]|''|["']?(?:0(?:\.0+)?|false|no|null)["'\s>])"""
_DATA_ATTRIBUTE = re.compile(rf" data-([a-z][a-z-]*)(?=[=\s>])({_BLANK})?")
_SWITCH = re.compile(r'": ?(true|false)')
_CURRENCY = re.compile(r"""urrency["']? content=["']?([A-Z]{3})""")
_STRING = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?$)|'[^'\\]*(?:\\.[^'\\]*)*(?:'|\\?$)""", re.DOTALL)
_NAME = re.compile(r"\b(?:[A-Za-z_]{3,}|0(?![.\d]))\b")
_VERSION = re.compile(r"[\w]*\d[\w]*")
_SAMPLED = 6000
_MOST_NAMES = 300
_MOST_INLINE = 40
_MOST_SWITCHES = 300


def merged(known: frozenset[str], marks: set[str]) -> frozenset[str]:
    """A shop whose inline scripts differ on every page gets the bare `INLINE`, which stands for any."""
    inline = {mark for mark in known | marks if mark.startswith(INLINE)}
    if INLINE in inline or len(inline) > _MOST_INLINE:
        return (known | marks) - inline | {INLINE}
    return known | marks


def marks_of(page: str, url: str) -> set[str]:
    slug = url.partition("?")[0].rstrip("/").rpartition("/")[2].partition(".")[0]
    marks = {*_attribute_marks(page), *_switches(page), *(f"currency:{code}" for code in _CURRENCY.findall(page))}
    for script in _SCRIPT.finditer(page):
        if source := _SOURCE.search(script[1]):
            name = source[1].rpartition("/")[2]
            marks.add(_VERSION.sub("", name.removeprefix(slug) if name.partition(".")[0] == slug else name))
        elif not _DATA_TYPE.search(script[1]):
            code = page[script.end() : script.end() + _SAMPLED].partition("</script")[0]
            names = sorted(set(_NAME.findall(_STRING.sub("", code))[:_MOST_NAMES]))
            marks.add(f"{INLINE}{zlib.crc32(' '.join(names).encode()):x}")
    return marks


def _attribute_marks(page: str) -> Iterator[str]:
    """A script may do nothing while `data-discount` is empty or zero, so being set is a mark of its own."""
    for name, blank in set(_DATA_ATTRIBUTE.findall(page)):
        yield f"data-{name}=0" if blank and role_of(name) in OF_OFFER else f"data-{name}"


def _switches(page: str) -> Iterator[str]:
    """Likewise for what its embedded data says of a sale or of stock."""
    for switch in islice(_SWITCH.finditer(page), _MOST_SWITCHES):
        name = page[max(switch.start() - 40, 0) : switch.start()].rpartition('"')[2]
        if role_of(name) in OF_OFFER:
            yield f"{name}:{switch[1]}"

"""Where the values that tell one product's request from another's come from: its URL, its static HTML, the clock.

A fact is named by a string: `url:/-1` is the last segment of the path, `page:q:data-id="` is what stands in quotes
after that text, `field:0:query:id` is what the first call sent for this offer.
"""

import html
import itertools
import random
import re
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from pricewire.core.messages.recipes import is_section
from pricewire.fetcher.recipes.controls import chosen_values
from pricewire.fetcher.recipes.names import names_identifier

AMBIGUOUS = "\x7f"
"""The value of a fact that should stand once in a page, and stands there with several values."""

_SELECTED = "page:selected:"
_READERS = {
    "q": re.compile(r"""[^"'<>]{1,2000}"""),
    "d": re.compile(r"\d+"),
    "w": re.compile(r"[\w-]+"),
    "t": re.compile(r"[\w.=-]+"),
}
_ATTRIBUTE = r"""(?:data-[\w-]{1,40}|(?:name|id)=["']?[\w-]{1,40}["']? (?:type=\S+ )?value)=["']?"""
_WORD_START = re.compile(r"(?<![\w-])[A-Za-z_]|<")
_STYLING = re.compile(r"""\s(id|class)=["']?$""")
_HARMLESS = re.compile(r"[\w .:/~%+=-]*")
_MOST_PLACES = 6
_CLOCK_TOLERANCE = 600


class Source(NamedTuple):
    """A fact with the text around it: `J_` before a product's number."""

    fact: str
    prefix: str = ""
    suffix: str = ""


class Facts:
    """Of one offer: from its static page where that is at hand, and else from what was remembered of it."""

    def __init__(
        self, url: str, page: str | None, remembered: Mapping[str, str | None], cookies: Mapping[str, str]
    ) -> None:
        self.url = url
        self.page = page
        self.now = time.time()
        self.cookies = cookies
        """Those that the page's answer set."""
        self.known = {fact: value for fact, value in remembered.items() if page is None or fact.startswith("field:")}

    @cached_property
    def of_url(self) -> dict[str, str]:
        return dict(_url_facts(self.url))

    def value(self, source: Source) -> str | None:
        kind, _, name = source.fact.partition(":")
        if kind == "url":
            value = self.of_url.get(source.fact)
        elif kind == "cookie":
            value = unquote(self.cookies.get(name, ""))
        elif kind == "now":
            value = str(random.random()) if name == "random" else str(int(self.now * int(name)))
        else:
            if kind == "page" and self.page is not None and source.fact not in self.known:
                self.known[source.fact] = self._in_page(source.fact)
            value = self.known.get(source.fact)
        if not value or value == AMBIGUOUS or not (source.prefix or source.suffix):
            return value or None
        # Within a longer text, such as a GraphQL query, a value must not be able to end its string.
        return source.prefix + value + source.suffix if _HARMLESS.fullmatch(value) else None

    def sources_of(self, value: str, name: str, *, unique: bool = False) -> tuple[Source, ...]:
        """Every way to get this value of the field `name`. They are rivals until other pages tell them apart."""
        found = [
            Source(fact, value[: match.start()], value[match.end() :])
            for fact, known in self.of_url.items()
            if (match := re.search(rf"(?<![^\W_]){re.escape(known)}(?![^\W_])", value))
        ]
        found = [source for source in found if not (source.prefix or source.suffix)] or found
        found += (Source(f"cookie:{key}") for key, text in self.cookies.items() if value and unquote(text) == value)
        for part in _parts(value):
            prefix, _, suffix = value.partition(part)
            if anchors := [Source(fact, prefix, suffix) for fact in self._page_facts(part, name, unique)]:
                return (*found, *anchors)
        return tuple(found)

    def controls_with(self, value: str) -> list[Source]:
        """The page's controls in which this value is chosen."""
        return [Source(_SELECTED + name) for name, chosen in self._chosen.items() if chosen == value]

    def attributes_with(self, value: str) -> list[Source]:
        """The data attributes and hidden inputs that have this value and no other."""
        page = self.page or ""
        anchors = re.findall(rf"""{_ATTRIBUTE}(?={re.escape(value)}["'\s>])""", page) if value in page else ()
        distinct = list(dict.fromkeys(anchors))[:_MOST_PLACES]
        facts = (f"page:{'W' if anchor.endswith('=') else 'Q'}:{anchor}" for anchor in distinct)
        return [Source(fact) for fact in facts if _read_page(page, fact) == value]

    def _in_page(self, fact: str) -> str | None:
        if fact.startswith(_SELECTED):
            return self._chosen.get(fact.removeprefix(_SELECTED))
        return _read_page(self.page or "", fact)

    @cached_property
    def _chosen(self) -> dict[str, str]:
        return chosen_values(self.page or "")

    def _page_facts(self, value: str, name: str, unique: bool) -> Iterator[str]:
        page = self.page or ""
        yield from (source.fact for source in self.controls_with(value))
        telling = len(value) >= 3 and (looks_like_id(value) or value != value.lower() or names_identifier(name))
        places = re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", page)
        anchors = (_anchors(page, place, value, telling) for place in itertools.islice(places, 300))
        for facts in itertools.islice(filter(None, anchors), _MOST_PLACES):
            yield from (fact for fact in facts if fact[5].isupper() or not unique)


def looks_like_id(value: str) -> bool:
    return bool(re.search(r"\d", value)) and not re.fullmatch(r"[vV][\d.]+", value) and " " not in value.strip()


def clock_source(value: str, now: float) -> Source | None:
    """For a value that only keeps caches from answering. Sent again as it was, it would let them."""
    if re.fullmatch(r"0\.\d{8,}", value):
        return Source("now:random")
    scale = {10: 1, 13: 1000}.get(len(value)) if value.isascii() and value.isdecimal() else None
    return Source(f"now:{scale}") if scale and abs(now - int(value) / scale) < _CLOCK_TOLERANCE else None


def _parts(value: str) -> list[str]:
    inner = [value.rpartition(" ")[2], *re.findall(r"[\w-]+", value)[:200], *re.findall(r"\d{3,}", value)]
    quoted = re.findall(r'"([^"]+)"', value)
    parts = dict.fromkeys([value, *filter(looks_like_id, inner), *quoted])
    return [part for part in parts if 0 < len(part) <= 2000][:6]


def _url_facts(url: str) -> Iterator[tuple[str, str]]:
    address, _, fragment = url.partition("#")
    address, _, query = address.partition("?")
    route, _, choices = fragment.partition("?") if "/" in fragment or "=" not in fragment else ("", "", fragment)
    path = "/" + address.split("/", 3)[-1]
    yield from (("url:whole", url), ("url:path", unquote(path)))
    for mark, text in (("/", path), ("#/", route.lstrip("!"))):
        segments = [unquote(segment) for segment in text.split("/") if segment]
        for depth, segment in enumerate(segments):
            # A section of the shop is the same on all pages of a shape.
            if depth == len(segments) - 1 or not is_section(segment, depth):
                yield from _pieces(f"url:{mark}{depth - len(segments)}", segment)
    for mark, text in (("?", query), ("#?", choices)):
        yield from ((f"url:{mark}{name}", value) for name, value in (parse_qsl(text) if text else ()))


def _pieces(fact: str, segment: str) -> Iterator[tuple[str, str]]:
    stem = segment.rpartition(".")[0] or segment
    names, numbers = re.split("[-_]", stem), re.findall(r"\d+", stem) or [""]
    pieces = {"": segment, " stem": stem, " last word": names[-1], " last number": numbers[-1]}
    pieces |= {" first number": numbers[0], " first word": names[0] if looks_like_id(names[0]) else ""}
    pieces[" last two words"] = "-".join(stem.split("-")[-2:]) if looks_like_id(names[-1]) else ""
    return ((fact + name, piece) for name, piece in pieces.items() if piece)


def _anchors(page: str, place: re.Match[str], value: str, telling: bool) -> list[str]:
    """The shortest and the longest text before a place that lead to it. A capital reader wants one value only."""
    before = page[max(0, place.start() - 90) : place.start()]
    quoted = before[-1:] in ("'", '"') and page[place.end() : place.end() + 1] == before[-1]
    reader = "q" if quoted else "d" if value.isdecimal() else "t" if re.search("[.=]", value) else "w"
    starts = [start.start() for start in _WORD_START.finditer(before)][::-1][:6]
    labels = (before[start:].rpartition("value")[0] or before[start:] for start in starts[:3])
    labelled = (quoted or value.isdecimal()) and not _STYLING.search(before) and any(map(names_identifier, labels))
    if not (telling or labelled):
        return []
    leading = [before[start:] for start in starts if _read_page(page, f"page:{reader}:{before[start:]}") == value]
    chosen = dict.fromkeys([*leading[:1], *leading[1:3][-1:], *leading[-1:]])
    facts = [f"page:{kind}:{anchor}" for anchor in chosen for kind in (reader.upper(), reader)]
    return [fact for fact in facts if _read_page(page, fact) == value]


def _read_page(page: str, fact: str) -> str | None:
    _, reader, anchor = fact.split(":", 2)
    found, position = None, page.find(anchor)
    while position >= 0:
        if match := _READERS[reader.lower()].match(page, position + len(anchor)):
            if found not in (None, match[0]):
                return AMBIGUOUS
            found = match[0]
        if reader.islower():
            break
        position = page.find(anchor, position + 1)
    return found and html.unescape(found)

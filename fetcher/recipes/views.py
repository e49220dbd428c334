"""A reply cut down to a view: the fields of the one product, by path, with its neighbours in lists left out."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import chompjs
import orjson
from selectolax.lexbor import LexborHTMLParser

from pricewire.core.money import parse_amount
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.facts import Facts, Source
from pricewire.fetcher.recipes.names import bounds_period

Leaf = str | int | float | bool | None
View = dict[str, Leaf]
Element = dict[str, Any]

LENGTH = "(length)"
OBJECTS = "[…]"
"""Stands for a list of objects of which none was picked."""
_KEY, _VALUE = "(key)", "(value)"
_MOST_FIELDS = 3000
_LARGEST_SNIPPET = 20_000
_GUARD = re.compile(r"\s*(\)\]\}',?|while ?\(1\);|for ?\(;;\);|/\*\*/)?\s*(typeof [^&]{1,200}&&\s*)?")
_PADDING = re.compile(r"(?:(?:var|let|const) )?[\w$.\[\]'\"]{1,200}\s*[(=]\s*(?=[\[{])")


class Selector(NamedTuple):
    """A way to tell which element of a list is the product's."""

    kind: Literal["key", "choice", "reference", "flag", "available", "first", "cheapest"]
    field: str = ""
    source: Source | None = None
    """For a key or the page's choice, the fact that it equals; for a reference, the path of the field that it does."""
    also: tuple[tuple[str, Source], ...] = ()
    """Further fields of a choice, each with its fact: the size beside the colour."""

    @property
    def facts(self) -> list[Source]:
        """What it needs to know of the page or its URL."""
        if self.source is None or self.kind == "reference":
            return []
        return [self.source, *(source for _, source in self.also)]


Picks = Mapping[str, tuple[Selector, ...]]


def parse_reply(text: str) -> Any:
    """JSON, JSONP, a snippet of HTML or a short text as data; None if it is none of them."""
    guard = _GUARD.match(text)
    text = text[guard.end() if guard else 0 :].rstrip("; \r\n")
    padding = _PADDING.match(text)
    data = text[padding.end() :].removesuffix(")") if padding else text
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        if len(text) > _LARGEST_SNIPPET:
            return None
    if text.startswith("<"):
        return _snippet(text)
    if padding and data.endswith(("}", "]")):
        try:
            return chompjs.parse_js_object(data)
        except ValueError:
            return None
    return text if len(text) < 40 else None


def amount_of(leaf: Leaf) -> Decimal | None:
    if isinstance(leaf, str):
        return parse_amount(leaf) if len(leaf) < 300 else None
    if leaf is None or isinstance(leaf, bool):
        return None
    # Floats come with noise, such as 19.990000000000002.
    return Decimal(leaf) if isinstance(leaf, int) else Decimal(repr(round(leaf, 6)))


def view_of(reply: Any, root: str, picks: Picks, facts: Facts) -> View:
    def pick(path: str, node: Any, view: View) -> Element | None:
        if path not in picks or not (elements := elements_of(node)):
            return None
        chosen = {select(selector, elements, view, facts) for selector in picks[path]}
        if len(chosen) > 1 or (index := chosen.pop()) is None:
            raise Doubt(f"it is not certain which entry of {path} is the product")
        return elements[index]

    return flatten(reply, root, picks, pick, picks.__contains__, facts.now)


def flatten(
    reply: Any,
    root: str,
    picks: Picks,
    pick: Callable[[str, Any, View], Element | None],
    is_table: Callable[[str], bool],
    now: float,
) -> View:
    """Lists and tables come last, since choosing in one may take a field that stands beside it."""
    view: View = {}
    fields, lists = [(root, reply)], deque[tuple[str, Any]]()
    while (fields or lists) and len(view) < _MOST_FIELDS:
        if not fields:
            path, node = lists.popleft()
            if (element := pick(path, node, view)) is not None:
                if not any(selector.kind == "key" for selector in picks[path]):
                    view[f"{path}.{LENGTH}"] = min(len(node), 2)
                fields.append((f"{path}[]", element))
                if isinstance(node, dict):  # A table may have other fields beside its entries.
                    entry = _kind(node[element[_KEY]])
                    fields += ((f"{path}.{key}", child) for key, child in node.items() if _kind(child) is not entry)
            elif isinstance(node, dict):
                fields += ((f"{path}.{key}", child) for key, child in node.items())
            else:
                view[path] = OBJECTS if any(isinstance(item, dict | list) for item in node) else f"[{_joined(node)}]"
            continue
        path, node = fields.pop()
        if isinstance(node, list) or (isinstance(node, dict) and is_table(path)):
            lists.append((path, node))
        elif isinstance(node, dict):
            fields += ((f"{path}.{key}", child) for key, child in node.items())
        else:
            view[path] = _relative(node, now) if bounds_period(path) else node
    return view


def _kind(value: Any) -> type:
    return int if isinstance(value, float) else type(value)


def _relative(leaf: Leaf, now: float) -> Leaf:
    """What matters of the start or end of a period is whether it has come."""
    if isinstance(leaf, str) and "-" in leaf:
        try:
            time = datetime.fromisoformat(leaf)
            leaf = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return leaf
    elif not isinstance(leaf, int) or len(str(leaf)) not in (10, 13):
        return leaf
    return "past" if (leaf / 1000 if leaf > 1e12 else leaf) <= now else "future"


def elements_of(node: Any) -> list[Element]:
    """The entries of a list, or of a table: an object whose keys are ids."""
    if isinstance(node, dict):
        return [{_KEY: key, **_as_element(value)} for key, value in node.items()]
    return list(map(_as_element, node)) if isinstance(node, list) else []


def select(selector: Selector, elements: list[Element], view: View, facts: Facts) -> int | None:
    if selector.kind == "first":
        return 0
    values = [field_of(element, selector.field) for element in elements]
    if selector.kind == "available":
        return next((index for index, value in enumerate(values) if value is True), 0)
    if selector.kind == "cheapest":
        amounts = [(amount, index) for index, value in enumerate(values) if (amount := amount_of(value))]
        return min(amounts)[1] if amounts else None
    if selector.source is None:
        matches = [index for index, value in enumerate(values) if value is True]
    else:
        wanted = view.get(selector.source.fact) if selector.kind == "reference" else facts.value(selector.source)
        matches = [index for index, value in enumerate(values) if wanted is not None and str(value) == str(wanted)]
        for field, source in selector.also:
            matches = [index for index in matches if str(field_of(elements[index], field)) == facts.value(source)]
    return matches[0] if len(matches) == 1 else None


def field_of(element: Element, field: str) -> Leaf:
    node: Any = element
    for key in field.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return None if isinstance(node, dict | list) else node


def shallow_fields(element: Element, depth: int = 3) -> Iterator[tuple[str, Leaf]]:
    for key, value in element.items():
        if isinstance(value, dict) and depth > 1:
            yield from ((f"{key}.{inner}", leaf) for inner, leaf in shallow_fields(value, depth - 1))
        elif not isinstance(value, dict | list):
            yield key, value


def _as_element(value: Any) -> Element:
    if isinstance(value, list) and len(value) <= 12 and not any(isinstance(item, dict | list) for item in value):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {_VALUE: value}


def _joined(items: list[Leaf]) -> str:
    return " ".join(map(str, items[:20]))


def _snippet(markup: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for node in LexborHTMLParser(markup).css("body *"):
        if text := node.text(deep=False, strip=True):
            name = re.sub(r"[\d.]", "", node.attributes.get("class") or node.attributes.get("id") or node.tag or "")
            while name in texts:
                name += "'"
            texts[name] = text
    return texts

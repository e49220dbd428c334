"""Learns which entry of each list in a reply is the product's: every way to tell that fits is kept as a rival."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pricewire.fetcher.recipes.facts import Facts, Source, looks_like_id
from pricewire.fetcher.recipes.names import OF_OFFER, Role, is_aside, names_identifier, role_of, words
from pricewire.fetcher.recipes.views import (
    Element,
    Leaf,
    Picks,
    Selector,
    View,
    amount_of,
    elements_of,
    flatten,
    select,
    shallow_fields,
)

SCALES = (1, 100, 1000, 10_000, 100_000, 1_000_000)
BY_POSITION = ("available", "first", "cheapest")

_CHOSEN = re.compile(r"select|default|current|active|main|primary|master|chosen|featured|winner|best")
_TABLE_KEY = re.compile(r"\d\d|^\d$|[-:]\d")
_LONGEST_CHOICE = 40
_MOST_ELEMENTS = 5000
_MOST_SUSPECTS = 12


def scale_of(leaf: Leaf, price: Decimal) -> int | None:
    """How many of the field's units make one of the price's, if the field can be the price."""
    amount = amount_of(leaf)
    return next((scale for scale in SCALES if amount == price * scale), None) if amount else None


@dataclass(frozen=True)
class Picker:
    facts: Facts
    call: int
    price: Decimal | None
    sold_out: bool
    by_position: bool
    """Whether a script wrote the price. If none did, an entry that merely has the same price is a neighbour."""

    def learn(self, reply: Any, root: str, old: Picks) -> tuple[dict[str, tuple[Selector, ...]], View]:
        """The selectors that still fit, with those of lists that are new, and the view that they give."""
        picks = dict(old)

        def pick(path: str, node: Any, view: View) -> Element | None:
            if path not in old and not self._may_be_table(node):
                return None
            elements = elements_of(node)[:_MOST_ELEMENTS]
            priced = [index for index, element in enumerate(elements) if self._has_price(element, 0)]
            rivals = old.get(path) or tuple(self._selectors(path, node, elements, priced, view))
            chosen = {selector: select(selector, elements, view, self.facts) for selector in rivals if elements}
            fitting = [
                rival for rival, index in chosen.items() if index in priced or (index is not None and not priced)
            ]
            if not fitting:
                return None
            best = chosen[min(fitting, key=self._rank)]
            picks[path] = tuple(rival for rival in fitting if chosen[rival] == best)
            return None if best is None else elements[best]

        return picks, flatten(reply, root, picks, pick, lambda _: True, self.facts.now)

    @property
    def _sent(self) -> dict[str, str | None]:
        return {fact: value for fact, value in self.facts.known.items() if fact.startswith(f"field:{self.call}:")}

    def _rank(self, selector: Selector) -> int:
        positions = ("first", "available") if self.sold_out else ("available", "first")
        return ("key", "reference", "choice", "flag", *positions, "cheapest").index(selector.kind)

    def _may_be_table(self, node: Any) -> bool:
        if not isinstance(node, dict):
            return True
        asked = {value for fact, value in self._sent.items() if looks_like_id(value or "") or names_identifier(fact)}
        asked |= {value for fact, value in self.facts.of_url.items() if fact.startswith(("url:/-1", "url:?", "url:#"))}
        named = any(key in asked and role_of(key) not in OF_OFFER for key in node)
        return named or 2 * sum(bool(_TABLE_KEY.search(key)) for key in node) >= len(node) > 0

    def _has_price(self, node: Any, depth: int) -> bool:
        if self.price is None or depth > 8:
            return False
        if not isinstance(node, dict | list):
            return scale_of(node, self.price) is not None
        children = node.items() if isinstance(node, dict) else zip(itertools.repeat(""), node)
        return any(
            self._has_price(child, depth + 1)
            for key, child in children
            if isinstance(child, dict | list) or role_of(key) in (Role.PRICE, Role.UNKNOWN)
        )

    def _selectors(
        self, path: str, node: Any, elements: list[Element], priced: list[int], view: View
    ) -> Iterator[Selector]:
        if isinstance(node, list) and not priced and not any(isinstance(item, dict | list) for item in node):
            return
        urls = set(self.facts.of_url.values())
        named = [index for index, element in enumerate(elements) if urls & {str(v) for _, v in shallow_fields(element)}]
        suspects = dict.fromkeys([*named, *(priced or range(len(elements)))])
        seen = set()
        for index in itertools.islice(suspects, _MOST_SUSPECTS):
            choices = () if is_aside(path) else self._choices(elements[index], bool(priced))
            for selector in (*self._marks(elements[index], view), *choices):
                if selector not in seen and select(selector, elements, view, self.facts) == index:
                    seen.add(selector)
                    yield selector
        if isinstance(node, dict) and len(node) > 1:
            return
        lone = len(elements) == 1 and (priced or role_of(path) in OF_OFFER or path.count(".") < 2)
        if not is_aside(path) and (lone or (priced and self.by_position)):
            yield Selector("first")
            for field, value in shallow_fields(elements[priced[0] if priced else 0]):
                if isinstance(value, bool) and role_of(field) is Role.STOCK and not re.search("out|oos", words(field)):
                    yield Selector("available", field)
                elif self.price and role_of(field) is not Role.UNRELATED and scale_of(value, self.price):
                    yield Selector("cheapest", field)

    def _marks(self, element: Element, view: View) -> Iterator[Selector]:
        """What singles this entry out, other than its place."""
        for field, value in itertools.islice(shallow_fields(element), 60):
            if value is True and _CHOSEN.search(words(field)):
                yield Selector("flag", field)
            if isinstance(value, bool | float) or value in (None, "") or role_of(field) in OF_OFFER:
                continue
            text, identifies = str(value), names_identifier(field) or field in ("(key)", "0")
            sources = [Source(fact) for fact, known in self.facts.of_url.items() if known == text]
            if identifies:
                sources += self.facts.sources_of(text, "", unique=True)
                sources += (Source(fact) for fact, sent in self._sent.items() if sent == text)
                references = (path for path, leaf in view.items() if str(leaf) == text and not path.endswith(")"))
                yield from (Selector("reference", field, Source(path)) for path in references)
            yield from (Selector("key", field, source) for source in sources)

    def _choices(self, element: Element, priced: bool) -> Iterator[Selector]:
        """Its size or colour, where the page or URL has that chosen. Mostly the first is, so this is its rival."""
        chosen = []
        for field, value in itertools.islice(shallow_fields(element), 60):
            # A list of quantities has 1 chosen, and so has many a field.
            if value and isinstance(value, str | int) and value not in (1, "1") and role_of(field) not in OF_OFFER:
                sources = self.facts.controls_with(str(value))
                if priced and isinstance(value, str) and len(value) <= _LONGEST_CHOICE:
                    sources += self.facts.attributes_with(value)
                yield from (Selector("choice", field, source) for source in sources)
                in_url = [Source(fact) for fact, known in self.facts.of_url.items() if "?" in fact and known == value]
                chosen += [(field, source) for source in (*in_url, *sources)][:1]
        if len(chosen) > 1:
            yield Selector("choice", *chosen[0], tuple(chosen[1:]))

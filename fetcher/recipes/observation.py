"""What one render showed, and which of its requests had a part in that."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from pricewire.core.money import AMOUNT, parse_amount, plain_digits
from pricewire.core.reading import Reading, Status
from pricewire.fetcher.http import Request
from pricewire.fetcher.recipes.calls import Call
from pricewire.fetcher.recipes.facts import Facts, looks_like_id
from pricewire.fetcher.recipes.model import Place
from pricewire.fetcher.recipes.names import (
    Role,
    is_aside,
    is_content,
    names_identifier,
    role_of,
    speaks_of_offer,
    speaks_of_stock,
    words,
)
from pricewire.fetcher.recipes.picking import Picker, scale_of
from pricewire.fetcher.recipes.safety import is_read_only
from pricewire.fetcher.recipes.views import LENGTH, OBJECTS, View

_FIELDS_OF_SHORT_REPLY = 12
_LONGEST_STATE = 30
_SOLD_OUT_LIST = re.compile(r"sold ?out|out ?of ?stock|unavailable|\boos\b")


@dataclass(frozen=True)
class Reply:
    request: Request
    status: int
    data: Any
    """None if it is nothing that can be read as data."""


@dataclass(frozen=True)
class Observation:
    url: str
    at: float
    facts: Facts
    shown: Reading
    static: Reading
    outline: Reading
    marks: set[str]
    replies: list[Reply]
    scripted: bool
    """A script wrote the price that was shown."""
    familiar: bool
    """The offer has been read by the recipe before."""

    @cached_property
    def static_price_holds(self) -> bool:
        """A script that writes the price may write another next time, unless it has it from the state that we read."""
        same = (self.static.price, self.static.currency) == (self.shown.price, self.shown.currency)
        return same and (not self.scripted or (self.static.evidence or "").startswith("state"))

    @property
    def static_lies(self) -> bool:
        holds = self.static_price_holds and self.static.availability == self.shown.availability
        return self.static.status is Status.OK and not holds


@dataclass(frozen=True)
class Reviewed:
    """A reply, seen as the answer to a call."""

    call: Call
    reply: Reply
    view: View
    fits: frozenset[Place]

    @cached_property
    def endpoint(self) -> str:
        """Its path and parameters without what names the product."""
        return " ".join(value for name, value in self._constants.items() if name.startswith(("path:", "query:")))

    @property
    def read_only(self) -> bool:
        return is_read_only(self.call.method, self.reply.status, self._constants)

    @property
    def tells_stock(self) -> bool:
        return speaks_of_stock(self.endpoint) or any(map(speaks_of_stock, self.view))

    @property
    def matters(self) -> bool:
        """It holds the price, or is about this product and might hold its price or stock another day."""
        if self.fits:
            return True
        # A list of what is sold out names this product only when it is, so no replay can be proven by it.
        lists = any(str(leaf).startswith("[") for leaf in self.view.values())
        if lists and _SOLD_OUT_LIST.search(words(self.endpoint)) and not is_aside(self.endpoint):
            return True
        priced = any(role_of(path) is Role.PRICE for path in self.view)
        return self._is_of_product and (priced or self.tells_stock or speaks_of_offer(self.endpoint))

    @property
    def may_matter(self) -> bool:
        """A short answer about this product, under names that say nothing: `{}` today may be a discount tomorrow."""
        if not (self._is_of_product and self.read_only and isinstance(self.reply.data, dict | list)):
            return False
        said = {path: str(leaf) for path, leaf in self.view.items() if not names_identifier(path.rpartition(".")[2])}
        states = (
            role_of(path) is Role.UNKNOWN and len(text) <= _LONGEST_STATE and text != OBJECTS
            for path, text in said.items()
        )
        return len(said) <= _FIELDS_OF_SHORT_REPLY and not is_content(self.endpoint) and (not said or any(states))

    @property
    def _is_of_product(self) -> bool:
        return bool(self.call.product_fields or self.call.keyed) and not is_aside(self.endpoint)

    @cached_property
    def kind(self) -> tuple[tuple[str, str], ...]:
        """The same for calls that differ only in the product that they ask about."""
        named, fields = self.call.product_fields, self.call.fields
        return tuple((name, "" if name in named or looks_like_id(fields[name]) else fields[name]) for name in fields)

    @property
    def asked(self) -> set[str]:
        return {self.call.fields[name] for name in self.call.product_fields}

    @cached_property
    def _constants(self) -> dict[str, str]:
        # A product may well be called "shopping-cart". What stands around its name still counts.
        named = {
            name: f"{slot.sources[0].prefix} {slot.sources[0].suffix}"
            for name, slot in self.call.slots.items()
            if slot.sources and slot.sources[0].fact.startswith("url:")
        }
        return self.call.fields | named


def review(call: Call, reply: Reply, observation: Observation) -> Reviewed:
    facts, shown = observation.facts, observation.shown
    call.note_fields(facts)
    sold_out = bool(shown.availability and shown.availability.sold_out)
    by_position = not observation.static_price_holds and not is_aside(Reviewed(call, reply, {}, frozenset()).endpoint)
    picks, view = Picker(facts, call.number, shown.price, sold_out, by_position).learn(
        reply.data, call.root, call.picks
    )
    return Reviewed(call.with_picks(picks, facts), reply, view, places_of(view, shown.price))


def without_neighbours(known: list[Reviewed], news: list[Reviewed]) -> tuple[list[Reviewed], list[Reviewed]]:
    """A page may make one call for its own product and again for others. Of each kind, keep the likeliest own."""
    priced = {value for each in known + news if each.fits for value in each.asked}

    def ownness(each: Reviewed) -> tuple[bool, ...]:
        by_url = any(source.fact.startswith("url:") for source in each.call.sources)
        return bool(each.fits), by_url, bool(each.asked & priced)

    def beats(rivals: list[Reviewed], each: Reviewed, *, ties: bool) -> bool:
        best = max((ownness(rival) for rival in rivals if rival.kind == each.kind), default=None)
        return best is None or ownness(each) > best or (ties and ownness(each) == best)

    news = [each for each in news if beats(known, each, ties=False) and beats(news, each, ties=True)]
    return [each for each in known if beats(news, each, ties=True)], news


def places_of(view: View, amount: Decimal | None) -> frozenset[Place]:
    if amount is None:
        return frozenset()
    possible = (path for path in view if role_of(path) in (Role.PRICE, Role.UNKNOWN) and not path.endswith(LENGTH))
    return frozenset(Place(path, scale) for path in possible if (scale := scale_of(view[path], amount)))


def was_written(reading: Reading, written: list[str]) -> bool:
    """Whether the price is among the texts that scripts wrote, in any notation."""
    if reading.price is None:
        return False
    digits = f"{reading.price:f}".replace(".", "").lstrip("0")
    for text in map(plain_digits, written):
        amounts = re.findall(AMOUNT, text)
        if reading.price in map(parse_amount, amounts) or digits == re.sub(r"\D", "", text).lstrip("0"):
            return True
    return False

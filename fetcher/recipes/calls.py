"""A call: a request that a page made, with what is known of how each of its fields follows from the product."""

import re
from functools import cached_property
from typing import Self

from pydantic import Field

from pricewire.core.messages.base import Frozen
from pricewire.fetcher.cookies import cookie_header, parse_cookies
from pricewire.fetcher.http import Request
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.facts import AMBIGUOUS, Facts, Source, clock_source, looks_like_id
from pricewire.fetcher.recipes.names import names_credential, names_identifier, names_signature
from pricewire.fetcher.recipes.views import Picks, Selector
from pricewire.fetcher.recipes.wire import fields_of, with_fields

_SEPARATOR = re.compile(r"[,|;]")


class Slot(Frozen):
    sources: tuple[Source, ...] = ()
    hunches: tuple[Source, ...] = ()
    """For a slot that has lost its sources: what fitted the last time, and has yet to fit another value."""
    varies: bool = False
    shared: bool = False
    """A token for the whole shop: the latest will do."""

    @property
    def by_clock(self) -> bool:
        return any(source.fact.startswith("now:") for source in self.sources)


class Call(Frozen):
    number: int
    method: str
    url: str
    headers: dict[str, str]
    body: str | None
    slots: dict[str, Slot] = Field(default_factory=dict)
    picks: dict[str, tuple[Selector, ...]] = Field(default_factory=dict)

    @classmethod
    def begin(cls, number: int, request: Request, facts: Facts) -> Self:
        slots = {name: _new_slot(name, value, facts) for name, value in fields_of(request).items()}
        return cls._of(number, request, slots, {})

    @classmethod
    def _of(cls, number: int, request: Request, slots: dict[str, Slot], picks: Picks) -> Self:
        body = request.body.decode() if request.body else None
        sent = {"method": request.method, "url": request.url, "headers": request.headers, "body": body}
        return cls.model_validate({"number": number, "slots": slots, "picks": picks, **sent})

    @property
    def root(self) -> str:
        """Of its reply's paths in a view."""
        return f"${self.number}"

    @property
    def sources(self) -> list[Source]:
        keys = [source for rivals in self.picks.values() for selector in rivals for source in selector.facts]
        return [*keys, *(source for slot in self.slots.values() for source in slot.sources)]

    @property
    def keyed(self) -> bool:
        return any(selector.kind == "key" for rivals in self.picks.values() for selector in rivals)

    @cached_property
    def request(self) -> Request:
        """As it was last seen."""
        return Request(self.url, self.method, self.headers, self.body.encode() if self.body else None)

    @cached_property
    def fields(self) -> dict[str, str]:
        return fields_of(self.request)

    @property
    def product_fields(self) -> list[str]:
        """The fields that seem to name the product."""
        return [
            name
            for name, slot in self.slots.items()
            if not (slot.shared or slot.by_clock) and (slot.varies or any(map(_names_product, slot.sources)))
        ]

    @cached_property
    def identifies(self) -> bool:
        """Whether it has been seen to tell one product from another."""
        # A parameter may be called `key` or `token` and still name the product, if the page gives it.
        given = [name for name, slot in self.slots.items() if slot.sources and not name.startswith("header:")]
        names = [name for name in (*self.product_fields, *given) if not self.slots[name].by_clock]
        return self.keyed or any(self.slots[name].varies for name in names)

    def likeness(self, request: Request, facts: Facts) -> int:
        """0 if the request is not this call for some product, and else the more the surer."""
        fields = fields_of(request)
        own = {name for name in self.fields if not name.startswith("header:")}
        same_place = request.method == self.method and request.url.split("/")[:3] == self.url.split("/")[:3]
        if not same_place or own != {name for name in fields if not name.startswith("header:")}:
            return 0
        score = 1
        for name in own:
            slot, old, new = self.slots[name], self.fields[name], fields[name]
            if any(_gives(facts.value(source), new) for source in slot.sources):
                score += 2
            elif old == new:
                score += 1
            elif not _may_differ(name, slot, old, new):
                return 0
        return score

    def extend(self, request: Request, facts: Facts, *, same_offer: bool) -> Self:
        """Keep the sources that give this request's values too."""
        slots = {}
        for name, value in fields_of(request).items():
            old, fresh = self.slots.get(name), _new_slot(name, value, facts)
            if old is None or (old.by_clock and fresh.by_clock):
                slots[name] = fresh
                continue
            changed = value != self.fields[name]
            rivals = old.sources or (old.hunches if changed else ())
            sources = tuple(source for source in rivals if _gives(facts.value(source), value))
            hunches = () if sources else fresh.sources
            varies = old.varies or (changed and not (same_offer and sources))
            slots[name] = Slot(sources=sources, hunches=hunches, varies=varies, shared=old.shared)
        return self._of(self.number, request, slots, self.picks)

    def with_picks(self, picks: Picks, facts: Facts) -> Self:
        """A field that lists the product among its neighbours is narrowed to the key that picks it from the reply."""
        keys = [key.source for rivals in picks.values() for key in rivals if key.kind == "key" and key.source]
        slots = dict(self.slots)
        for name, value in self.fields.items():
            own = tuple(key for key in keys if facts.value(key) in _SEPARATOR.split(value) and key.fact[0] != "f")
            if own and _SEPARATOR.search(value):
                slots[name] = slots[name].model_copy(update={"sources": own})
        return self._of(self.number, self.request, slots, picks)

    def note_fields(self, facts: Facts) -> None:
        """Make facts of what was sent for this offer, to check replies by and to send again."""
        for name, value in self.fields.items():
            slot = self.slots[name]
            if not (slot.shared or slot.by_clock) and (slot.sources or slot.varies or _may_name_product(name, value)):
                facts.known[f"field:{self.number}:{name}"] = value

    def fill(self, facts: Facts) -> Request:
        changes = {}
        for name, slot in self.slots.items():
            if slot.sources:
                values = {facts.value(source) for source in slot.sources} - {None}
            elif slot.varies and not slot.shared:
                values = {facts.known.get(f"field:{self.number}:{name}")}
            else:
                continue
            if len(values) != 1 or (value := values.pop()) is None or value in (AMBIGUOUS, ".", ".."):
                raise Doubt(f"the request's {name} is not known for this page")
            if not (slot.shared or slot.by_clock):
                facts.known[f"field:{self.number}:{name}"] = value
            if value != self.fields[name]:
                changes[name] = value
        request = with_fields(self.request, changes)
        request.headers = {**request.headers, **self._page_headers(facts)}
        return request

    def describe(self) -> str:
        """With no value that could be a token."""
        address = self.url.partition("?")[0].split("/")
        for index in range(len(address) - 3):
            if (slot := self.slots[f"path:{index}"]).varies or f"path:{index}" in self.product_fields:
                address[index + 3] = "{" + (slot.sources[0].fact.partition(":")[0] if slot.sources else "own") + "}"
        names = "&".join(name.removeprefix("query:") for name in self.fields if name.startswith("query:"))
        return f"{self.method} {'/'.join(address)}{'?' if names else ''}{names}"

    def _page_headers(self, facts: Facts) -> dict[str, str]:
        headers = {"referer": facts.url.partition("#")[0]} if "referer" in self.headers else {}
        if facts.cookies and (recorded := self.headers.get("cookie")):
            renewed = {name: facts.cookies[name] for name in parse_cookies(recorded) if name in facts.cookies}
            headers["cookie"] = cookie_header(recorded, renewed)
        return headers


def _new_slot(name: str, value: str, facts: Facts) -> Slot:
    label = name.partition(":")[2]
    shared = names_credential(label) or (name.startswith("header:") and not names_identifier(label))
    sources = facts.sources_of(value, label)
    clock = None if names_credential(label) else clock_source(value, facts.now)
    if clock and not any(source.prefix + source.suffix == "" for source in sources):
        sources = (clock,)
    return Slot(sources=sources, shared=shared)


def _may_differ(name: str, slot: Slot, old: str, new: str) -> bool:
    """Whether two values can be one field's for two products, rather than the marks of two different calls."""
    both_ids = looks_like_id(old) and looks_like_id(new)
    if name.startswith("path:"):
        return both_ids or slot.varies
    return both_ids or slot.varies or slot.shared or names_identifier(name) or names_signature(name)


def _gives(found: str | None, value: str) -> bool:
    return found == value or found in _SEPARATOR.split(value)


def _names_product(source: Source) -> bool:
    return source.fact.startswith(("url:", "page:"))


def _may_name_product(name: str, value: str) -> bool:
    return len(value) < 500 and (looks_like_id(value) or names_identifier(name))

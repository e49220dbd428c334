"""The promises, checked against what the world saw. No I/O."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from benchmarks.chaos.world import World
from pricewire.core.messages.prices import READING_EVENTS, PriceEvent

Prices = dict[str, list[Decimal]]


@dataclass
class Evidence:
    history: Prices
    """The stored rows, in the order of their times."""
    observed: dict[str, list[PriceEvent]]
    """By observer, in the order of arrival."""
    searchable: set[str]
    dead_letters: set[bytes]
    malformed: set[bytes]
    own_deaths: list[str]


def broken_promises(world: World, found: Evidence) -> dict[str, list[str]]:
    history = found.history
    stored = {(url, price) for url, prices in history.items() for price in prices}
    alerted = {(hook.url, hook.price) for hook in world.webhooks if hook.accepted}
    ids: defaultdict[tuple[str, Decimal], set[str]] = defaultdict(set)
    for hook in world.webhooks:
        ids[hook.url, hook.price].add(hook.id)
    promises: dict[str, Iterable[object]] = {
        "acknowledged views with no fresh reading": (
            (url, price) for url, price in world.acknowledged if url not in history or history[url][-1] > price
        ),
        "old prices called fresh": (answer for answer in world.answered if answer[2] > answer[1]),
        "duplicates or steps back in history": (
            (url, prices) for url, prices in history.items() if any(new >= old for old, new in pairwise(prices))
        ),
        "stored prices that were never served": (each for each in stored if each[1] not in world.served[each[0]]),
        "changes that an observer missed, or saw out of order": (
            (name, url, seen.get(url), history.get(url))
            for name, events in found.observed.items()
            for seen in [_first_sights(events)]
            for url in seen.keys() | history.keys()
            if seen.get(url) != history.get(url)
        ),
        "offers missing from the search index": history.keys() - found.searchable,
        "alerts that did not arrive, or were false": stored ^ alerted,
        "alerts repeated under another id": (alert for alert, its_ids in ids.items() if len(its_ids) > 1),
        "bad messages not set aside, or good ones that were": found.dead_letters ^ found.malformed,
        "processes that died by themselves": found.own_deaths,
    }
    return {promise: [str(case) for case in cases] for promise, cases in promises.items()}


def _first_sights(events: list[PriceEvent]) -> Prices:
    """Delivery is at least once, so a repeat of an id is no fault."""
    seen: Prices = {}
    for event in {event.id: event for event in events if event.type in READING_EVENTS}.values():
        seen.setdefault(event.url, []).append(event.price or Decimal(0))
    return seen

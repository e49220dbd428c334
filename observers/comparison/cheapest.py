"""Keeping track of each product's cheapest offer, and saying when another shop takes its place."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Row, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.messages.prices import CHEAPEST_CHANGED, PriceEvent
from pricewire.observers.comparison.eligibility import exclusion
from pricewire.observers.comparison.rates import ExchangeRates, load_rates
from pricewire.runtime import metrics
from pricewire.storage.sql import IN_LIST, chunks, select_in, update_rows
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.products import product_offers
from pricewire.storage.transactions import after_commit

Member = Row[*tuple[Any, ...]]

_READ = readings.c["sequence", "status", "priced_at", "price", "currency", "availability", "title", "via"]
_MEMBERS = (
    select(product_offers, *offers.c["url", "shop"], *_READ)
    .join(offers, offers.c.id == product_offers.c.offer_id)
    .join(readings, readings.c.offer_id == product_offers.c.offer_id)
    .where(product_offers.c.product_id.in_(IN_LIST))
    .order_by(product_offers.c.product_id, product_offers.c.offer_id)
)


def announce_cheapest(
    connection: Connection, bus: Bus, product_ids: Collection[int], formed: Collection[int] = ()
) -> None:
    """Publish an event for each product whose cheapest shop has changed. The caller holds the products' lock.

    `formed` are those of the products that have just been made from single offers.
    """
    events = _mark_cheapest(connection, product_ids, formed)
    if events:
        bus.stage(connection, PRICE_EVENTS, events)
        after_commit(connection, lambda: metrics.PRICE_EVENTS.labels(CHEAPEST_CHANGED).inc(len(events)))


def _mark_cheapest(
    connection: Connection, product_ids: Collection[int], formed: Collection[int] = ()
) -> list[PriceEvent]:
    """Store which offers are now the cheapest. Returns an event for each change of shop, and publishes none."""
    if not product_ids:
        return []
    rates, now, events = load_rates(connection), clock.now(), []
    marks: dict[int, tuple[Decimal | None, str | None]] = {}
    for product_id, rows in groupby(select_in(connection, _MEMBERS, product_ids), attrgetter("product_id")):
        members = list(rows)
        for rivals, leaders in _contests(members, rates, now):
            best = min(rivals, key=lambda row: (rates.comparable(row.price, row.currency)[1], row not in leaders))
            marks |= {row.offer_id: (None, None) for row in leaders if row is not best}
            if (best.leading_price, best.leading_currency) != (best.price, best.currency):
                marks[best.offer_id] = (best.price, best.currency)
            # Before a product was formed, its oldest offer was the only one, and so the cheapest.
            before = leaders or (rivals[:1] if product_id in formed else [])
            if before and all(row.shop != best.shop for row in before):
                events.append(_event(best, before[0], max(row.priced_at or 0 for row in members)))
    changes = [
        {"offer_id": one, "leading_price": price, "leading_currency": code} for one, (price, code) in marks.items()
    ]
    update_rows(connection, product_offers, changes)
    return events


def relabel_cheapest(connection: Connection, offer_ids: Collection[int], product_ids: Collection[int]) -> None:
    """These offers' currencies were settled. No price has moved, so a new cheapest shop is not announced."""
    unmark = update(product_offers).values(leading_price=None, leading_currency=None)
    for chunk in chunks(offer_ids):
        connection.execute(unmark.where(product_offers.c.offer_id.in_(chunk)))
    _mark_cheapest(connection, product_ids)


def _contests(members: Sequence[Member], rates: ExchangeRates, now: float) -> list[tuple[list[Member], list[Member]]]:
    """For each group of comparable currencies: the offers that may be the cheapest, and those that were so far."""
    rivals, leaders = defaultdict(list), defaultdict(list)
    for row in members:
        if exclusion(row, now) is None:
            rivals[rates.comparable(row.price, row.currency)[0]].append(row)
        if row.leading_price is not None:
            leaders[rates.comparable(row.leading_price, row.leading_currency)[0]].append(row)
    return [(rivals[currency], leaders[currency]) for currency in rivals]


def _event(best: Member, previous: Member, at: float) -> PriceEvent:
    led = previous.leading_price is not None
    return PriceEvent(
        **best._asdict(),
        type=CHEAPEST_CHANGED,
        at=clock.to_datetime(at),
        previous_url=previous.url,
        previous_price=previous.leading_price if led else previous.price,
        previous_currency=previous.leading_currency if led else previous.currency,
    )

"""What an alert looks at: an event, an offer's latest reading or a product's cheapest offer, and their history."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from pricewire.core import clock
from pricewire.core.alerts import OfferNews, PriceRange
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.offers import OFFER_READINGS
from pricewire.core.reading import Availability, Status
from pricewire.core.sql import AMONG, select_among
from pricewire.core.tables.ingest import history
from pricewire.core.tables.products import product_offers
from pricewire.core.tables.scheduler import offers
from pricewire.observers.alerts.decide import Sight

_READINGS = OFFER_READINGS.where(offers.c.id.in_(AMONG))
_SINCE: Any = bindparam("since", type_=history.c.at.type)
_COUNTED = (history.c.offer_id == bindparam("offer")) & ~history.c.struck
_IN_FORCE = select(func.max(history.c.at)).where(_COUNTED, history.c.at <= _SINCE).correlate(None).scalar_subquery()
_POINTS = (
    select(history)
    .where(_COUNTED, history.c.at.between(func.coalesce(_IN_FORCE, _SINCE), bindparam("until")))
    .order_by(history.c.at, history.c.id)
)
_fellow = product_offers.alias("fellow")
_FELLOWS = (
    select(product_offers.c.offer_id, _fellow.c.offer_id.label("fellow_id"))
    .join(_fellow, _fellow.c.product_id == product_offers.c.product_id)
    .where(product_offers.c.offer_id.in_(AMONG))
)


@dataclass(frozen=True)
class Seen:
    """An offer at one successful check."""

    news: OfferNews
    sequence: int
    failing_since: float | None = None
    unconfirmed: bool = False
    """A later check saw a jump, which waits for a second reading."""

    @property
    def at(self) -> float:
        assert self.news.at is not None
        return self.news.at.timestamp()

    @property
    def sight(self) -> Sight:
        return Sight(self.news.price, self.news.currency, self.news.availability)

    def is_doubtful(self, fresh_after: float) -> bool:
        return self.failing_since is not None or self.unconfirmed or self.at < fresh_after


def seen_in_event(event: PriceEvent) -> Seen:
    fields = {name: getattr(event, name) for name in OfferNews.model_fields.keys() & PriceEvent.model_fields.keys()}
    if event.previous_currency not in (None, event.currency):
        fields["previous_price"] = None
    return Seen(OfferNews(**fields), event.sequence)


def seen_lately(connection: Connection, offer_ids: Collection[int]) -> dict[int, Seen]:
    """The last successful check of those offers that have had one."""
    rows = select_among(connection, _READINGS, offer_ids)
    return {
        row.id: Seen(offer_news(row), row.sequence, _failing_since(row), row.pending is not None)
        for row in rows
        if row.priced_at is not None
    }


def offer_news(row: Row[*tuple[Any, ...]]) -> OfferNews:
    """From a row of `OFFER_READINGS`."""
    fields = {name: getattr(row, name) for name in ("url", "shop", "price", "previous_price", "currency")}
    at = clock.to_datetime(row.priced_at)
    return OfferNews(offer_id=row.id, title=row.name or row.title, availability=row.availability, at=at, **fields)


def fellow_offers(connection: Connection, offer_ids: Collection[int]) -> dict[int, set[int]]:
    """For each offer, the offers of its product, itself among them."""
    members = {offer_id: {offer_id} for offer_id in offer_ids}
    for row in select_among(connection, _FELLOWS, offer_ids):
        members[row.offer_id].add(row.fellow_id)
    return members


def best_offer(members: Sequence[Seen], currency: str | None, now: float, *, for_stock: bool) -> Seen | None:
    """The offer that stands for a product: the cheapest that one can buy in this currency, or else that is in stock."""
    # A shop that fails for a moment keeps its place, or each failure would look like a rise and each recovery a drop.
    alive = [seen for seen in members if seen.failing_since is None or seen.failing_since > now - clock.DAY]
    if not for_stock:
        buyable = [seen for seen in alive if seen.news.currency == currency and seen.sight.asking_price]
        return min(buyable, key=_cheapest_first, default=None)
    in_stock = [seen for seen in alive if seen.news.availability is Availability.IN_STOCK]
    known = in_stock or [seen for seen in alive if seen.news.availability is not None]
    return min(known, key=lambda seen: (seen.news.currency != currency, *_cheapest_first(seen)), default=None)


def standing(connection: Connection, seen: Seen, offer_ids: Collection[int], days: int) -> PriceRange | None:
    """The range of prices that one could have paid at these offers, in the days before `seen`'s price came."""
    since, price = seen.at - days * clock.DAY, seen.news.price
    points = _points(connection, seen.news.offer_id, since, seen.at)
    while points and points[-1][1].asking_price in (None, price):
        at, point = points.pop()
        if price and point.asking_price and at <= since:  # it came before these days
            return PriceRange(days=days, lowest=price, highest=price)
    for offer_id in set(offer_ids) - {seen.news.offer_id}:
        points += _points(connection, offer_id, since, math.inf)
    prices = [paid for _, point in points if (paid := point.asking_price) and point.currency == seen.news.currency]
    return PriceRange(days=days, lowest=min(prices), highest=max(prices)) if prices else None


def _points(connection: Connection, offer_id: int, since: float, until: float) -> list[tuple[float, Sight]]:
    """Oldest first, beginning with the point that was in force at `since`."""
    rows = connection.execute(_POINTS, {"offer": offer_id, "since": since, "until": until})
    return [
        (row.at, Sight(row.price, row.currency, row.availability and Availability(row.availability))) for row in rows
    ]


def _failing_since(row: Row[*tuple[Any, ...]]) -> float | None:
    return None if Status(row.status).succeeded else row.failing_since or row.checked_at


def _cheapest_first(seen: Seen) -> tuple[Decimal, bool, int]:
    return seen.sight.asking_price or Decimal("Infinity"), seen.failing_since is not None, seen.news.offer_id

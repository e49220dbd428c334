"""The facts that an alert is evaluated against: an event or an offer's latest reading, and its price history."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, select

from pricewire.core import clock
from pricewire.core.alerts import OfferNews, PriceNews, PriceRange
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.reading import Availability, Status
from pricewire.observers.alerts.decide import PriceSnapshot, ShopPrice
from pricewire.observers.comparison.eligibility import exclusion
from pricewire.observers.comparison.rates import ExchangeRates
from pricewire.storage.offers import OFFER_READINGS
from pricewire.storage.prepared import select_rows
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import history
from pricewire.storage.tables.offers import offers

NO_RATES = ExchangeRates(rates={})
_READINGS = OFFER_READINGS.where(offers.c.id.in_(IN_LIST))
_SINCE: Any = bindparam("since", type_=history.c.at.type)
_COUNTED = (history.c.offer_id == bindparam("offer")) & ~history.c.struck
_IN_FORCE = select(func.max(history.c.at)).where(_COUNTED, history.c.at <= _SINCE).correlate(None).scalar_subquery()
_POINTS = (
    select(history)
    .where(_COUNTED, history.c.at.between(func.coalesce(_IN_FORCE, _SINCE), bindparam("until")))
    .order_by(history.c.at, history.c.id)
)


class _Latest(NamedTuple):
    status: str
    priced_at: float
    price: Decimal | None
    availability: str | None


@dataclass(frozen=True)
class Observation:
    """What one successful check found for an offer, and how its checks have gone since."""

    news: OfferNews
    sequence: int
    failing_since: float | None = None
    unconfirmed: bool = False
    """A later check saw a jump, which waits for a second reading."""
    status: Status = Status.OK
    """How the last check ended."""
    original: ShopPrice | None = None
    """The shop's own price, if the one in `news` is converted."""
    page_read_at: float | None = None
    """Set if the check was by a bulk source, whose word alone fires no alert."""

    @property
    def at(self) -> float:
        assert self.news.at is not None
        return self.news.at.timestamp()

    @property
    def snapshot(self) -> PriceSnapshot:
        return PriceSnapshot(self.news.price, self.news.currency, self.news.availability)

    @property
    def shop_price(self) -> ShopPrice | None:
        price = self.news.price
        return self.original or (None if price is None else ShopPrice(price=price, currency=self.news.currency))

    def is_current(self, now: float) -> bool:
        """Whether its price is recent and sure enough to be a product's best price."""
        latest = _Latest(self.status, self.at, self.news.price, self.news.availability)
        return not ((reason := exclusion(latest, now)) and reason.distrusts_price)

    def is_doubtful(self, now: float, trusted_age: float) -> bool:
        return (
            self.failing_since is not None
            or self.unconfirmed
            or clock.age(self.page_read_at or self.at, now) > trusted_age
        )

    def in_currency(self, currency: str | None, rates: ExchangeRates) -> "Observation":
        """With its price converted. Unchanged if there is no rate for that."""
        if self.news.price is None or self.news.currency == currency:
            return self
        if (price := rates.convert(self.news.price, self.news.currency, currency)) is None:
            return self
        news = self.news.model_copy(update={"price": price, "previous_price": None, "currency": currency})
        return replace(self, news=news, original=self.shop_price)

    def published(self, news: OfferNews) -> OfferNews:
        """The news as it is sent: `price` is the shop's own, and the converted prices move to `converted`."""
        if self.original is None:
            return news
        compared = {name: getattr(news, name) for name in PriceNews.model_fields}
        changes = dict.fromkeys(compared) | dict(self.original) | {"converted": PriceNews(**compared)}
        return news.model_copy(update=changes)


def observation_from_event(event: PriceEvent) -> Observation:
    fields = {name: getattr(event, name) for name in OfferNews.model_fields.keys() & PriceEvent.model_fields.keys()}
    if event.previous_currency not in (None, event.currency):
        fields["previous_price"] = None
    return Observation(OfferNews(**fields), event.sequence)


def latest_observations(connection: Connection, offer_ids: Collection[int]) -> dict[int, Observation]:
    """The last successful check of those offers that have had one."""
    rows = select_in(connection, _READINGS, offer_ids)
    return {
        row.id: Observation(
            offer_news(row),
            row.sequence,
            _failing_since(row),
            row.pending is not None,
            Status(row.status),
            page_read_at=row.page_read_at,
        )
        for row in rows
        if row.priced_at is not None
    }


def offer_news(row: Row[*tuple[Any, ...]]) -> OfferNews:
    """From a row of `OFFER_READINGS`."""
    fields = {name: getattr(row, name) for name in ("url", "shop", "price", "previous_price", "currency")}
    at = clock.to_datetime(row.priced_at)
    return OfferNews(offer_id=row.id, title=row.title, availability=row.availability, at=at, **fields)


def earlier_price_range(
    connection: Connection, observed: Observation, offer_ids: Collection[int], days: int, rates: ExchangeRates
) -> PriceRange | None:
    """The range of prices at which these offers could be bought, in the days before the observed price began."""
    since, price = observed.at - days * clock.DAY, observed.news.price
    shop_price = observed.original.price if observed.original else price
    points = _points(connection, observed.news.offer_id, since, observed.at)
    while points and points[-1][1].asking_price in (None, shop_price):
        at, point = points.pop()
        if price is not None and point.asking_price is not None and at <= since:  # it came before these days
            return PriceRange(days=days, lowest=price, highest=price)
    for offer_id in set(offer_ids) - {observed.news.offer_id}:
        points += _points(connection, offer_id, since, math.inf)
    converted = (
        rates.convert(point.asking_price, point.currency, observed.news.currency)
        for _, point in points
        if point.asking_price is not None
    )
    prices = [paid for paid in converted if paid is not None]
    return PriceRange(days=days, lowest=min(prices), highest=max(prices)) if prices else None


def _points(connection: Connection, offer_id: int, since: float, until: float) -> list[tuple[float, PriceSnapshot]]:
    """Oldest first, beginning with the point that was in force at `since`."""
    rows = select_rows(connection, _POINTS, offer=offer_id, since=since, until=until)
    return [
        (row.at, PriceSnapshot(row.price, row.currency, row.availability and Availability(row.availability)))
        for row in rows
    ]


def _failing_since(row: Row[*tuple[Any, ...]]) -> float | None:
    return None if Status(row.status).succeeded else row.failing_since or row.checked_at

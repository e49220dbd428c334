"""An item's rival offers: what each costs in the item's currency, now and in the past, or why it does not count."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from pricewire.core import clock
from pricewire.core.catalogue import CatalogueOptions
from pricewire.observers.catalogue.items import IS_JOINED, ItemRow, load_options
from pricewire.observers.comparison.eligibility import Exclusion, exclusion, filtered_out, is_sold_out
from pricewire.observers.comparison.rates import load_rates
from pricewire.observers.comparison.totals import DeliveryCharges
from pricewire.storage.lists import is_listed, viewer_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.catalogue import item_matches, own_prices
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import offers

_READ = (
    "status priced_at page_read_at price currency availability title seller condition delivery_cost delivery_currency"
)
_RIVALS = (
    select(
        *item_matches.c["item_id", "offer_id", "best_at", "standing", "price_index", "floor_broken_at", "evidence_id"],
        *offers.c["url", "shop"],
        *readings.c[*_READ.split()],
    )
    .join(offers, offers.c.id == item_matches.c.offer_id)
    .outerjoin(readings, readings.c.offer_id == offers.c.id)
    .where(item_matches.c.item_id.in_(IN_LIST), IS_JOINED)
    .order_by(*item_matches.c["item_id", "offer_id"])
)
_POINTS = select(*history.c["offer_id", "at", "price", "currency", "availability"]).where(
    history.c.offer_id.in_(IN_LIST), ~history.c.struck
)


class Rival(NamedTuple):
    offer: Row[*tuple[Any, ...]]
    advertised: Decimal | None
    """Its price in the item's currency."""
    compared: Decimal | None
    """That, or the total with delivery. None if it is left out."""
    left_out: Exclusion | None


@dataclass
class ItemRivals:
    item: ItemRow
    currency: str | None
    own: Decimal | None
    """The own price, or the own total."""
    rivals: list[Rival]

    @cached_property
    def buyable(self) -> list[tuple[Decimal, Rival]]:
        """The cheapest first."""
        return sorted(
            ((one.compared, one) for one in self.rivals if one.compared is not None), key=lambda pair: pair[0]
        )

    @cached_property
    def best_by_shop(self) -> dict[str, Rival]:
        """Each shop's cheapest offer that counts, or else one that is sold out, or else any."""
        others = sorted(self.rivals, key=lambda one: one.left_out is not Exclusion.SOLD_OUT)
        best: dict[str, Rival] = {}
        for rival in (*(one for _, one in self.buyable), *others):
            best.setdefault(rival.offer.shop, rival)
        return best

    @property
    def is_undercut(self) -> bool:
        return bool(self.own and self.buyable and self.buyable[0][0] < self.own)

    @property
    def under_floor(self) -> list[Rival]:
        """A minimum advertised price is about the price on show, with or without stock, and without delivery."""
        return [
            one
            for one in self.rivals
            if self.item.map and one.advertised is not None and one.advertised < self.item.map
            if not (one.left_out and (one.left_out.distrusts_price or one.left_out.is_filtered))
        ]

    @property
    def price_index(self) -> float | None:
        return price_index(self.own, [one.compared for one in self.best_by_shop.values() if one.compared is not None])

    @property
    def gap_percent(self) -> float | None:
        """How much of the own price the lowest rival is below it; negative if it is above."""
        return float((self.own - self.buyable[0][0]) / self.own * 100) if self.own and self.buyable else None


def price_index(own: Decimal | None, prices: Collection[Decimal]) -> float | None:
    """The own price in percent of the rivals' mean."""
    return float(own * 100 * len(prices) / sum(prices)) if own and any(prices) else None


class Timeline(NamedTuple):
    """Amounts that each held from their time until the next."""

    times: list[float]
    amounts: list[Decimal | None]

    def at(self, moment: float) -> Decimal | None:
        return self.amounts[position - 1] if (position := bisect_right(self.times, moment)) else None


def below_since(limit: Timeline, rivals: Sequence[Timeline]) -> float | None:
    """Since when, without a break, one of the rivals has been below the limit."""
    since = None
    for moment in sorted({at for line in (limit, *rivals) for at in line.times if at > -math.inf}, reverse=True):
        own = limit.at(moment)
        if own is None or not any((price := line.at(moment)) is not None and price < own for line in rivals):
            break
        since = moment
    return since


class RivalLoader:
    """Loads rivals as one person sees and compares them."""

    def __init__(self, connection: Connection, person: str, options: CatalogueOptions | None = None) -> None:
        self.connection = connection
        self.options = options or load_options(connection, person)
        self.now = clock.now()
        self._query = _RIVALS.where(is_listed(viewer_of(connection, person)))
        self._rates = load_rates(connection)
        self._delivery = DeliveryCharges(connection, self._rates)

    def load(self, items: Sequence[ItemRow]) -> list[ItemRivals]:
        rows = defaultdict(list)
        for row in select_in(self.connection, self._query, [item.id for item in items]):
            rows[row.item_id].append(row)
        loaded = []
        for item in items:
            currency = item.currency or _usual_currency(rows[item.id])
            rivals = [self._rival(row, currency) for row in rows[item.id]]
            loaded.append(ItemRivals(item, currency, self._own_total(item.own_price), rivals))
        return loaded

    def rival_timelines(
        self, loaded: Sequence[tuple[ItemRivals, Rival]], *, advertised: bool = False
    ) -> dict[tuple[int, int], Timeline]:
        """By item and offer. Past prices get today's rates and delivery. An offer counts until its last good check."""
        points = defaultdict(list)
        for point in select_in(
            self.connection, _POINTS.order_by(history.c.at, history.c.id), {one.offer.offer_id for _, one in loaded}
        ):
            points[point.offer_id].append(point)
        lines = {}
        for of, rival in loaded:
            line = lines[of.item.id, rival.offer.offer_id] = Timeline([], [])
            for _, at, price, currency, availability in (
                () if rival.left_out and rival.left_out.is_filtered else points[rival.offer.offer_id]
            ):
                counts = price is not None and (advertised or not is_sold_out(availability))
                paid = self._paid(rival.offer, price) if counts and not advertised else price if counts else None
                line.times.append(at)
                line.amounts.append(None if paid is None else self._rates.convert(paid, currency, of.currency))
            if line.times and rival.left_out and rival.left_out.distrusts_price:
                line.times.append(max(line.times[-1], rival.offer.priced_at))
                line.amounts.append(None)
        return lines

    def own_timelines(self, loaded: Sequence[ItemRivals], *, floor: bool = False) -> defaultdict[int, Timeline]:
        """The own price or the floor, by item. The first that is known is taken to have held before, too."""
        currencies = {of.item.id: of.currency for of in loaded}
        query = select(own_prices).where(own_prices.c.item_id.in_(IN_LIST)).order_by(own_prices.c.at)
        lines: defaultdict[int, Timeline] = defaultdict(lambda: Timeline([], []))
        for row in select_in(self.connection, query, currencies):
            line, currency = lines[row.item_id], currencies[row.item_id]
            if amount := row.map if floor else self._own_total(row.own_price):
                line.times.append(row.at if line.times else -math.inf)
                line.amounts.append(self._rates.convert(amount, row.currency or currency, currency))
        return lines

    def _rival(self, offer: Row[*tuple[Any, ...]], currency: str | None) -> Rival:
        left_out = filtered_out(self.options, offer) or exclusion(offer, self.now)
        if offer.price is None:
            return Rival(offer, None, None, left_out if offer.status else Exclusion.UNCHECKED)
        if (advertised := self._rates.convert(offer.price, offer.currency, currency)) is None:
            return Rival(
                offer,
                None,
                None,
                left_out or (Exclusion.NO_RATE if offer.currency and currency else Exclusion.NO_CURRENCY),
            )
        if left_out or (paid := self._paid(offer, offer.price)) is None:
            return Rival(offer, advertised, None, left_out or Exclusion.NO_DELIVERY)
        return Rival(
            offer,
            advertised,
            advertised if paid == offer.price else self._rates.convert(paid, offer.currency, currency),
            None,
        )

    def _paid(self, offer: Row[*tuple[Any, ...]], price: Decimal) -> Decimal | None:
        return self._delivery.total(offer, price) if self.options.with_delivery else price

    def _own_total(self, price: Decimal | None) -> Decimal | None:
        return price and price + ((self.options.own_delivery.charge(price) or 0) if self.options.with_delivery else 0)


def _usual_currency(offers: Sequence[Row[*tuple[Any, ...]]]) -> str | None:
    counts = Counter(offer.currency for offer in offers if offer.currency)
    return next((currency for currency, count in counts.most_common(1) if 2 * count > counts.total()), None)

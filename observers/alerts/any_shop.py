"""Choosing the offer that an any-shop alert is evaluated against, and ignoring moves that no shop made. Pure.

A member is one of the product's offers.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from pricewire.core import clock
from pricewire.core.alerts import Condition
from pricewire.core.reading import Availability, Status
from pricewire.observers.alerts.decide import AlertState, ShopPrice
from pricewire.observers.alerts.observations import Observation

_WAIT_FOR_LOST_OFFER = clock.DAY


def shown_currency(own_id: int, latest: Mapping[int, Observation]) -> str | None:
    """The currency of the offer that the alert was made on, or else of any member that has a price."""
    priced = [
        observed for observed in (latest.get(own_id), *latest.values()) if observed and observed.news.price is not None
    ]
    return priced[0].news.currency if priced else None


def choose(
    condition: Condition, memory: AlertState, members: Sequence[Observation], currency: str | None, now: float
) -> tuple[AlertState, Observation | None]:
    """The best member that has a recent successful check; None if there is nothing to judge yet.

    When the best member so far has no such check, a worse one does not take its place for a day. Otherwise each
    failure of a shop would look like a rise or a sell-out, and each recovery like a drop or a return.
    """
    current = [observed for observed in members if observed.is_current(now)]
    best = _best(condition, current, currency)
    lost = next(
        (observed for observed in members if observed.news.offer_id == memory.best_id and observed not in current), None
    )
    if lost is None or lost.status is Status.GONE or _best(condition, [*current, lost], currency) is not lost:
        return memory.with_changes(best_lost_at=None), best
    lost_at = lost.failing_since or memory.best_lost_at or now
    armed = not memory.told_in_stock if condition.back_in_stock else condition.below and memory.told is None
    waits = not armed and clock.age(lost_at, now) < _WAIT_FOR_LOST_OFFER
    return memory.with_changes(best_lost_at=lost_at), None if waits else best


def any_relabelled(earlier: Mapping[int, ShopPrice | None], members: Sequence[Observation]) -> bool:
    """Whether a member asks the same amount as before, in another currency."""
    pairs = ((earlier[observed.news.offer_id], observed.shop_price) for observed in members)
    return any(old and new and old.price == new.price and old.currency != new.currency for old, new in pairs)


def without_spurious_change(
    memory: AlertState, best: Observation, earlier: ShopPrice | None, relabelled: bool
) -> AlertState:
    """Take the best price for the remembered one, if only an exchange rate or a settled currency has moved it.

    `earlier` is the best member's price at the last review.
    """
    price, shop_price = best.snapshot.asking_price, best.shop_price
    if best.news.offer_id == memory.best_id:
        unmoved = earlier is not None and shop_price is not None and earlier.price == shop_price.price
    else:
        unmoved = relabelled
    if unmoved and price is not None and memory.price is not None and price != memory.price:
        memory = memory.replacing(memory.price, price)
    return memory.with_changes(best_id=best.news.offer_id)


def _best(condition: Condition, members: Sequence[Observation], currency: str | None) -> Observation | None:
    """The cheapest member that one can buy in this currency; for a stock alert, the cheapest that is in stock."""
    if not condition.back_in_stock:
        buyable = [
            observed
            for observed in members
            if observed.news.currency == currency and observed.snapshot.asking_price is not None
        ]
        return min(buyable, key=_cheapest_first, default=None)
    in_stock = [observed for observed in members if observed.news.availability is Availability.IN_STOCK]
    known = in_stock or [observed for observed in members if observed.news.availability is not None]
    return min(
        known, key=lambda observed: (observed.news.currency != currency, *_cheapest_first(observed)), default=None
    )


def _cheapest_first(observed: Observation) -> tuple[Decimal, bool, int]:
    price = observed.snapshot.asking_price
    return Decimal("Infinity") if price is None else price, observed.failing_since is not None, observed.news.offer_id

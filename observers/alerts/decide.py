"""When an alert fires, waits and re-arms. Pure."""

from dataclasses import dataclass
from decimal import Decimal

from pricewire.core import clock
from pricewire.core.alerts import Condition
from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Amount, Availability

_MAX_WAIT_FOR_A_CHECK = 15 * clock.MINUTE


@dataclass(frozen=True)
class PriceSnapshot:
    """The price and stock of an offer, or of a product's cheapest offer, at one successful check."""

    price: Decimal | None
    currency: str | None
    availability: Availability | None = None
    earlier_low: Decimal | None = None
    """The lowest price in the condition's `lowest_in_days`, before this one."""
    doubtful: bool = False
    """True if that check is old, or later ones have failed. The alert then waits for a new check before it fires."""

    @property
    def asking_price(self) -> Decimal | None:
        """The price, if one can buy at it."""
        sold_out = self.availability is not None and self.availability.sold_out
        return None if sold_out else self.price


class ShopPrice(FrozenModel):
    """A price as its shop gave it."""

    price: Amount
    currency: str | None


class AlertState(FrozenModel):
    """What an alert remembers of one offer or product between events. All its prices are in `currency`."""

    currency: str | None = None
    price: Amount | None = None
    previous_price: Amount | None = None
    start: Amount | None = None
    """The price when subscribing; for a rise, the lowest since the last firing."""
    told: Amount | None = None
    """The price at the last firing; None while the alert is armed."""
    told_in_stock: bool = False
    fired_at: float | None = None
    doubted_since: float | None = None
    # For a product only
    shop_price: ShopPrice | None = None
    """This offer's price, in its shop's currency, at the last evaluation. It is kept for each offer of the product."""
    best_id: int | None = None
    """The product's offer that `price` came from."""
    best_lost_at: float | None = None
    """When that offer was first found to have no recent successful check."""

    @property
    def reference(self) -> Decimal | None:
        return self.start if self.told is None else self.told

    def with_changes(self, **changes: object) -> "AlertState":
        return self.model_copy(update=changes)

    def without(self, struck: Decimal) -> "AlertState":
        """The state with a price that was struck from history replaced by the last true one."""
        true = self.previous_price if self.price == struck else self.price
        return self.replacing(struck, true)

    def replacing(self, old: Decimal, new: Decimal | None) -> "AlertState":
        """As if the price `old` had been `new` all along."""
        replaced = {name: new for name in ("price", "start", "told") if getattr(self, name) == old}
        return self.with_changes(**replaced, previous_price=None) if replaced else self


@dataclass(frozen=True)
class AlertDecision:
    memory: AlertState
    fires: bool = False
    review_at: float | None = None
    """Set if a firing is held back, by a snooze, the cooldown or a doubtful check: when to evaluate the alert again."""


def decide(
    condition: Condition,
    memory: AlertState,
    snapshot: PriceSnapshot,
    now: float,
    cooldown: float,
    snoozed_until: float = 0,
) -> AlertDecision:
    doubted_since, memory = memory.doubted_since, memory.with_changes(doubted_since=None)
    memory, has_news = (_apply_stock if condition.back_in_stock else _apply_price)(condition, memory, snapshot)
    if not has_news:
        return AlertDecision(memory)
    if now < snoozed_until:
        return AlertDecision(memory, review_at=snoozed_until)
    if memory.fired_at is not None and clock.age(memory.fired_at, now) < cooldown:
        return AlertDecision(memory, review_at=memory.fired_at + cooldown)
    if snapshot.doubtful:
        # A check that finds no change makes no event, so poll for its outcome, with back-off.
        since = now if doubted_since is None else doubted_since
        wait = min(max(now - since, 1), _MAX_WAIT_FOR_A_CHECK)
        return AlertDecision(memory.with_changes(doubted_since=since), review_at=now + wait)
    told = {"told_in_stock": True} if condition.back_in_stock else {"told": snapshot.price}
    return AlertDecision(memory.with_changes(fired_at=now, **told), fires=True)


def threshold(condition: Condition, memory: AlertState) -> Decimal | None:
    """The price at which a fall would next fire the alert, where there is one."""
    if condition.below:
        return condition.below if memory.told is None else memory.told
    if memory.reference is None:
        return None
    if condition.drop_by:
        return memory.reference - condition.drop_by if memory.reference >= condition.drop_by else None
    return memory.reference * (100 - condition.drop_percent) / 100 if condition.drop_percent else None


def carried_over(memory: AlertState, old: Condition, new: Condition) -> AlertState | None:
    """What an alert still remembers after its condition has changed; None if it starts afresh."""
    if old.back_in_stock and new.back_in_stock:
        return memory
    # A rise moves `start`. Under the other conditions it is the price when subscribing, which a drop counts from.
    if old.with_delivery != new.with_delivery:
        return None
    if not (new.drop_by or new.drop_percent) or old.rise or new.currency not in (None, memory.currency):
        return None
    armed = memory.with_changes(told=None, fired_at=None)
    limit = threshold(new, armed)
    already_told = memory.told is not None and limit is not None and memory.told <= limit
    return memory if already_told else armed


def _apply_stock(_condition: Condition, memory: AlertState, snapshot: PriceSnapshot) -> tuple[AlertState, bool]:
    if snapshot.availability is Availability.IN_STOCK:
        return memory, not memory.told_in_stock
    return memory if snapshot.availability is None else memory.with_changes(told_in_stock=False), False


def _apply_price(condition: Condition, memory: AlertState, snapshot: PriceSnapshot) -> tuple[AlertState, bool]:
    if snapshot.price is None or condition.currency not in (None, snapshot.currency):
        return memory, False
    if memory.currency is None and memory.price in (None, snapshot.price):
        memory = memory.with_changes(currency=snapshot.currency)
    if (price := snapshot.asking_price) is None:
        return memory, False
    if snapshot.currency != memory.currency:
        # `below` and `drop_by` are amounts in the old currency, so they ignore the new one. Other conditions start
        # afresh.
        if (condition.below or condition.drop_by) and memory.currency is not None:
            return memory, False
        return memory.with_changes(
            currency=snapshot.currency, price=price, previous_price=None, start=price, told=None
        ), False
    if price != memory.price:
        start = price if memory.start is None else memory.start
        memory = memory.with_changes(price=price, previous_price=memory.price, start=start)
    return _test_condition(condition, memory, price, snapshot.earlier_low)


def _test_condition(
    condition: Condition, memory: AlertState, price: Decimal, earlier_low: Decimal | None
) -> tuple[AlertState, bool]:
    assert memory.start is not None
    assert memory.reference is not None
    if condition.any_change:
        return memory, price != memory.reference
    if condition.rise:
        return memory.with_changes(
            start=price, told=None
        ) if price < memory.reference else memory, price > memory.reference
    if condition.drop_by or condition.drop_percent:
        if price >= memory.start:
            return memory.with_changes(told=None), False
        limit = threshold(condition, memory)
        return memory, limit is not None and price <= limit and price < memory.reference
    bar = condition.below or earlier_low
    if bar is not None and price < bar:
        return memory, memory.told is None or price < memory.told
    return memory.with_changes(told=None), False

"""An offer's latest reading, and what a new result does to it. No I/O."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from pricewire.core.messages.leases import Result
from pricewire.core.messages.prices import AVAILABILITY_CHANGED, FIRST_SEEN, PRICE_CHANGED
from pricewire.core.reading import Reading, Status, Via

_JUMP = 3
_MOST_HOLDS = 3
_HIGHEST_PRICE = Decimal("1e15")
_LONGEST_TEXT = 2000
# A replayed reply holds little but the price, so what it leaves out stays as the page last had it.
_DESCRIPTION = ("title", "gtin", "sku", "brand", "mpn", "image", "seller")


class Verdict(Enum):
    STORED = auto()
    HELD = auto()
    """An implausible jump, which needs a second reading."""


@dataclass(slots=True)
class Latest:
    """The fields are the columns of `readings`."""

    offer_id: int
    sequence: int = 0
    status: str = Status.ERROR.value
    checked_at: float = 0.0
    via: str | None = None
    detail: str | None = None
    failing_since: float | None = None
    priced_at: float | None = None
    price: Decimal | None = None
    currency: str | None = None
    availability: str | None = None
    evidence: str | None = None
    title: str | None = None
    gtin: str | None = None
    sku: str | None = None
    brand: str | None = None
    mpn: str | None = None
    image: str | None = None
    list_price: Decimal | None = None
    seller: str | None = None
    delivery_cost: Decimal | None = None
    variants: list[dict[str, Any]] | None = None
    previous_price: Decimal | None = None
    changed_at: float | None = None
    pending: dict[str, Any] | None = None

    @property
    def offering(self) -> tuple[Decimal | None, str | None, str | None]:
        """A change of this is a point in history."""
        return self.price, self.currency, self.availability

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.title, self.gtin, self.brand, self.mpn

    def take(self, result: Result) -> Verdict:
        self.sequence = result.sequence
        reading = _validated(result.reading)
        if reading.price is not None and self._is_jump(reading.price, reading.currency) and not self._confirms(reading):
            holds = (self.pending or {}).get("holds", 0) + 1
            if holds <= _MOST_HOLDS:
                self.pending = {"price": str(reading.price), "via": reading.via, "holds": holds}
                return Verdict.HELD
            self.pending = None
            doubt = f"the price leapt to {reading.price}, and further readings did not bear that out"
            reading = Reading(status=Status.ERROR, detail=doubt, via=reading.via)
        self.checked_at = result.started_at
        self.status, self.detail = reading.status.value, _storable(reading.detail)
        self.via = reading.via.value if reading.via else None
        if reading.status.succeeded:
            self._take_success(reading)
        else:
            self.failing_since = min(self.failing_since or self.checked_at, self.checked_at)
        return Verdict.STORED

    def _is_jump(self, price: Decimal, currency: str | None) -> bool:
        last = self.price or self.previous_price
        comparable = currency is None or self.currency in (None, currency)
        return last is not None and comparable and not _is_near(price, last)

    def _confirms(self, reading: Reading) -> bool:
        if self.pending is None or reading.price is None:
            return False
        both_replayed = self.pending["via"] == Via.REPLAY == reading.via
        return _is_near(reading.price, Decimal(self.pending["price"])) and not both_replayed

    def _take_success(self, reading: Reading) -> None:
        if reading.price != self.price:
            self.previous_price = self.price or self.previous_price
            self.changed_at = None if self.priced_at is None else self.checked_at
        if reading.currency and self.currency not in (None, reading.currency):
            self.previous_price = None
        self.priced_at, self.failing_since, self.pending = self.checked_at, None, None
        self.price, self.evidence = reading.price, _storable(reading.evidence)
        self.currency = _storable(reading.currency) or self.currency
        self.availability = reading.availability.value if reading.availability else None
        self.list_price = reading.list_price
        partial = reading.via is Via.REPLAY or reading.title is None
        for name in _DESCRIPTION:
            if (value := getattr(reading, name)) is not None or not partial:
                setattr(self, name, _storable(value))
        if reading.variants or not partial:
            self.delivery_cost = reading.delivery_cost
            self.variants = [variant.model_dump(mode="json") for variant in reading.variants] or None


def event_type(before: tuple[object, ...] | None, after: tuple[object, ...]) -> str | None:
    """The one event, if any, that a change of `offering` makes."""
    if before is None:
        return FIRST_SEEN
    if before[:2] != after[:2]:
        return PRICE_CHANGED
    return AVAILABILITY_CHANGED if before != after else None


def _is_near(price: Decimal, other: Decimal) -> bool:
    return other <= price * _JUMP and price <= other * _JUMP


def _validated(reading: Reading) -> Reading:
    """Only `ok` has a price, and it is a real one."""
    if reading.status is not Status.OK:
        return reading if reading.price is None else reading.model_copy(update={"price": None})
    if reading.price is not None and 0 < reading.price < _HIGHEST_PRICE:
        return reading
    doubt = f"the page gave {reading.price} as its price"
    return reading.model_copy(update={"status": Status.ERROR, "price": None, "detail": doubt})


def _storable(text: str | None) -> str | None:
    # PostgreSQL stores no NUL.
    return text and text[:_LONGEST_TEXT].replace("\0", "")

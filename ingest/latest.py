"""An offer's latest reading, and what a new result does to it. No I/O."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from pricewire.core.currencies import in_currency, lacks_stated_currency, may_mean
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import CurrencySettled
from pricewire.core.messages.prices import AVAILABILITY_CHANGED, FIRST_SEEN, PRICE_CHANGED
from pricewire.core.reading import Availability, CurrencySource, Reading, Status, Via
from pricewire.storage.tables.ingest import PointChange

_JUMP_FACTOR = 3
_MAX_HOLDS = 3
_HIGHEST_PRICE = Decimal("1e15")
_MAX_TEXT_LENGTH = 2000
# A replay may report little but the price. Where it omits one of these fields, the stored value is kept.
_DESCRIPTION = ("title", "gtin", "sku", "brand", "mpn", "image", "seller", "condition")


class ReadingVerdict(Enum):
    STORED = auto()
    HELD = auto()
    """An implausible jump, which needs a second reading."""


@dataclass(slots=True)
class StoredReading:
    """An offer's row in `readings`: its last check, and what its last successful check found."""

    offer_id: int
    sequence: int = 0
    status: str = Status.ERROR.value
    checked_at: float = 0.0
    via: str | None = None
    detail: str | None = None
    gate: str | None = None
    failing_since: float | None = None
    priced_at: float | None = None
    page_read_at: float | None = None
    price: Decimal | None = None
    currency: str | None = None
    currency_source: str | None = None
    currency_sign: str | None = None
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
    condition: str | None = None
    delivery_cost: Decimal | None = None
    delivery_currency: str | None = None
    variants: list[dict[str, Any]] | None = None
    previous_price: Decimal | None = None
    changed_at: float | None = None
    last_change: dict[str, Any] | None = None
    pending: dict[str, Any] | None = None

    @property
    def price_and_stock(self) -> tuple[Decimal | None, str | None, str | None]:
        """The price, currency and availability. A change of any of them adds a point to the history."""
        return self.price, self.currency, self.availability

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.title, self.gtin, self.brand, self.mpn

    @property
    def terms(self) -> tuple[object, ...]:
        return self.status, self.seller, self.condition, self.delivery_cost

    def with_known_currency(self, reading: Reading) -> Reading:
        """The reading, in the currency that this offer's page stated before, if it now leaves that open."""
        was_stated = self.currency_source == CurrencySource.PAGE or (
            self.currency_source is None and reading.currency_source is CurrencySource.ASSUMED
        )
        is_unchanged = was_stated and lacks_stated_currency(reading) and self._is_shown_alike(reading)
        if self.currency and is_unchanged and may_mean(reading.currency_sign, self.currency):
            return in_currency(reading, self.currency, CurrencySource.PAGE)
        return reading

    def is_settled_by(self, reading: Reading) -> bool:
        """Whether the reading corrects this offer's unknown or assumed currency, as opposed to changing it."""
        if self.priced_at is None or reading.price is None or reading.currency in (None, self.currency):
            return False
        if self.currency is None:
            return may_mean(self.currency_sign, reading.currency or "")
        if self.currency_source is None:
            # The currency's source was not recorded. A shop that really changes currency changes the amount too.
            return reading.price == self.price
        is_possible = may_mean(self.currency_sign, reading.currency or "") and self._is_shown_alike(reading)
        return self.currency_source != CurrencySource.PAGE and is_possible

    def _is_shown_alike(self, reading: Reading) -> bool:
        """False when "$20" has become "CA$27": the shop has then switched currency."""
        return reading.currency_sign == self.currency_sign or self.price in (None, reading.price)

    def relabel(self, currency: str) -> CurrencySettled:
        notice = CurrencySettled(offer_id=self.offer_id, currency=currency, previous_currency=self.currency)
        for variant in self.variants or ():
            if variant.get("currency") == self.currency:
                variant["currency"] = currency
        self.currency = currency
        return notice

    def confirm(self, result: Result) -> bool:
        """Take a bulk source's word that nothing has changed. False if that is not what is stored."""
        reading = result.reading
        self.sequence = result.sequence
        if (
            self.pending
            or self.failing_since
            or (self.price, self.availability) != (reading.price, reading.availability)
        ):
            return False
        self.page_read_at = self.page_read_at or self.priced_at
        self.checked_at = self.priced_at = result.started_at
        self.via = Via.BULK.value
        return True

    def apply(self, result: Result, reading: Reading) -> ReadingVerdict:
        """Update the row from a result. `reading` is the result's reading, with the best-known currency."""
        self.sequence = result.sequence
        reading = _validated(reading)
        if self._is_jump(reading) and not self._confirms(reading):
            holds = (self.pending or {}).get("holds", 0) + 1
            if holds <= _MAX_HOLDS:
                self.pending = {"price": str(reading.price), "via": reading.via, "holds": holds}
                return ReadingVerdict.HELD
            self.pending = None
            doubt = f"the price leapt to {reading.price}, and further readings did not bear that out"
            reading = Reading(status=Status.ERROR, detail=doubt, via=reading.via)
        self.checked_at = result.started_at
        self.status, self.detail = reading.status.value, _storable(reading.detail)
        self.gate = reading.gate.value if reading.gate else None
        self.via = reading.via.value if reading.via else None
        if reading.status.succeeded:
            self._apply_success(reading)
        else:
            self.failing_since = min(self.failing_since or self.checked_at, self.checked_at)
        return ReadingVerdict.STORED

    def _is_jump(self, reading: Reading) -> bool:
        if reading.price is None or reading.price == self.price:
            return False
        # If the product is free at present, compare with its price before that.
        last = self.price or self.previous_price
        if not reading.price:
            # Only a page can call a product free. In a reply, 0 mostly stands for "no price".
            return bool(last) or reading.via is Via.REPLAY
        comparable = reading.currency is None or self.currency in (None, reading.currency)
        return bool(last and comparable and not _is_near(reading.price, last))

    def _confirms(self, reading: Reading) -> bool:
        if self.pending is None or reading.price is None:
            return False
        both_replayed = self.pending["via"] == Via.REPLAY == reading.via
        return _is_near(reading.price, Decimal(self.pending["price"])) and not both_replayed

    def _apply_success(self, reading: Reading) -> None:
        if reading.price != self.price:
            self._note_change(reading.price)
        if reading.currency and self.currency not in (None, reading.currency):
            self.previous_price = None
        self.priced_at, self.page_read_at, self.failing_since, self.pending = self.checked_at, None, None, None
        self.price, self.evidence = reading.price, _storable(reading.evidence)
        self._apply_currency(reading)
        self.availability = reading.availability.value if reading.availability else None
        self.list_price = reading.list_price
        partial = reading.via is Via.REPLAY or reading.title is None
        for name in _DESCRIPTION:
            if (value := getattr(reading, name)) is not None or not partial:
                setattr(self, name, _storable(value))
        if reading.variants or not partial:
            self.delivery_cost, self.delivery_currency = reading.delivery_cost, _storable(reading.delivery_currency)
            self.variants = [variant.model_dump(mode="json") for variant in reading.variants] or None

    def _note_change(self, price: Decimal | None) -> None:
        """A price that goes missing and comes back the same has not changed: its last real change stands."""
        if self.price is None and price == self.previous_price:
            before = self.last_change or {}
            self.previous_price = Decimal(before["price"]) if before.get("price") else None
            self.changed_at, self.last_change = before.get("at"), None
            return
        earlier = None if self.previous_price is None else str(self.previous_price)
        self.last_change = {"price": earlier, "at": self.changed_at} if price is None else None
        self.previous_price = self.previous_price if self.price is None else self.price
        self.changed_at = None if self.priced_at is None else self.checked_at

    def _apply_currency(self, reading: Reading) -> None:
        if reading.price is None:
            self.currency = self.currency or _storable(reading.currency)
        elif reading.currency is None:
            if self.currency is None or not may_mean(reading.currency_sign, self.currency):
                self.currency, self.currency_source, self.currency_sign = None, None, reading.currency_sign
        elif reading.currency_source or reading.currency != self.currency:
            self.currency, self.currency_sign = _storable(reading.currency), reading.currency_sign
            self.currency_source = (reading.currency_source or CurrencySource.PAGE).value


def event_type(before: tuple[object, ...] | None, after: tuple[object, ...]) -> str | None:
    """The type of the event for a change from one `price_and_stock` to another. None if nothing changed."""
    if before is None:
        return FIRST_SEEN
    if before[:2] != after[:2]:
        return PRICE_CHANGED
    return AVAILABILITY_CHANGED if before != after else None


def point_change(before: tuple[Any, ...] | None, after: tuple[Any, ...]) -> str | None:
    """What a change from one `price_and_stock` to another says of the shop's range."""
    if before is None:
        return PointChange.NEW.value
    was_sold_out, is_sold_out = (stock is not None and Availability(stock).sold_out for *_, stock in (before, after))
    if is_sold_out != was_sold_out and (is_sold_out or after[0] is not None):
        return (PointChange.SOLD_OUT if is_sold_out else PointChange.BACK).value
    return PointChange.REPRICED.value if None not in (before[0], after[0]) and before[0] != after[0] else None


def _is_near(price: Decimal, other: Decimal) -> bool:
    return other <= price * _JUMP_FACTOR and price <= other * _JUMP_FACTOR


def _validated(reading: Reading) -> Reading:
    """The reading, with no price unless its status is `ok`. An impossible price makes it an error."""
    if reading.status is not Status.OK:
        return reading if reading.price is None else reading.model_copy(update={"price": None})
    if reading.price is not None and 0 <= reading.price < _HIGHEST_PRICE:
        return reading
    doubt = f"the page gave {reading.price} as its price"
    return reading.model_copy(update={"status": Status.ERROR, "price": None, "detail": doubt})


def _storable(text: str | None) -> str | None:
    # PostgreSQL stores no NUL.
    return text and text[:_MAX_TEXT_LENGTH].replace("\0", "")

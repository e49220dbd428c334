"""Which offers may be called the cheapest. Comparisons, the matrix, events and any-shop alerts all ask here."""

from decimal import Decimal
from enum import StrEnum
from typing import Protocol

from pricewire.core import clock
from pricewire.core.delivery import OfferFilter
from pricewire.core.reading import Availability, Status

MAX_PRICE_AGE = 2 * clock.DAY
"""A tracked offer is checked at least daily, so this leaves room for a late check."""


class Exclusion(StrEnum):
    """Why an offer cannot be the cheapest."""

    GONE = "gone"
    FAILING = "failing"
    OUTDATED = "outdated"
    SOLD_OUT = "sold_out"
    NO_PRICE = "no_price"
    NO_CURRENCY = "no_currency"
    NO_RATE = "no_rate"
    NO_DELIVERY = "no_delivery"
    UNCHECKED = "unchecked"
    CONDITION = "condition"
    SELLER = "seller"

    @property
    def is_filtered(self) -> bool:
        return self in (Exclusion.CONDITION, Exclusion.SELLER)

    @property
    def distrusts_price(self) -> bool:
        """True if the stored price may no longer be the shop's."""
        return self in (Exclusion.GONE, Exclusion.FAILING, Exclusion.OUTDATED)

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Exclusion.GONE: "its page is gone",
    Exclusion.FAILING: "its last check failed",
    Exclusion.OUTDATED: f"its price was not confirmed in the last {MAX_PRICE_AGE / clock.DAY:g} days",
    Exclusion.SOLD_OUT: "it is sold out",
    Exclusion.NO_PRICE: "it has no price",
    Exclusion.NO_CURRENCY: "a currency is unknown",
    Exclusion.NO_RATE: "no exchange rate is loaded for its currency",
    Exclusion.NO_DELIVERY: "its delivery is unknown",
    Exclusion.UNCHECKED: "it has not been checked yet",
    Exclusion.CONDITION: "it is in another condition",
    Exclusion.SELLER: "its seller is not among those compared",
}


class ReadingState(Protocol):
    """The columns of `readings` that decide it."""

    @property
    def status(self) -> str | None: ...
    @property
    def priced_at(self) -> float | None: ...
    @property
    def price(self) -> Decimal | None: ...
    @property
    def availability(self) -> str | None: ...


def exclusion(reading: ReadingState, now: float) -> Exclusion | None:
    """None if the offer may be the cheapest: its last check was a recent success, and found that it can be bought."""
    if reading.status == Status.GONE:
        return Exclusion.GONE
    if reading.status is not None and not Status(reading.status).succeeded:
        return Exclusion.FAILING
    if reading.priced_at is not None and clock.age(reading.priced_at, now) > MAX_PRICE_AGE:
        return Exclusion.OUTDATED
    if is_sold_out(reading.availability):
        return Exclusion.SOLD_OUT
    return Exclusion.NO_PRICE if reading.price is None else None


class SoldOffer(Protocol):
    @property
    def shop(self) -> str: ...
    @property
    def seller(self) -> str | None: ...
    @property
    def condition(self) -> str | None: ...


def filtered_out(wanted: OfferFilter, offer: SoldOffer) -> Exclusion | None:
    if not wanted.allows_condition(offer.condition):
        return Exclusion.CONDITION
    return None if wanted.allows_seller(offer.seller, offer.shop) else Exclusion.SELLER


def is_sold_out(availability: str | None) -> bool:
    return availability is not None and Availability(availability).sold_out

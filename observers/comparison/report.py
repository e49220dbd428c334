"""One product's offers side by side."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import Connection

from pricewire.core.clock import DAY
from pricewire.core.delivery import OfferFilter
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.money import minor_digits, with_minor_digits
from pricewire.core.offers import OfferReading
from pricewire.core.people import Viewer
from pricewire.core.private_urls import impersonal
from pricewire.core.reading import Amount, Availability
from pricewire.observers.comparison.eligibility import Exclusion, exclusion, filtered_out
from pricewire.observers.comparison.price_stats import PricePoint, load_points, lowest_and_usual
from pricewire.observers.comparison.rates import ExchangeRates, load_rates, rounded
from pricewire.observers.comparison.totals import DeliveryCharges
from pricewire.observers.matching import quantity_of
from pricewire.storage.lists import load_readings_for
from pricewire.storage.offers import require_offer
from pricewire.storage.products import product_of

_ALL = OfferFilter()


class ComparedOffer(OfferReading):
    age: float | None = Field(description="Seconds since the price was read.")
    total: Amount | None = Field(description="Its price with delivery; null if that is unknown.")
    comparable_price: Amount | None = Field(description="Its price or total in the comparison's currency, if known.")
    left_out: Exclusion | None = Field(description="Why it cannot be the cheapest; null if it can.")
    left_out_detail: str | None = Field(description="The same, in words for a person.")
    quantity: Amount | None = Field(description="How many of `unit` the title says that it holds.")
    unit: str | None = Field(examples=["kg", "l", "m", "piece"])
    unit_price: Amount | None
    lowest_30d: Amount | None
    usual_30d: Amount | None = Field(description="The median, weighted by how long each price held.")
    lowest_90d: Amount | None
    usual_90d: Amount | None


class ProductComparison(FrozenModel):
    url: str = Field(description="The offer that was asked about.")
    product_id: int
    currency: str | None = Field(description="That offer's currency, in which `spread` and `saving` are given.")
    cheapest: ComparedOffer | None = Field(description="Of the offers that are not `left_out`.")
    spread: Amount | None = Field(description="From the cheapest of those to the dearest.")
    saving: Amount | None = Field(description="How much less than the offer asked about the cheapest costs.")
    offers: list[ComparedOffer]


class _Latest(NamedTuple):
    status: str | None
    priced_at: float | None
    price: Decimal | None
    availability: str | None


def compare_offers(
    connection: Connection, viewer: Viewer, url: str, now: float, max_age: float, wanted: OfferFilter = _ALL
) -> ProductComparison:
    """Compare the product at a canonical URL across its shops."""
    return compare_product(connection, viewer, require_offer(connection, url), now, max_age, url, wanted)


def compare_product(
    connection: Connection,
    viewer: Viewer,
    offer_id: int,
    now: float,
    max_age: float,
    url: str = "",
    wanted: OfferFilter = _ALL,
) -> ProductComparison:
    """The same for an offer's id. `url` is what the viewer asked by."""
    members = product_of(connection, offer_id, viewer.person)
    found = load_readings_for(connection, viewer, members, now - max_age)
    if offer_id not in found:
        raise NotFound("the offer has just moved or been removed; ask again")
    if found[offer_id].url == impersonal(url):  # whoever asks by a URL knows all of it
        found[offer_id] = found[offer_id].model_copy(update={"url": url})
    currency = _currency_of(found[offer_id], list(found.values()))
    rates, points = load_rates(connection), load_points(connection, found, now - 90 * DAY)
    charges = DeliveryCharges(connection, rates)
    totals = {one: None if offer.price is None else charges.total(offer, offer.price) for one, offer in found.items()}
    compared = {
        one: _compared(reading, totals[one], wanted, points[one], rates, currency, now)
        for one, reading in found.items()
    }
    offers = sorted(compared.values(), key=_place)
    prices = [
        (offer.comparable_price, offer) for offer in offers if offer.comparable_price is not None and not offer.left_out
    ]
    lowest, cheapest = min(prices, key=lambda priced: priced[0], default=(None, None))
    own_price = None if _is_distrusted(compared[offer_id]) else compared[offer_id].comparable_price
    return ProductComparison(
        url=found[offer_id].url,
        product_id=min(found),
        currency=currency,
        cheapest=cheapest,
        spread=None if lowest is None else max(price for price, _ in prices) - lowest,
        saving=None if lowest is None or own_price is None else own_price - min(lowest, own_price),
        offers=offers,
    )


def _currency_of(own: OfferReading, offers: Sequence[OfferReading]) -> str | None:
    if own.price is not None or own.currency:
        return own.currency
    used = Counter(offer.currency for offer in offers if offer.price is not None)
    return used.most_common(1)[0][0] if used else None


def _compared(
    offer: OfferReading,
    total: Decimal | None,
    wanted: OfferFilter,
    points: Sequence[PricePoint],
    rates: ExchangeRates,
    currency: str | None,
    now: float,
) -> ComparedOffer:
    price, quantity = offer.price, quantity_of(offer.title)
    priced_at = offer.priced_at.timestamp() if offer.priced_at else None
    # Nothing is known of the time since the last successful check.
    lowest_30d, usual_30d = lowest_and_usual(points, offer.currency, now - 30 * DAY, priced_at or now)
    lowest_90d, usual_90d = lowest_and_usual(points, offer.currency, now - 90 * DAY, priced_at or now)
    paid = total if wanted.with_delivery else price
    comparable_price = None if paid is None else rates.convert(paid, offer.currency, currency)
    left_out = filtered_out(wanted, offer) or exclusion(
        _Latest(offer.status, priced_at, price, offer.availability), now
    )
    if left_out is None and paid is None:
        left_out = Exclusion.NO_DELIVERY
    if left_out is None and comparable_price is None:
        left_out = Exclusion.NO_RATE if offer.currency and currency else Exclusion.NO_CURRENCY
    return ComparedOffer(
        **dict(offer),
        age=None if priced_at is None else round(max(0.0, now - priced_at), 3),
        total=total,
        comparable_price=comparable_price,
        left_out=left_out,
        left_out_detail=left_out.explanation if left_out else None,
        quantity=quantity.amount if quantity else None,
        unit=quantity.unit if quantity else None,
        unit_price=_unit_price(price / quantity.amount, offer.currency)
        if price and quantity and quantity.amount
        else None,
        lowest_30d=lowest_30d,
        usual_30d=usual_30d,
        lowest_90d=lowest_90d,
        usual_90d=usual_90d,
    )


def _unit_price(exact: Decimal, currency: str | None) -> Decimal:
    # A sheet of paper costs a fraction of a cent, so small amounts keep three significant digits.
    return with_minor_digits(rounded(exact, max(minor_digits(currency), 2 - exact.adjusted())), currency)


def _is_distrusted(offer: ComparedOffer) -> bool:
    return offer.left_out is not None and offer.left_out.distrusts_price


def _place(offer: ComparedOffer) -> tuple[int, int, str, Decimal, int]:
    """By stock, with unconfirmed offers last; then comparable prices, each other currency's, and no price."""
    if _is_distrusted(offer):
        stock = 3
    elif offer.availability is Availability.IN_STOCK:
        stock = 0
    else:
        stock = 2 if offer.availability and offer.availability.sold_out else 1
    if offer.comparable_price is not None:
        return stock, 0, "", offer.comparable_price, offer.offer_id
    if offer.price is not None:
        return stock, 1, offer.currency or "~", offer.price, offer.offer_id
    return stock, 2, "", Decimal(0), offer.offer_id

"""Notices: changes other than prices, which the scheduler and ingest announce to the other services."""

from typing import Annotated, Literal

from pydantic import Field

from pricewire.core.messages.base import Message
from pricewire.core.people import ADMIN_ID
from pricewire.core.reading import Amount


class OffersMerged(Message):
    """Two offers turned out to be one: `merged_id` is gone, and what it had belongs to `offer_id`."""

    type: Literal["offers.merged"] = "offers.merged"
    offer_id: int
    merged_id: int


class OffersLinked(Message):
    """Someone says that these are the same product: a shopper's `also` list, or an analyst's own SKU."""

    type: Literal["offers.linked"] = "offers.linked"
    offer_ids: tuple[int, ...]
    by: Literal["event", "own_sku"]
    person: str | None = None
    """For whom that holds. None if an admin said it, for everyone."""


class PersonalProductsChanged(Message):
    """These offers have joined or left products, for one person only."""

    type: Literal["personal_products.changed"] = "personal_products.changed"
    person: str
    offer_ids: tuple[int, ...]


class OfferDeleted(Message):
    type: Literal["offer.deleted"] = "offer.deleted"
    offer_id: int


class OffersTagged(Message):
    """These offers gained or lost tags."""

    type: Literal["offers.tagged"] = "offers.tagged"
    offer_ids: tuple[int, ...]


class OfferDescribed(Message):
    """An offer's title or identifiers are no longer those it was first seen with."""

    type: Literal["offer.described"] = "offer.described"
    offer_id: int


class OfferTermsChanged(Message):
    """An offer's checks have begun or ceased to fail, or its seller, condition or delivery has changed."""

    type: Literal["offer.terms_changed"] = "offer.terms_changed"
    offer_id: int


class CurrencySettled(Message):
    """An offer's unknown or assumed currency is now known. Its amounts are unchanged, so nothing should fire."""

    type: Literal["currency.settled"] = "currency.settled"
    offer_id: int
    currency: str
    previous_currency: str | None = None


class CurrencyStated(Message):
    """A page has stated a currency that no page of its shop and market stated before."""

    type: Literal["currency.stated"] = "currency.stated"
    shop: str


class PointStruck(Message):
    """A person has struck a point from an offer's history: the offer never had this price."""

    type: Literal["point.struck"] = "point.struck"
    offer_id: int
    price: Amount


class ProductsListed(Message):
    """A shop's bulk source lists these canonical URLs, which are no offers."""

    type: Literal["products.listed"] = "products.listed"
    shop: str
    products: tuple[str, ...]
    variants: tuple[str, ...]


class SearchMade(Message):
    type: Literal["searched"] = "searched"
    query: str
    person: str = ADMIN_ID


Notice = Annotated[
    OffersMerged
    | OffersLinked
    | OffersTagged
    | OfferDescribed
    | OfferTermsChanged
    | CurrencySettled
    | CurrencyStated
    | PointStruck
    | PersonalProductsChanged
    | OfferDeleted
    | ProductsListed
    | SearchMade,
    Field(discriminator="type"),
]

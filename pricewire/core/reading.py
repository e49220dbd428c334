"""A reading: what one fetch said about one offer."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, PlainSerializer

# Plain notation, since `str(Decimal("1E+3"))` is no price to other programs.
Amount = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:f}", return_type=str, when_used="json")]


class Status(StrEnum):
    OK = "ok"
    NO_PRICE = "no_price"
    NOT_PRODUCT = "not_product"
    BLOCKED = "blocked"
    GONE = "gone"
    DISALLOWED = "disallowed"
    REFUSED = "refused"
    ERROR = "error"

    @property
    def succeeded(self) -> bool:
        """Whether the check told us about the product, and so makes history."""
        return self in (Status.OK, Status.NO_PRICE)


class Availability(StrEnum):
    IN_STOCK = "in_stock"
    OUT_OF_STOCK = "out_of_stock"
    PREORDER = "preorder"
    BACKORDER = "backorder"
    DISCONTINUED = "discontinued"

    @property
    def sold_out(self) -> bool:
        return self in (Availability.OUT_OF_STOCK, Availability.DISCONTINUED)


class ItemCondition(StrEnum):
    NEW = "new"
    USED = "used"
    REFURBISHED = "refurbished"


class Via(StrEnum):
    HTTP = "http"
    BROWSER = "browser"
    REPLAY = "replay"
    BULK = "bulk"
    EXTENSION = "extension"


class CurrencySource(StrEnum):
    """What a reading's currency rests on."""

    PAGE = "page"
    """The offer's own page, or a reply to that page's requests."""
    RULE = "rule"
    SHOP = "shop"
    """Other pages of the shop."""
    ASSUMED = "assumed"
    """Only the shop's country or language, or what the sign usually means."""


class Gate(StrEnum):
    """What a shop puts in front of its products."""

    AGE = "age"
    COUNTRY = "country"
    CONSENT = "consent"
    PASSWORD = "password"
    WAITING_ROOM = "waiting_room"


class Variant(BaseModel):
    """Another size, colour or version that the same page offers."""

    model_config = ConfigDict(frozen=True)

    name: str | None = None
    url: str | None = None
    sku: str | None = None
    gtin: str | None = None
    price: Amount | None = None
    currency: str | None = None
    availability: Availability | None = None


class Reading(BaseModel):
    model_config = ConfigDict(frozen=True)

    url: str | None = None
    status: Status
    price: Amount | None = None
    currency: str | None = None
    currency_source: CurrencySource | None = None
    currency_sign: str | None = None
    """The sign that the price was shown with, if several currencies share it, as with `$` or `kr`."""
    availability: Availability | None = None
    title: str | None = None
    gtin: str | None = None
    sku: str | None = None
    evidence: str | None = None
    """Where the price was found."""
    detail: str | None = None
    """Why there is no price, in words for a person."""
    gate: Gate | None = None
    """The gate that made the status `blocked`, if one did."""
    brand: str | None = None
    mpn: str | None = None
    image: str | None = None
    list_price: Amount | None = None
    seller: str | None = None
    condition: ItemCondition | None = None
    """As the page's markup declares it."""
    delivery_cost: Amount | None = None
    delivery_currency: str | None = None
    """The currency of `delivery_cost`, where it is not that of the price."""
    variants: tuple[Variant, ...] = ()
    checked_at: AwareDatetime | None = None
    """When the fetch started."""
    via: Via | None = None

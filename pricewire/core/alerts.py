"""Alerts and their notifications, in the shapes that the API takes and gives."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import CanonicalUrl, Currency, FrozenModel
from pricewire.core.reading import Amount, Availability, Status
from pricewire.core.target_lists import split_targets
from pricewire.core.urls import shop_name

Price = Annotated[Amount, Field(gt=0, max_digits=20, decimal_places=6)]
Cooldown = Annotated[float, Field(ge=0, le=366 * clock.DAY, description="Least seconds between two firings.")]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
]
Target = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
]
Targets = Annotated[
    tuple[Target, ...],
    Field(max_length=20, description="E-mail addresses, webhooks (http, https) and Apprise URLs."),
    BeforeValidator(split_targets),
]
CONDITION_KINDS = (
    "below",
    "drop_by",
    "drop_percent",
    "lowest_in_days",
    "back_in_stock",
    "any_change",
    "rise",
    "undercut",
    "floor_broken",
)


class Scope(StrEnum):
    """What an alert covers: one offer, a product at any shop, all offers of a tag or a shop, or a catalogue."""

    OFFER = "offer"
    PRODUCT = "product"
    TAG = "tag"
    SHOP = "shop"
    CATALOGUE = "catalogue"

    @property
    def is_group(self) -> bool:
        return self in (Scope.TAG, Scope.SHOP)


class Condition(FrozenModel):
    """What an alert waits for: exactly one of these, with or without a currency."""

    below: Price | None = Field(None, description="The price is strictly below this.")
    drop_by: Price | None = Field(None, description="Down by this amount since subscribing or the last firing.")
    drop_percent: Annotated[Price, Field(lt=100)] | None = Field(None, description="The same, by this percentage.")
    lowest_in_days: int | None = Field(None, ge=1, le=3660, description="Lower than at any time in so many days.")
    back_in_stock: bool = Field(False, description="In stock after having been sold out or only on order.")
    any_change: bool = False
    rise: bool = False
    undercut: bool = Field(False, description="A rival is cheaper than an item of your catalogue.")
    floor_broken: bool = Field(False, description="An offer is under an item's minimum advertised price.")
    with_delivery: bool = Field(False, description="Go by the total. An offer whose delivery is unknown never fires.")
    currency: Currency | None = Field(None, description="The offer's if null.")

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in CONDITION_KINDS if getattr(self, kind)]

    @property
    def is_for_catalogue(self) -> bool:
        return self.undercut or self.floor_broken

    def require_fitting_delivery(self) -> None:
        if self.with_delivery and (self.is_for_catalogue or self.lowest_in_days or self.back_in_stock):
            raise BadInput("with_delivery is for a price's level or change; a catalogue's alerts follow its options")

    def condition_fields(self) -> dict[str, Any]:
        """The condition alone, as JSON data."""
        return self.model_dump(mode="json", include=CONDITION_FIELDS, exclude_defaults=True)

    def describe(self) -> str:
        unit = (f" {self.currency}" if self.currency else "") + " with delivery" * self.with_delivery
        if self.below:
            return f"below {self.below:f}{unit}"
        if self.drop_by:
            return f"down by {self.drop_by:f}{unit}"
        if self.drop_percent:
            return f"down by {self.drop_percent:f}%"
        if self.lowest_in_days:
            return f"lowest in {self.lowest_in_days} days"
        return self.kinds[0].replace("_", " ")


CONDITION_FIELDS = set(Condition.model_fields)


class NewAlert(Condition):
    """A request to make an alert: what to watch, the condition, and where to send its messages."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"url": "https://…", "below": "90.00"}]})

    url: CanonicalUrl | None = None
    any_shop: bool = Field(False, description="Watch the product at `url` at whichever shop is cheapest.")
    tag: Label | None = Field(None, description="Watch every offer with this tag.")
    shop: Annotated[str, AfterValidator(shop_name)] | None = Field(None, description="Watch every offer of this shop.")
    name: Label | None = None
    notify: Targets = Field((), description="Where its messages go. If nowhere, to your default targets.")
    cooldown: Cooldown = clock.HOUR
    digest: bool = Field(False, description="Gather the firings into one message a day.")

    @model_validator(mode="after")
    def _require_one_of_each(self) -> Self:
        if self.is_for_catalogue and (self.url or self.tag or self.shop):
            raise ValueError("undercut and floor_broken watch your whole catalogue, so give no url, tag or shop")
        if not self.is_for_catalogue and [self.url, self.tag, self.shop].count(None) != 2:
            raise ValueError("give exactly one of url, tag and shop")
        if self.any_shop and self.url is None:
            raise ValueError("any_shop needs a url")
        if len(self.kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(CONDITION_KINDS)}")
        return self

    @property
    def scope(self) -> Scope:
        if self.is_for_catalogue:
            return Scope.CATALOGUE
        if self.url is None:
            return Scope.TAG if self.tag else Scope.SHOP
        return Scope.PRODUCT if self.any_shop else Scope.OFFER


class AlertChange(Condition):
    """A change to an alert. A field that is left out stays as it is, and a new condition replaces the old one."""

    model_config = ConfigDict(extra="forbid")

    name: Label | None = None
    notify: Targets | None = Field(None, description="A target that is to stay may be given as the alert lists it.")
    cooldown: Cooldown | None = None
    digest: bool | None = None
    paused: bool | None = None
    snooze: float | None = Field(
        None, ge=0, le=366 * clock.DAY, description="Seconds for which its firings are held back; 0 ends a snooze."
    )

    @model_validator(mode="after")
    def _allow_one_condition(self) -> Self:
        if len(self.kinds) > 1:
            raise ValueError(f"give at most one of {', '.join(CONDITION_KINDS)}")
        return self


class Alert(Condition):
    id: int
    scope: Scope
    url: str | None
    title: str | None = Field(description="Of the offer at `url`.")
    tag: str | None
    shop: str | None
    name: str | None
    notify: tuple[str, ...] = Field(description="The targets, without their secret parts.")
    switched_off: tuple[str, ...] = Field(description="Those of its targets that have answered 410 Gone.")
    cooldown: float
    digest: bool
    paused: bool
    created_at: AwareDatetime
    fired_at: AwareDatetime | None
    snoozed_until: AwareDatetime | None = None
    problems: tuple[str, ...] = Field((), description="What keeps it from firing or from reaching you, in words.")


class CreatedAlert(Alert):
    secret: str = Field(repr=False, description="Verifies its webhooks. Only making the alert shows it.")
    existed: bool = Field(False, description="You had this very alert already, so no second one was made.")


class TargetStatus(FrozenModel):
    """One of an alert's targets, for its owner."""

    target: str = Field(description="As the alert lists it.")
    address: str = Field(description="All of it but its passwords and tokens.")
    is_default: bool
    problem: str | None


class DefaultTargets(FrozenModel):
    notify: Targets


class SavedDefaultTargets(DefaultTargets):
    secret: str = Field(repr=False, description="Verifies the webhooks of alerts that were made without `notify`.")


class PriceRange(FrozenModel):
    """What the offer or product cost in the days before its present price."""

    days: int
    lowest: Amount
    highest: Amount


class PriceNews(FrozenModel):
    """A price, and the earlier ones that it is compared with, all in one currency."""

    price: Amount | None = None
    previous_price: Amount | None = None
    reference_price: Amount | None = Field(None, description="The price that a drop or change is counted from.")
    currency: str | None = None
    history: PriceRange | None = None

    @property
    def old_price(self) -> Decimal | None:
        """The price worth comparing with, if it differs."""
        olds = (self.reference_price, self.previous_price)
        return next((old for old in olds if old is not None and old != self.price), None)


class OfferNews(PriceNews):
    """What a notification says of one offer."""

    offer_id: int
    url: str
    shop: str
    title: str | None = None
    availability: Availability | None = None
    at: AwareDatetime | None = Field(None, description="When the check that saw this price started.")
    converted: PriceNews | None = Field(
        None, description="The price and the earlier ones in a product alert's currency, if the shop's is another."
    )


class ItemNews(OfferNews):
    """What a catalogue's alert says of an offer. `price` is the shop's own."""

    own_sku: str
    seller: str | None
    compared_price: Amount = Field(description="In the item's currency, with delivery if totals are compared.")
    limit: Amount = Field(description="Your own price, or the minimum advertised price.")
    compared_currency: str | None
    under_percent: float
    since: AwareDatetime


class UnreadableOffer(OfferNews):
    status: Status = Field(description="How the last check ended.")
    failing_since: AwareDatetime


NotificationType = Literal["alert.fired", "alert.digest", "alert.unreadable", "alert.test"]


class Notification(FrozenModel):
    """One message that an alert has produced. It has a `Delivery` for each target."""

    id: int
    alert_id: int
    type: NotificationType
    timestamp: AwareDatetime
    title: str
    text: str
    data: dict[str, Any] = Field(description="As in the webhook's body.")


class Delivery(FrozenModel):
    """The sending of one notification to one target."""

    id: int
    notification_id: int
    type: NotificationType
    created_at: AwareDatetime
    webhook_id: str
    target: str = Field(description="Without its secret parts.")
    status: Literal["pending", "delivered", "failed", "gone", "cancelled"]
    attempts: int
    tried_at: AwareDatetime | None
    next_try_at: AwareDatetime | None
    detail: str | None = Field(description="How the last attempt ended.")


class Alerts(FrozenModel):
    alerts: list[Alert]


class Notifications(FrozenModel):
    notifications: list[Notification]


class TargetStatuses(FrozenModel):
    targets: list[TargetStatus]


class Deliveries(FrozenModel):
    deliveries: list[Delivery]

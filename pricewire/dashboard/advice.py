"""What a check that gave no price means, and what a person can do about it."""

from typing import NamedTuple

from pricewire.core.offers import OfferReading
from pricewire.core.reading import Status


class StatusAdvice(NamedTuple):
    label: str
    meaning: str
    remedy: str
    remedy_without_admin: str | None = None
    """In its place, for someone who cannot correct prices or change settings."""


ADVICE = {
    Status.NO_PRICE: StatusAdvice(
        "No price",
        "The page shows this product without a price.",
        "If you can see one, press “Wrong price?” and pick it. Otherwise it is picked up when the shop shows one.",
        "If you can see one, ask the admin to point it out. Otherwise it is picked up when the shop shows one.",
    ),
    Status.NOT_PRODUCT: StatusAdvice(
        "Not a product",
        "This does not look like the page of one product.",
        "Open the product itself at the shop and paste that address. If this is it, press “Wrong price?”.",
        "Open the product itself at the shop and paste that address. If this is it, tell the admin.",
    ),
    Status.BLOCKED: StatusAdvice(
        "Blocked",
        "The shop turns Pricewire away.",
        "Pricewire does not disguise itself. The extension can send the page from your own browser instead.",
    ),
    Status.GONE: StatusAdvice(
        "Gone",
        "The shop has removed this page.",
        "If the product has moved, paste its new address. If not, remove it from your list.",
    ),
    Status.DISALLOWED: StatusAdvice(
        "Not allowed",
        "The shop’s robots.txt asks crawlers to leave this page alone.",
        "Pricewire obeys that. The extension can send the page from your own browser instead.",
    ),
    Status.REFUSED: StatusAdvice(
        "Private address",
        "This address is not on the public internet, so Pricewire did not contact it.",
        "If the shop is yours, add its network to PRICEWIRE_ALLOW_NETWORKS and restart the server.",
        "Only the admin can allow such an address.",
    ),
    Status.ERROR: StatusAdvice(
        "Failing",
        "The page could not be read.",
        "See whether it opens in your browser, and press “Check now” to try again.",
    ),
}

_NEVER_FOUND = StatusAdvice(
    "Not found",
    "The shop has no product at this address.",
    "Look for a slip in the address. If there is one, remove this offer and paste the right address.",
)


def advice_for(offer: OfferReading) -> StatusAdvice:
    """A page can only have been removed if it was read once."""
    return (
        _NEVER_FOUND
        if offer.status is Status.GONE and offer.priced_at is None
        else ADVICE[offer.status or Status.ERROR]
    )

"""The price event: the public message that observers subscribe to."""

from pydantic import AwareDatetime, Field

from pricewire.core.messages.base import Message
from pricewire.core.reading import Amount, Availability, Via

FIRST_SEEN = "offer.first_seen"
PRICE_CHANGED = "price.changed"
AVAILABILITY_CHANGED = "availability.changed"
READING_EVENTS = (FIRST_SEEN, PRICE_CHANGED, AVAILABILITY_CHANGED)
CHEAPEST_CHANGED = "product.cheapest_changed"


class PriceEvent(Message):
    """Something changed about an offer. Ignore types and fields that you do not know."""

    type: str = Field(examples=[*READING_EVENTS, CHEAPEST_CHANGED])
    offer_id: int
    sequence: int = Field(description="Grows from one event of an offer's readings to the next.")
    url: str
    shop: str
    at: AwareDatetime = Field(description="When the fetch that saw the change started.")
    price: Amount | None
    previous_price: Amount | None = None
    currency: str | None
    previous_currency: str | None = None
    availability: Availability | None
    previous_availability: Availability | None = None
    title: str | None = None
    via: Via | None = None
    product_id: int | None = Field(None, description=f"Set in `{CHEAPEST_CHANGED}`.")
    previous_url: str | None = Field(None, description=f"In `{CHEAPEST_CHANGED}`, the offer that was cheapest before.")

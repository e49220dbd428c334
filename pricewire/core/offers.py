"""An offer's latest reading and its history, in the shapes that the API gives."""

from pydantic import AwareDatetime, Field

from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Amount, Availability, Reading, Status


class OfferReading(Reading):
    """An offer's last check, with the price of its last successful one."""

    url: str
    status: Status | None = Field(description="Null until a check has finished.")  # type: ignore[assignment]
    offer_id: int
    shop: str
    name: str | None = Field(None, description="What you called it.")
    priced_at: AwareDatetime | None = Field(None, description="When the last successful check started.")
    previous_price: Amount | None = None
    changed_at: AwareDatetime | None = Field(None, description="When the price last changed.")
    stale: bool = Field(description="The last check failed, or is older than `max_age`.")


class HistoryPoint(FrozenModel):
    id: int
    at: AwareDatetime
    price: Amount | None
    currency: str | None
    availability: Availability | None

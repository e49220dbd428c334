"""Commands from the other services to the scheduler. Handling one twice does no harm."""

from typing import Annotated, Literal

from pydantic import Field

from pricewire.core.messages.base import FrozenModel, Message
from pricewire.core.messages.crawl import CrawlOrder
from pricewire.core.reading import Amount


class SetAlertDemand(Message):
    """Tells the scheduler how many alerts an offer has, and the highest price at which one would fire."""

    type: Literal["watch"] = "watch"
    offer_id: int
    alerts: int
    threshold: Amount | None = None


class Recheck(Message):
    """Asks for a check of an offer's page that starts after `fresh_after`."""

    type: Literal["recheck"] = "recheck"
    offer_id: int
    fresh_after: float
    urgent: bool = False
    render: bool = False


class RecheckShape(Message):
    """Asks for a `Recheck` of each offer of a URL shape, under any rule, that was checked after `checked_after`."""

    type: Literal["recheck_shape"] = "recheck_shape"
    shop: str
    shape: str
    checked_after: float
    fresh_after: float
    other_than: int | None = None
    after_id: int = 0
    """Each message covers a short range of ids, and sends the one for the next."""


class DiscoverOffers(Message):
    """Makes offers of these canonical URLs, and checks those that have never been checked."""

    type: Literal["discover"] = "discover"
    urls: tuple[str, ...]
    track: bool = False
    people: tuple[str, ...] | None = None
    """For whom they are listed. None if a crawl found them, for everyone."""


class RaiseDemand(Message):
    """Raises each offer's demand, counted in views, to at least the given amount. The keys are canonical URLs."""

    type: Literal["promote"] = "promote"
    demand: dict[str, float]


class PageOrder(FrozenModel):
    url: str
    order: CrawlOrder


class FetchPages(Message):
    """Fetch pages for a crawl, in this order. One that is queued for the crawl already stays as it is."""

    type: Literal["fetch_pages"] = "fetch_pages"
    pages: tuple[PageOrder, ...]


class DropPages(Message):
    """Forget the queued pages of a crawl."""

    type: Literal["drop_pages"] = "drop_pages"
    crawl_id: int


Command = Annotated[
    SetAlertDemand | Recheck | RecheckShape | DiscoverOffers | RaiseDemand | FetchPages | DropPages,
    Field(discriminator="type"),
]

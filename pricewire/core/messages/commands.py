"""What other services ask of the scheduler. Obeying one twice does no harm."""

from typing import Annotated, Literal

from pydantic import Field

from pricewire.core.messages.base import Frozen, Message
from pricewire.core.messages.crawl import CrawlOrder
from pricewire.core.reading import Amount


class Watch(Message):
    """How many alerts stand on an offer now, and the price at which the first would fire."""

    type: Literal["watch"] = "watch"
    offer_id: int
    alerts: int
    threshold: Amount | None = None


class Recheck(Message):
    """Have a check that starts after `fresh_after`."""

    type: Literal["recheck"] = "recheck"
    offer_id: int
    fresh_after: float
    urgent: bool = False
    render: bool = False


class Discover(Message):
    """Know these canonical URLs as offers, and check those that have never been."""

    type: Literal["discover"] = "discover"
    urls: tuple[str, ...]
    track: bool = False


class Promote(Message):
    """Give offers, by canonical URL, at least this much demand, in views."""

    type: Literal["promote"] = "promote"
    demand: dict[str, float]


class PageOrder(Frozen):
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


Command = Annotated[Watch | Recheck | Discover | Promote | FetchPages | DropPages, Field(discriminator="type")]

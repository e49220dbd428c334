"""What a crawl asks of a fetch, and what the fetch finds for it."""

from pricewire.core.messages.base import Frozen


class CrawlOrder(Frozen):
    crawl_id: int
    track: bool = False
    """Track the offer, if the page turns out to be a product's."""
    demand: float = 0.0
    """The first demand of that offer, in views."""


class CrawlFindings(Frozen):
    links: tuple[str, ...] = ()

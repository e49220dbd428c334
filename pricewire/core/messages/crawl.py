"""The crawler's instructions for fetching a page, and what the fetcher reports back."""

from enum import StrEnum

from pricewire.core.messages.base import FrozenModel

NO_CRAWL = 0
"""The `crawl_id` for a page that belongs to no crawl, such as a shop's search results.

Its redirects are followed, and its links are reported with their anchor texts.
"""


class CrawlOptions(FrozenModel):
    """Options for fetching one page of a crawl."""

    sitemap: bool = False
    """The URL is expected to be a sitemap, and anything else there is of no interest."""
    find_sitemaps: bool = False
    """Say where the shop keeps its sitemaps."""
    anchors: bool = False
    digest: bool = False
    content_only: bool = False
    """Leave out the links of the site's header, footer and menus."""
    screenshot: bool = False
    """Only render the page, read its price and take a picture of it."""
    render: bool | None = None
    """Always or never use the browser; by default it is used where it makes a difference."""
    # Word lists, one entry to a line. They are sent with every page, and one string is cheaper than a list.
    block_words: str = ""
    flag_words: str = ""
    keywords: str = ""


class CrawlOrder(FrozenModel):
    """The crawl that a page is fetched for, and how to treat the page."""

    crawl_id: int
    track: bool = False
    """Track the offer, if the page turns out to be a product's."""
    demand: float = 0.0
    """The first demand of that offer, in views."""
    page_id: int | None = None
    wants: CrawlOptions | None = None


class PageOutcome(StrEnum):
    PAGE = "page"
    """HTML that answered 200."""
    FILE = "file"
    SITEMAP = "sitemap"
    REDIRECT = "redirect"
    BLOCKED = "blocked"
    """The page has a word from the crawl's block list."""
    DISALLOWED = "disallowed"
    FAILED = "failed"


class CrawlFindings(FrozenModel):
    """What a fetcher found on a crawled page, apart from its price."""

    outcome: PageOutcome = PageOutcome.PAGE
    http_status: int | None = None
    links: tuple[str, ...] = ()
    """Canonical URLs that may be followed, each once and in the page's order. Of a sitemap, the pages it lists."""
    anchors: tuple[str, ...] = ()
    """The text of each link, if it was asked for."""
    priced: tuple[int, ...] = ()
    """With anchors: the positions of the links that have a price beside them."""
    next_pages: tuple[str, ...] = ()
    """With anchors: the links that lead on through the same list."""
    sitemaps: tuple[str, ...] = ()
    """Those of a sitemap index, or for a page, of its shop's robots.txt."""
    same_as: str | None = None
    """Where a redirect leads, or the page that this one names as canonical."""
    variants: tuple[str, ...] = ()
    """The addresses that the shop has for this product's variants."""
    title: str | None = None
    product: bool = False
    digest: int | None = None
    """Changes when the page's own text or links do, but not with their order."""
    words: tuple[str, ...] = ()
    """The words found of the list that blocked or flagged the page."""
    keywords: tuple[str, ...] = ()
    screenshot: str | None = None
    """A JPEG, in Base64."""

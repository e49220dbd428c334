"""A shop's listing pages as a source: finding them from a product's page, and reading their cards."""

import re

from pricewire.core.messages.bulk import BulkEntry, SourceHint, SourceKind
from pricewire.core.urls import shop_of
from pricewire.extract.cards import read_cards
from pricewire.fetcher.bulk.reply import BulkReply, digest_of_fields
from pricewire.fetcher.crawling.document import CrawledDocument
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.recipes.safety import is_read_only

_TRAIL = ":is([class*=readcrumb], [id*=readcrumb], [aria-label*=readcrumb], [itemtype*=Breadcrumb], .posted_in) a[href]"
_MENU = ":is(nav, header, aside, [role=navigation], [class*=categor]) a[href]"
_LISTING_PATH = re.compile(
    r"/(?:c|all|shop|store|products|list\w*|collections?|[\w-]*(?:categor|katego|[ck]atalog)\w*)\b"
)
_NOT_A_LISTING = re.compile(r"account|log-?in|contact|about|privacy|terms|help|faq|blog|search", re.IGNORECASE)
_MAX_LINKS = 100


def listing_hint(page: Response) -> SourceHint | None:
    """The lists that a product's page links to: its breadcrumbs first, and the home page last."""
    document = _document(page)
    trail, everywhere = _links(document, _TRAIL), _links(document, "a[href]")
    named = [url for url in _links(document, _MENU) if _LISTING_PATH.search(url, 8)]
    parents = [url for url in everywhere if page.url.startswith(url.rstrip("/") + "/")]
    parts = sorted(dict.fromkeys([*reversed(trail), *named, *parents]), key=lambda url: not url.split("/", 3)[3])
    return SourceHint(kind=SourceKind.LISTING, name="Listing pages", parts=tuple(parts[:10])) if parts else None


def read_listing(response: Response) -> BulkReply:
    document = _document(response)
    cards = read_cards(document.html, document.url, lambda href: _own_page(document, href))
    entries = [
        BulkEntry(
            key=card.url,
            prices=() if card.is_hedged or card.availability is None else card.prices,
            currency=card.currency,
            availability=card.availability,
            digest=digest_of_fields(card.figures),
            is_exact=len(card.prices) == 1,
        )
        for card in cards
    ]
    described = document.links(described=True) if cards else {}
    following = [url for url, link in described.items() if link.leads_on and shop_of(url) == shop_of(document.url)]
    next_parts = [url for url in following if not re.search(r"(?:[?&]p(?:age)?=|/page/)1\b", url)]
    products = {card.url for card in cards}
    others = [url for url in _links(document, _MENU if cards else "a[href]") if url not in products and "?" not in url]
    others.sort(key=lambda url: not _LISTING_PATH.search(url, 8))
    return BulkReply(entries, next_parts[:_MAX_LINKS], [url for url in others if url not in following][:_MAX_LINKS])


def _document(page: Response) -> CrawledDocument:
    return CrawledDocument.decode(page.url, page.body, page.content_type, page.headers.getall("X-Robots-Tag", []), "")


def _own_page(document: CrawledDocument, href: str) -> str | None:
    url = document.resolve(href)
    return url if url and url != document.url and shop_of(url) == shop_of(document.url) else None


def _links(document: CrawledDocument, selector: str) -> list[str]:
    """The links to the shop's own pages that are safe to follow, and may be lists."""
    nodes = [] if document.nofollow else document.tree.css(selector)[: 10 * _MAX_LINKS]
    followed = (node for node in nodes if "nofollow" not in (node.attributes.get("rel") or ""))
    urls = dict.fromkeys(filter(None, (_own_page(document, node.attributes["href"] or "") for node in followed)))
    return [
        url
        for url in urls
        if not _NOT_A_LISTING.search(url.split("/", 3)[3]) and is_read_only(Request(url), document.url)
    ]

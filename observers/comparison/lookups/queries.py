"""What to ask a shop's search, and which of its results are worth reading. Pure."""

from urllib.parse import unquote, unquote_plus, urlsplit

from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.crawl import CrawlFindings
from pricewire.core.urls import shop_of
from pricewire.observers.comparison.terms import query_terms, title_terms, words_of
from pricewire.observers.matching import Listing
from pricewire.observers.matching.identifiers import gtin_key

_READ_FOR_A_PRODUCT = 3
_READ_FOR_A_SEARCH = 5
# Most shops want every word of a query, and no two write a long title alike.
_TITLE_LENGTHS = (6, 3)


class LookupQuery(FrozenModel):
    """What to type into a shop's search, and how to recognise a good result."""

    queries: tuple[str, ...]
    """Each is tried only if those before it found nothing."""
    words: str
    """The words that a good result's title or URL should have."""
    least_share: float
    """The share of those words that it must have."""
    most_results: int
    people: tuple[str, ...] = ()
    """For whom the results are listed."""
    found: tuple[str, ...] = ()
    """The results, once they have come."""


def product_query(listing: Listing) -> LookupQuery | None:
    title = (listing.title or "").partition(" | ")[0]
    queries = []
    if gtin := gtin_key(listing.gtin):
        queries.append(_as_printed(gtin))
    if listing.mpn:
        queries.append(f"{listing.brand or ''} {listing.mpn}")
    words = [word for word in title.split() if words_of(word)]
    queries += [" ".join(words[:length]) for length in _TITLE_LENGTHS]
    distinct = tuple(dict.fromkeys(filter(None, map(_plain, queries))))
    wanted = " ".join(words[: 2 * _TITLE_LENGTHS[0]])
    return (
        LookupQuery(queries=distinct, words=wanted, least_share=0.4, most_results=_READ_FOR_A_PRODUCT)
        if distinct
        else None
    )


def search_query(query: str) -> LookupQuery | None:
    if not words_of(query):
        return None
    return LookupQuery(queries=(_plain(query),), words=query, least_share=0.75, most_results=_READ_FOR_A_SEARCH)


def promising_links(lookup: LookupQuery, shop: str, search_url: str, findings: CrawlFindings) -> list[str]:
    """The result links that have most of the wanted words. Ties keep the shop's order."""
    needs, query = query_terms(lookup.words), lookup.queries[0]
    shares, priced = {}, []
    results = list(zip(findings.links, findings.anchors, strict=False))
    if findings.same_as and query not in unquote_plus(urlsplit(findings.same_as).query).lower():
        # Many shops answer a search that has one result by a redirect to that product.
        results.append((findings.same_as, findings.title or ""))
    for place, (link, anchor) in enumerate(results):
        if same_site(shop, shop_of(link)) and not _is_more_results(link, search_url, query):
            said = title_terms(f"{anchor} {unquote(urlsplit(link).path)}")
            shares[link] = sum(not said.isdisjoint(terms) for terms in needs) / (len(needs) or 1)
            priced += [link] if place in findings.priced else []
    best = sorted((link for link in shares if shares[link] >= lookup.least_share), key=lambda link: -shares[link])
    if not best and gtin_key(query) and len(priced) <= lookup.most_results:
        # A short answer to a GTIN is right even if its titles are in another language.
        return priced
    return best[: lookup.most_results]


def same_site(shop: str, other: str) -> bool:
    """Whether `other` is the shop or lies under it, as `search.example.com` does for `www.example.com`."""
    return f".{other}".endswith(f".{shop.removeprefix('www.')}")


def _is_more_results(link: str, search_url: str, query: str) -> bool:
    path, search = urlsplit(link).path, urlsplit(search_url)
    if not search.query:
        return path.startswith(search.path)
    return path == search.path and query in unquote_plus(link).lower()


def _plain(query: str) -> str:
    return " ".join(query.lower().split())[:150]


def _as_printed(gtin: str) -> str:
    """Eight, twelve, thirteen or fourteen digits, as under the bar code."""
    digits = gtin.lstrip("0")
    return digits.zfill(8 if len(digits) <= 8 else 12)

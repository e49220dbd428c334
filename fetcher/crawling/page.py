"""The work on one crawl lease."""

import asyncio
from typing import Any

import mmh3
from ada_url import join_url

from pricewire.core.messages.crawl import NO_CRAWL, CrawlFindings, Outcome, Wants
from pricewire.core.messages.leases import Result
from pricewire.core.reading import Reading, Status
from pricewire.core.word_list import word_list
from pricewire.extract.reader import own_text
from pricewire.fetcher.addresses.canonical import is_variant_of
from pricewire.fetcher.context import Visit
from pricewire.fetcher.crawling import sitemaps
from pricewire.fetcher.crawling.document import MOST_LINKS
from pricewire.fetcher.crawling.links import Resolver, page_url
from pricewire.fetcher.crawling.search import opensearch_template, search_template
from pricewire.fetcher.crawling.views import View, complete
from pricewire.fetcher.failures import FetchFailed, failure_of, require_html
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.pages import read_html
from pricewire.fetcher.strategy import FetchStrategy
from pricewire.fetcher.workers import Job

# Below this size, handing a page to a thread costs more than parsing it.
_LARGE_PAGE = 200_000
_MOST_WORDS_REPORTED = 20
_USUAL = Wants()
_SINGLE_PAGE = Wants(anchors=True)
_NO_PRODUCT = Reading(status=Status.NOT_PRODUCT)


async def crawl_page(visit: Visit, strategy: FetchStrategy) -> Result:
    order = visit.lease.crawl
    assert order is not None
    single = order.crawl_id == NO_CRAWL
    wants = order.wants or (_SINGLE_PAGE if single else _USUAL)
    if wants.sitemap:
        return await _crawl_sitemap(visit)
    # The frontier follows redirects itself, so that they obey its scope and fetch no page a second time.
    response = await (visit.downloader.get(visit.lease.url) if single else _get_unless_moved(visit))
    found: dict[str, Any] = {
        "http_status": response.status,
        "sitemaps": _sitemaps(visit) if wants.find_sitemaps else (),
    }
    if not single and (target := _redirect_target(visit, response)) is not None:
        return _answer(visit, outcome=Outcome.REDIRECT, same_as=Resolver(response.url)(target), **found)
    if failed := failure_of(response.status, response.headers):
        return visit.fail(failed, findings=CrawlFindings(outcome=Outcome.FAILED, **found))
    if not _is_page(response):
        return await _crawl_file(visit, response, found)
    return await _crawl_html(visit, strategy, response, wants, order.crawl_id, found)


async def _crawl_html(
    visit: Visit, strategy: FetchStrategy, response: Response, wants: Wants, crawl_id: int, found: dict[str, Any]
) -> Result:
    url = (response.redirects and page_url(response.url, response.url)) or visit.lease.url
    arguments = (response, url, wants, crawl_id)
    view = await asyncio.to_thread(View.of, *arguments) if len(response.body) > _LARGE_PAGE else View.of(*arguments)
    await complete(view, visit, response, wants, crawl_id)
    found["title"] = view.main.title
    if words := _find(wants.block_words, view):
        return _answer(visit, outcome=Outcome.BLOCKED, words=words, **found)
    found |= _links(view, wants) | {"words": _find(wants.flag_words, view), "keywords": _find(wants.keywords, view)}
    if wants.find_sitemaps or crawl_id == NO_CRAWL:
        visit.search_template = await asyncio.to_thread(search_template, view.sent.html, url)
    if crawl_id == NO_CRAWL:
        return _answer(visit, same_as=url if url != visit.lease.url else None, **found)
    found["same_as"] = view.main.canonical
    try:
        reading = await _read(visit, strategy, response, view, wants)
    except FetchFailed as failed:
        return visit.fail(failed, findings=CrawlFindings(digest=await _digest(view, _NO_PRODUCT, wants), **found))
    if reading.status.succeeded:
        if found["same_as"] and is_variant_of(url, found["same_as"], response, reading):
            found["same_as"] = None
        found["variants"] = () if found["same_as"] else _variant_urls(reading, url)
    findings = CrawlFindings(product=reading.status.succeeded, digest=await _digest(view, reading, wants), **found)
    # A copy makes no offer; its canonical page will.
    return visit.answer(_NO_PRODUCT if findings.same_as else reading, findings=findings)


async def _read(visit: Visit, strategy: FetchStrategy, response: Response, view: View, wants: Wants) -> Reading:
    kind, shown = view.kind, view.rendered or view.sent
    if kind and kind.hides_product and not view.rendered:
        return await strategy.read(visit, response)
    if not shown.may_be_product and not visit.rule.price:
        return _NO_PRODUCT
    if visit.rule.price or visit.rule.availability:
        # A shop's pins are meant for its product pages, and would match a listing's first card as well.
        unpinned = await visit.extract(Job(shown.html, shown.url, None))
        if unpinned.status is Status.NOT_PRODUCT:
            return unpinned
    reading = await read_html(visit, shown.html, shown.url)
    if not reading.status.succeeded:
        return reading
    # Where scripts have yet to run, the price may be a placeholder: the strategy knows which shops can be trusted.
    settled = view.rendered_whole and reading.status == Status.OK
    plain = not (kind or view.sent.scripts or visit.rule.browser or visit.rule.steps)
    return reading if settled or plain else await strategy.read(visit, response)


async def _crawl_sitemap(visit: Visit) -> Result:
    response = await visit.downloader.get(visit.lease.url, limit=sitemaps.MOST_BYTES)
    failed = failure_of(response.status, response.headers)
    if failed and failed.failure:
        raise failed
    # Most sitemap URLs are guesses, so a missing one is no failure.
    listed = None if failed else await _as_sitemap(visit, response, expected=True)
    return listed or _answer(visit, outcome=Outcome.SITEMAP)


async def _as_sitemap(visit: Visit, response: Response, *, expected: bool) -> Result | None:
    sitemap = await asyncio.to_thread(sitemaps.read_sitemap, response.body, response.url, expected=expected)
    if sitemap is None:
        return None
    return _answer(visit, outcome=Outcome.SITEMAP, http_status=200, links=sitemap.pages, sitemaps=sitemap.sitemaps)


async def _crawl_file(visit: Visit, response: Response, found: dict[str, Any]) -> Result:
    if b"OpenSearchDescription" in response.body[:2000]:
        visit.search_template = opensearch_template(response.body, response.url)
    elif listed := await _as_sitemap(visit, response, expected=False):
        return listed
    return _answer(visit, outcome=Outcome.FILE, **found)


async def _get_unless_moved(visit: Visit) -> Response:
    url = visit.lease.url
    response = await visit.downloader.send(Request(url))
    if (location := response.location) is not None and (target := page_url(url, location)):
        # Some shops send a newcomer round to the same page, to hand out a cookie or a session id.
        comes_back = "Set-Cookie" in response.headers and "?" in target and target.split("/")[2] == visit.lease.shop
        if target == url.partition("#")[0] or (comes_back and "%2F" in target):
            response = await visit.downloader.get(join_url(url, location))
            response.redirects = (302, *response.redirects)
    return response


def _redirect_target(visit: Visit, response: Response) -> str | None:
    if response.redirects and page_url(response.url, response.url) != visit.lease.url.partition("#")[0]:
        return response.url
    return response.location


def _is_page(response: Response) -> bool:
    try:
        require_html(response.content_type, response.body)
    except FetchFailed:
        return False
    return response.status == 200


def _sitemaps(visit: Visit) -> list[str]:
    named = visit.downloader.robots.sitemaps if visit.downloader.robots else ()
    return list(filter(None, map(Resolver(visit.lease.url), named or ["/sitemap.xml"])))


def _links(view: View, wants: Wants) -> dict[str, Any]:
    urls = tuple(view.links)[:MOST_LINKS]
    if not wants.anchors:
        return {"links": urls}
    links = [view.links[url] for url in urls]
    return {
        "links": urls,
        "anchors": [link.anchor for link in links],
        "priced": [position for position, link in enumerate(links) if link.priced],
        "next_pages": [url for url in urls if view.links[url].leads_on],
    }


def _find(words: str, view: View) -> list[str]:
    return word_list(words).find((view.rendered or view.sent).text)[:_MOST_WORDS_REPORTED] if words else []


def _variant_urls(reading: Reading, url: str) -> list[str]:
    """Only those that the shop itself acts on. An address with a fragment was made up by the extractor."""
    addresses = (variant.url for variant in reading.variants if variant.url and "#" not in variant.url)
    return list(dict.fromkeys(filter(None, map(Resolver(url), addresses))))


async def _digest(view: View, reading: Reading, wants: Wants) -> int | None:
    """A product's page counts without the other products on it, which shops choose anew for every visitor."""
    if not wants.digest:
        return None
    if reading.status.succeeded:
        text = await asyncio.to_thread(own_text, view.main.html, view.main.url)
        parts = [*text, str(reading.price), str(reading.availability)]
    else:
        parts = [*sorted(view.main.text.split()), *sorted(view.links)]
    return mmh3.hash64("\n".join(parts).encode("utf-8", "replace"))[0]


def _answer(visit: Visit, **found: Any) -> Result:
    return visit.answer(_NO_PRODUCT, findings=CrawlFindings(**found))

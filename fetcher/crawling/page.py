"""The work on one crawl lease."""

import asyncio
from typing import Any

import mmh3
from ada_url import join_url

from pricewire.core.messages.bulk import BulkOrder, SourceKind
from pricewire.core.messages.crawl import NO_CRAWL, CrawlFindings, CrawlOptions, PageOutcome
from pricewire.core.messages.leases import Result
from pricewire.core.reading import Reading, Status
from pricewire.core.word_list import word_list
from pricewire.extract.reader import own_text
from pricewire.fetcher.addresses.canonical import is_variant_of
from pricewire.fetcher.bulk.fetching import look_for_sources, read_reply
from pricewire.fetcher.bulk.platforms import platform_at, platform_hint
from pricewire.fetcher.bulk.reply import BulkReply, UnusableReply
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.crawling import sitemaps
from pricewire.fetcher.crawling.document import MAX_LINKS
from pricewire.fetcher.crawling.links import LinkResolver, page_url
from pricewire.fetcher.crawling.screenshot import photograph_page
from pricewire.fetcher.crawling.search import opensearch_template, search_template
from pricewire.fetcher.crawling.views import PageContent, add_scripted_content
from pricewire.fetcher.failures import FetchFailed, failure_of, require_html
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.pages import read_html
from pricewire.fetcher.strategy import FetchStrategy
from pricewire.fetcher.workers import ExtractionJob

# Below this size, handing a page to a thread costs more than parsing it.
_LARGE_PAGE = 200_000
_MAX_WORDS_REPORTED = 20
_USUAL = CrawlOptions()
_SINGLE_PAGE = CrawlOptions(anchors=True)
_NO_PRODUCT = Reading(status=Status.NOT_PRODUCT)


async def crawl_page(context: FetchContext, strategy: FetchStrategy) -> Result:
    order = context.lease.crawl
    assert order is not None
    single = order.crawl_id == NO_CRAWL
    wants = order.wants or (_SINGLE_PAGE if single else _USUAL)
    if wants.screenshot:
        return await photograph_page(context)
    if wants.sitemap:
        return await _crawl_sitemap(context)
    # The frontier follows redirects itself, so that they obey its scope and fetch no page a second time.
    response = await (context.downloader.get(context.lease.url) if single else _get_unless_moved(context))
    found: dict[str, Any] = {
        "http_status": response.status,
        "sitemaps": _sitemaps(context) if wants.find_sitemaps else (),
    }
    if not single and (target := _redirect_target(context, response)) is not None:
        return _answer(context, outcome=PageOutcome.REDIRECT, same_as=LinkResolver(response.url)(target), **found)
    if failed := failure_of(response.status, response.headers):
        return context.fail(failed, findings=CrawlFindings(outcome=PageOutcome.FAILED, **found))
    if not _is_page(response):
        return await _crawl_file(context, response, found)
    if wants.find_sitemaps and (catalogue := platform_hint(response)):
        found["sitemaps"] = [*catalogue.parts, *found["sitemaps"]]
    return await _crawl_html(context, strategy, response, wants, order.crawl_id, found)


async def _crawl_html(
    context: FetchContext,
    strategy: FetchStrategy,
    response: Response,
    wants: CrawlOptions,
    crawl_id: int,
    found: dict[str, Any],
) -> Result:
    url = (response.redirects and page_url(response.url, response.url)) or context.lease.url
    arguments = (response, url, wants, crawl_id)
    view = (
        await asyncio.to_thread(PageContent.of, *arguments)
        if len(response.body) > _LARGE_PAGE
        else PageContent.of(*arguments)
    )
    await add_scripted_content(view, context, response, wants, crawl_id)
    found["title"] = view.main.title
    if words := _find(wants.block_words, view):
        return _answer(context, outcome=PageOutcome.BLOCKED, words=words, **found)
    found |= _links(view, wants) | {"words": _find(wants.flag_words, view), "keywords": _find(wants.keywords, view)}
    if wants.find_sitemaps or crawl_id == NO_CRAWL:
        context.search_template = await asyncio.to_thread(search_template, view.sent.html, url)
    if crawl_id == NO_CRAWL:
        return _answer(context, same_as=url if url != context.lease.url else None, **found)
    found["same_as"] = view.main.canonical
    try:
        reading = await _read(context, strategy, response, view, wants)
    except FetchFailed as failed:
        return context.fail(failed, findings=CrawlFindings(digest=await _digest(view, _NO_PRODUCT, wants), **found))
    if reading.status.succeeded:
        if found["same_as"] and is_variant_of(url, found["same_as"], response, reading):
            found["same_as"] = None
        found["variants"] = () if found["same_as"] else _variant_urls(reading, url)
    findings = CrawlFindings(product=reading.status.succeeded, digest=await _digest(view, reading, wants), **found)
    # A copy makes no offer; its canonical page will.
    return context.to_result(_NO_PRODUCT if findings.same_as else reading, findings=findings)


async def _read(
    context: FetchContext, strategy: FetchStrategy, response: Response, view: PageContent, wants: CrawlOptions
) -> Reading:
    kind, shown = view.kind, view.rendered or view.sent
    if kind and kind.hides_product and not view.rendered:
        return await strategy.read(context, response)
    if not shown.may_be_product and not context.rule.price:
        return _NO_PRODUCT
    if context.rule.price or context.rule.availability:
        # A shop's pins are meant for its product pages, and would match a listing's first card as well.
        unpinned = await context.extract(ExtractionJob(shown.html, shown.url, None))
        if unpinned.status is Status.NOT_PRODUCT:
            return unpinned
    reading = await read_html(context, shown.html, shown.url)
    if not reading.status.succeeded:
        return reading
    # Where scripts have yet to run, the price may be a placeholder: the strategy knows which shops can be trusted.
    settled = view.rendered_whole and reading.status == Status.OK
    plain = not (kind or view.sent.scripts or context.rule.browser or context.rule.steps)
    if not (settled or plain):
        return await strategy.read(context, response)
    await look_for_sources(context, response)
    return reading


async def _crawl_sitemap(context: FetchContext) -> Result:
    response = await context.downloader.get(context.lease.url, limit=sitemaps.MAX_BYTES)
    failed = failure_of(response.status, response.headers)
    if failed and failed.failure:
        raise failed
    if not failed and platform_at(context.lease.url):
        return await _as_catalogue(context, response)
    # Most sitemap URLs are guesses, so a missing one is no failure.
    listed = None if failed else await _as_sitemap(context, response, expected=True)
    return listed or _answer(context, outcome=PageOutcome.SITEMAP)


async def _as_catalogue(context: FetchContext, response: Response) -> Result:
    """A part of a platform's catalogue serves as a sitemap."""
    order = BulkOrder(source="", kind=SourceKind.PLATFORM, part=context.lease.url)
    try:
        reply = await asyncio.to_thread(read_reply, order, response, context.started_at)
    except UnusableReply:
        reply = BulkReply()
    products, variants = (
        [entry.key for entry in reply.entries if entry.role == role] for role in ("product", "variant")
    )
    parts = [*reply.next_parts, *reply.other_parts]
    found = {"links": products, "variants": variants[:MAX_LINKS], "sitemaps": parts, "next_pages": parts}
    return _answer(context, outcome=PageOutcome.SITEMAP, http_status=200, **found)


async def _as_sitemap(context: FetchContext, response: Response, *, expected: bool) -> Result | None:
    sitemap = await asyncio.to_thread(sitemaps.read_sitemap, response.body, response.url, expected=expected)
    if sitemap is None:
        return None
    return _answer(
        context, outcome=PageOutcome.SITEMAP, http_status=200, links=sitemap.pages, sitemaps=sitemap.sitemaps
    )


async def _crawl_file(context: FetchContext, response: Response, found: dict[str, Any]) -> Result:
    if b"OpenSearchDescription" in response.body[:2000]:
        context.search_template = opensearch_template(response.body, response.url)
    elif listed := await _as_sitemap(context, response, expected=False):
        return listed
    return _answer(context, outcome=PageOutcome.FILE, **found)


async def _get_unless_moved(context: FetchContext) -> Response:
    url = context.lease.url
    response = await context.downloader.send(Request(url))
    if (location := response.location) is not None and (target := page_url(url, location)):
        # Some shops send a newcomer round to the same page, to hand out a cookie or a session id.
        comes_back = "Set-Cookie" in response.headers and "?" in target and target.split("/")[2] == context.lease.shop
        if target == url.partition("#")[0] or (comes_back and "%2F" in target):
            response = await context.downloader.get(join_url(url, location))
            response.redirects = (302, *response.redirects)
    return response


def _redirect_target(context: FetchContext, response: Response) -> str | None:
    if response.redirects and page_url(response.url, response.url) != context.lease.url.partition("#")[0]:
        return response.url
    return response.location


def _is_page(response: Response) -> bool:
    try:
        require_html(response.content_type, response.body)
    except FetchFailed:
        return False
    return response.status == 200


def _sitemaps(context: FetchContext) -> list[str]:
    named = context.downloader.robots.sitemaps if context.downloader.robots else ()
    return list(filter(None, map(LinkResolver(context.lease.url), named or ["/sitemap.xml"])))


def _links(view: PageContent, wants: CrawlOptions) -> dict[str, Any]:
    urls = tuple(view.links)[:MAX_LINKS]
    if not wants.anchors:
        return {"links": urls}
    links = [view.links[url] for url in urls]
    return {
        "links": urls,
        "anchors": [link.anchor for link in links],
        "priced": [position for position, link in enumerate(links) if link.priced],
        "next_pages": [url for url in urls if view.links[url].leads_on],
    }


def _find(words: str, view: PageContent) -> list[str]:
    return word_list(words).find((view.rendered or view.sent).text)[:_MAX_WORDS_REPORTED] if words else []


def _variant_urls(reading: Reading, url: str) -> list[str]:
    """Only those that the shop itself acts on. An address with a fragment was made up by the extractor."""
    addresses = (variant.url for variant in reading.variants if variant.url and "#" not in variant.url)
    return list(dict.fromkeys(filter(None, map(LinkResolver(url), addresses))))


async def _digest(view: PageContent, reading: Reading, wants: CrawlOptions) -> int | None:
    """A product's page counts without the other products on it, which shops choose anew for every visitor."""
    if not wants.digest:
        return None
    if reading.status.succeeded:
        text = await asyncio.to_thread(own_text, view.main.html, view.main.url)
        parts = [*text, str(reading.price), str(reading.availability)]
    else:
        parts = [*sorted(view.main.text.split()), *sorted(view.links)]
    return mmh3.hash64("\n".join(parts).encode("utf-8", "replace"))[0]


def _answer(context: FetchContext, **found: Any) -> Result:
    return context.to_result(_NO_PRODUCT, findings=CrawlFindings(**found))

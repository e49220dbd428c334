"""All that a crawled page shows, with a browser if its kind needs one."""

import asyncio
from dataclasses import dataclass

from pricewire.core.messages.crawl import NO_CRAWL, CrawlOptions
from pricewire.core.urls import shop_of
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.crawling.document import CrawledDocument, LinkInfo
from pricewire.fetcher.crawling.page_types import PageType, page_type_of
from pricewire.fetcher.crawling.rendering import render
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.pages import read_html


@dataclass
class PageContent:
    sent: CrawledDocument
    links: dict[str, LinkInfo]
    kind: PageType | None
    """None if the page has no scripts."""
    rendered: CrawledDocument | None = None
    rendered_whole: bool = False

    @classmethod
    def of(cls, response: Response, url: str, wants: CrawlOptions, crawl_id: int) -> "PageContent":
        headers = response.headers
        robots, link = headers.getall("X-Robots-Tag", []), ", ".join(headers.getall("LinkInfo", []))
        sent = CrawledDocument.decode(url, response.body, response.content_type, robots, link)
        return cls(sent, _links(sent, wants), page_type_of(sent, crawl_id))

    @property
    def mostly_scripted(self) -> bool:
        if self.rendered is None:
            return False
        gains_heading = self.rendered.tree.css_first("h1") and not self.sent.tree.css_first("h1")
        return bool(gains_heading) or len(self.rendered.text) > 2 * len(self.sent.text)

    @property
    def main(self) -> CrawledDocument:
        """The one to take text and title from. It does not depend on whether the page happened to be a sample."""
        return self.rendered if self.rendered and self.mostly_scripted else self.sent


async def add_scripted_content(
    view: PageContent, context: FetchContext, response: Response, wants: CrawlOptions, crawl_id: int
) -> None:
    """Add the links and text that scripts produce, by a render if this type of page needs one."""
    kind = view.kind
    if kind is None or wants.render is False or not context.browser.available:
        return
    if crawl_id == NO_CRAWL:
        if not any(link.priced for link in view.links.values()):
            await _add_rendering(view, context, response, wants, explore=False)
        return
    kind.pages += 1
    if kind.wants_sample() and not wants.render:
        async with kind.sampling:
            if kind.wants_sample():
                added = await _add_rendering(view, context, response, wants)
                kind.learn(added, mostly_scripted=view.mostly_scripted or 2 * len(added) > len(view.links))
                if view.rendered and not kind.needs_browser and await _is_product(context, view.rendered):
                    kind.hides_product |= not await _is_product(context, view.sent)
                return
    if kind.needs_browser or wants.render:
        await _add_rendering(view, context, response, wants)
    elif not view.sent.nofollow:
        view.links = view.links | kind.common_links


async def _add_rendering(
    view: PageContent, context: FetchContext, response: Response, wants: CrawlOptions, *, explore: bool = True
) -> dict[str, LinkInfo]:
    """Return the links within the shop that only the browser found."""
    try:
        rendered = await render(context, response, view.sent, explore=explore)
    except FetchFailed:
        if not view.links or (view.kind and view.kind.needs_browser and not context.lease.attempt):
            raise
        return {}  # The page as it was sent is better than none.
    view.rendered, view.rendered_whole = rendered.first, rendered.whole
    found = {url: LinkInfo(leads_on=True) for href in rendered.destinations if (url := view.sent.resolve(href))}
    for document in filter(None, (rendered.first, *rendered.later)):
        found |= await asyncio.to_thread(_links, document, wants)
    if view.sent.nofollow:
        return {}
    added = {url: link for url, link in found.items() if url not in view.links and shop_of(url) == context.lease.shop}
    view.links = view.links | found
    return added


async def _is_product(context: FetchContext, document: CrawledDocument) -> bool:
    return document.may_be_product and (await read_html(context, document.html, document.url)).status.succeeded


def _links(document: CrawledDocument, wants: CrawlOptions) -> dict[str, LinkInfo]:
    return document.links(described=wants.anchors, content_only=wants.content_only)

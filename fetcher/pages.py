"""Reading a lease's page as the shop sent it, or as a browser shows it."""

import asyncio
import re
from contextlib import suppress

import orjson

from pricewire.core.reading import Reading, Status
from pricewire.core.urls import shop_of
from pricewire.extract import explain_page
from pricewire.extract.fields.currencies import settle_by_replies
from pricewire.fetcher.addresses.redirects import require_not_home
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.bulk.reply import UnusableReply, json_of
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.recipes.inputs import RenderRecording
from pricewire.fetcher.workers import ExtractionJob

_NEEDS_BROWSER = re.compile(
    rb"""<(?:script(?![^>]*type=["']?application/(?:ld\+)?json)|iframe|frame\s|link[^>]*stylesheet)"""
    rb"|\son(?:load|error|pageshow)\s?=|@import|[{;]\s*(?:display\s*:\s*none|visibility\s*:|content\s*:)",
    re.IGNORECASE,
)


class StaticPage:
    """A lease's page before any script has run. It is fetched once at most, however many tiers want it."""

    def __init__(self, context: FetchContext, response: Response | None) -> None:
        self.response = response
        self._context = context

    async def fetch(self) -> Response:
        """The answer, whatever its status."""
        if self.response is None:
            self.response = await self._context.downloader.get(self._context.lease.url)
        return self.response

    async def has_etag(self, etag: str) -> bool:
        """Asks for the page unless it still has this ETag."""
        if self.response is None:
            response = await self._context.downloader.get(self._context.lease.url, headers={"If-None-Match": etag})
            self.response = None if response.status == 304 else response
        return self.response is None

    async def document(self) -> Response:
        response = await self.fetch()
        response.require_page()
        if response.redirects:
            require_not_home(self._context.lease.url, response.url)
        return response

    async def is_plain(self) -> bool:
        """Whether a browser could show nothing else: the page has no script, frame, or style that hides."""
        document = await self.document()
        is_markup = b"\0" not in document.body[:200]  # UTF-16 would hide its tags from the pattern.
        return document.is_json or (is_markup and not _NEEDS_BROWSER.search(document.body))

    async def reading(self) -> Reading:
        document = await self.document()
        return await read_html(self._context, document.body, document.url, document.content_type)


async def read_html(context: FetchContext, html: bytes | str, url: str, content_type: str | None = None) -> Reading:
    rule = context.lease.rule
    if not context.lease.explain:
        return await context.extract(ExtractionJob(html, url, rule, content_type))
    explanation = await asyncio.to_thread(explain_page, html, url, content_type=content_type, rule=rule)
    context.explanation = explanation.model_dump(mode="json")
    return explanation.reading


async def render_page(context: FetchContext, document: Response | None) -> RenderRecording:
    async with context.render(document, layout=False) as tab:
        reading = await read_tab(context, tab)
        recording = RenderRecording(
            context.lease.url, context.started_at, context.now(), reading, tab.document, tab.snapshot, tab.exchanges
        )
    context.keep_assets(recording.exchanges, reading)
    return recording


async def read_tab(context: FetchContext, tab: Tab) -> Reading:
    """What a settled page shows. If that is no price, it is scrolled through and read again."""
    reading = await _read_snapshot(context, tab)
    if reading.status not in (Status.OK, Status.BLOCKED):
        before = tab.snapshot.html
        await tab.settle(scroll=True)
        if tab.snapshot.html != before:
            reading = await _read_snapshot(context, tab)
    return reading


async def _read_snapshot(context: FetchContext, tab: Tab) -> Reading:
    html, url = tab.snapshot.html, tab.document.url
    if any(pin and pin.json_path for pin in (context.rule.price, context.rule.availability)):
        # The replies go where a rule's JSON path looks.
        texts = (orjson.dumps(reply).decode().replace("<", r"\u003c") for reply in _json_replies(tab.exchanges))
        html += "".join(f'<script type="application/json">{text}</script>' for text in texts)
    own = [exchange for exchange in tab.exchanges if exchange.is_data and shop_of(exchange.request.url) == shop_of(url)]
    return settle_by_replies(await read_html(context, html, url), _json_replies(own))


def _json_replies(exchanges: list[Exchange]) -> list[object]:
    """The answers that are JSON, or JSON within a call or behind a guard."""
    replies = []
    for exchange in exchanges:
        if exchange.response and exchange.kind != "Stylesheet":
            with suppress(UnusableReply):
                replies.append(json_of(exchange.response.text.encode("utf-8", "replace")))
    return replies

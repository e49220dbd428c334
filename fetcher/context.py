"""The state of one fetch, from its lease to its result."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pricewire.core.clock import to_datetime
from pricewire.core.control import Control
from pricewire.core.messages.bulk import BulkReport, FoundSource
from pricewire.core.messages.crawl import CrawlFindings
from pricewire.core.messages.leases import Lease, Result
from pricewire.core.messages.recipes import RecipeUpdate
from pricewire.core.reading import Reading, Via
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.fetcher.browser.assets import Asset, AssetCache, is_asset
from pricewire.fetcher.browser.network import Exchange, LocalAnswer, PageLoad
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.cache import FetchCacheEntry
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import HttpClient, Request, Response
from pricewire.fetcher.http.downloader import Downloader
from pricewire.fetcher.workers import ExtractionJob, ExtractionPool

_NO_RULE = Rule()


@dataclass(frozen=True)
class FetcherResources:
    """What all of a fetcher's fetches share."""

    settings: Settings
    control: Control
    http: HttpClient
    browser: BrowserPool
    workers: ExtractionPool
    assets: AssetCache


class FetchContext:
    """Gives one lease its downloader, browser and extraction, and collects what its result will report."""

    def __init__(self, lease: Lease, resources: FetcherResources, received: float) -> None:
        self.lease = lease
        self.rule = lease.rule or _NO_RULE
        self.settings = resources.settings
        self.browser = resources.browser
        self._workers = resources.workers
        self._assets = resources.assets
        self._received = received
        self.started_at = self.now()
        self.via = Via.HTTP
        """The tier that was tried last."""
        self.downloader = Downloader(lease, resources.control, resources.http, self.settings.page_size_limit)
        self.rendered: tuple[str, str] | None = None
        """The HTML and URL of a render that was learned from."""
        # Found on the way, for the fields of `Result` that have these names
        self.cache_entry: FetchCacheEntry | None = None
        self.recipe_update: RecipeUpdate | None = None
        self.moved_to: str | None = None
        self.canonical: str | None = None
        self.explanation: dict[str, Any] | None = None
        self.search_template: str | None = None
        self.sources: list[FoundSource] | None = None
        self.bulk: BulkReport | None = None

    async def extract(self, job: ExtractionJob) -> Reading:
        return await self._workers.extract(job, urgent=self.lease.urgent)

    @asynccontextmanager
    async def render(self, document: Response | None = None, *, layout: bool = True) -> AsyncIterator[Tab]:
        """The lease's page in a browser, settled, after its rule's steps. Needs `browser.available`.

        The browser is handed a `document` that has been fetched already, and so does not ask the shop for it again.
        Without `layout` the page is laid out only if its scripts need that, which will do for reading but not clicking.
        """

        def from_cache(request: Request) -> Response | None:
            asset = self.cached_asset(request.url) if request.method == "GET" else None
            return asset.response if asset else None

        self.via = Via.BROWSER
        async with self.browser.tab(self.lease.url, self.rule, urgent=self.lease.urgent) as tab:
            await tab.open(
                PageLoad(self.lease.url, document, from_cache, self.downloader.admit_navigation, self.lease.identity),
                layout=layout,
            )
            yield tab

    @asynccontextmanager
    async def render_offline(self, document: Response, answer: LocalAnswer, ahead: int) -> AsyncIterator[Tab]:
        """As `render`, but `answer` stands in for the network, and the page's clock is `ahead` by so many seconds."""
        # Urgent, so that a fetch that has been rendered finishes its experiments before other fetches start.
        async with self.browser.tab(self.lease.url, self.rule, urgent=True, offline=True) as tab:
            await tab.open(PageLoad(self.lease.url, document, answer, None), layout=False, ahead=ahead)
            yield tab

    def cached_asset(self, url: str) -> Asset | None:
        return self._assets.get(self._scope, url, self.now())

    def keep_asset(self, response: Response) -> None:
        self._assets.keep(self._scope, response, self.now())

    def keep_assets(self, exchanges: list[Exchange], reading: Reading | None) -> None:
        for exchange in exchanges:
            if exchange.response and is_asset(exchange, reading):
                self.keep_asset(exchange.response)
            else:
                self._assets.forget(self._scope, exchange.request.url)

    @cached_property
    def _scope(self) -> str:
        """The asset cache's key for this lease. A rule may change what the shop sends, and `shops forget` changes the
        epoch.
        """
        epoch = self.lease.recipe.epoch if self.lease.recipe else 0
        rule = self.rule
        return repr((self.lease.shop, epoch, rule.locale, rule.headers, rule.cookies, rule.proxy))

    @asynccontextmanager
    async def queued_for_browser(self) -> AsyncIterator[None]:
        """Wait until a browser page is about to be free, so that the document fetched for it is not old by then."""
        # While a paced permit is unused, the shop's other requests are held up. So such a lease must not wait here.
        if (permit := self.downloader.unused_permit) is None or permit.paced:
            yield
            return
        async with self.browser.queued(urgent=self.lease.urgent):
            self.started_at = self.now()
            yield

    def now(self) -> float:
        """The time by the scheduler's clock."""
        return self.lease.lent_at + time.monotonic() - self._received

    def to_result(
        self, reading: Reading, findings: CrawlFindings | None = None, failed: FetchFailed | None = None
    ) -> Result:
        """The lease's result: the reading with its URL, time and tier, and all that was found on the way."""
        stamp = {"url": self.lease.url, "checked_at": to_datetime(self.started_at), "via": reading.via or self.via}
        return self.lease.answer(
            reading.model_copy(update=stamp),
            findings=findings,
            failure=failed.failure if failed else None,
            retry_after=failed.retry_after if failed else None,
            latency=self.downloader.latency,
            cache_entry=self.cache_entry.serialized() if self.cache_entry else None,
            recipe_update=self.recipe_update,
            moved_to=self.moved_to,
            canonical=self.canonical,
            explanation=self.explanation,
            search_template=self.search_template,
            sources=self.sources,
            bulk=self.bulk,
        )

    def fail(self, failed: FetchFailed, findings: CrawlFindings | None = None) -> Result:
        return self.to_result(Reading(status=failed.status, detail=failed.detail), findings, failed)

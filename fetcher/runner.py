"""Turns a lease into its result, in this process."""

import asyncio

import structlog

from pricewire.core.control import Control, LeaseLost
from pricewire.core.errors import Unavailable
from pricewire.core.messages.leases import Lease, LeasePurpose, Result
from pricewire.core.reading import Status
from pricewire.core.settings import Settings
from pricewire.fetcher.browser.assets import AssetCache
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.bulk.fetching import fetch_bulk
from pricewire.fetcher.context import FetchContext, FetcherResources
from pricewire.fetcher.crawling.page import crawl_page
from pricewire.fetcher.crawling.search import search_template
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import HttpClient
from pricewire.fetcher.strategy import FetchStrategy
from pricewire.fetcher.workers import ExtractionPool
from pricewire.net.guard import AddressGuard

log = structlog.get_logger()


class LeaseRunner:
    def __init__(self, settings: Settings, control: Control, browser: BrowserPool) -> None:
        http, assets = HttpClient(settings, AddressGuard(settings.allow_networks)), AssetCache(settings.audit_interval)
        self._resources = FetcherResources(settings, control, http, browser, ExtractionPool(), assets)
        self._strategy = FetchStrategy()

    async def fetch(self, lease: Lease, received: float) -> Result:
        """`received` is when the lease came, on the monotonic clock. Raises `LeaseLost` or `Unavailable`."""
        context = FetchContext(lease, self._resources, received)
        try:
            result = await self._fetch(context)
        except FetchFailed as failed:
            result = context.fail(failed)
        except (LeaseLost, Unavailable):
            raise
        except Exception as error:
            log.exception("fetch failed unexpectedly", url=lease.url, trace=lease.trace)
            result = context.fail(FetchFailed(Status.ERROR, f"the fetch failed unexpectedly: {type(error).__name__}"))
        await context.downloader.wait_until_reported()
        return result

    async def close(self) -> None:
        await self._resources.http.close()
        await self._resources.workers.close()
        await self._resources.browser.close()

    async def _fetch(self, context: FetchContext) -> Result:
        if context.lease.purpose is LeasePurpose.CRAWL:
            return await crawl_page(context, self._strategy)
        if context.lease.purpose is LeasePurpose.BULK:
            return await fetch_bulk(context, self._resources.control)
        reading = await self._strategy.read(context)
        if context.rendered:
            context.search_template = await asyncio.to_thread(search_template, *context.rendered)
        return context.to_result(reading)

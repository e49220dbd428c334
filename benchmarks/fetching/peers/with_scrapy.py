"""Scrapy, alone or with scrapy-playwright, written as their manuals show."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import scrapy
from playwright.async_api import Request as BrowserRequest
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy_playwright.page import PageMethod

from benchmarks.fetching.peers.job import BROWSER_ARGUMENTS, PRICE_SELECTOR, Job, report


class PriceSpider(scrapy.Spider):
    name = "prices"
    job: Job

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for url in self.job.urls():
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(scrapy.signals.scheduler_empty)
            yield scrapy.Request(url, meta=self._meta(), errback=self._report_failure)

    def parse(self, response: Response) -> Iterator[dict[str, str | None]]:
        price = response.css(f"{PRICE_SELECTOR}::text").get()
        report(response.url, price)
        yield {"url": response.url, "price": price}

    def _report_failure(self, failure: Any) -> None:
        report(failure.request.url, None)

    def _meta(self) -> dict[str, Any]:
        if self.job.browser is None:
            return {}
        return {"playwright": True, "playwright_page_methods": [PageMethod("wait_for_selector", PRICE_SELECTOR)]}


def is_needless(request: BrowserRequest) -> bool:
    return request.resource_type in ("image", "font", "media", "stylesheet")


def settings(job: Job) -> dict[str, Any]:
    plain = {
        "CONCURRENT_REQUESTS": job.concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": job.concurrency,
        "DOWNLOAD_DELAY": 0,
        "LOG_LEVEL": "WARNING",
        # The cookie middleware would download the public suffix list, and these two would open ports.
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
    if job.browser is None:
        return plain
    return plain | {
        "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": job.browser, "args": BROWSER_ARGUMENTS},
        "PLAYWRIGHT_ABORT_REQUEST": is_needless if job.block_resources else None,
    }


if __name__ == "__main__":
    job = Job.from_command_line()
    process = AsyncCrawlerProcess(settings(job))
    process.crawl(PriceSpider, job=job)
    process.start(install_signal_handlers=False)

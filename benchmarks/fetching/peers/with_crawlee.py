"""Crawlee's PlaywrightCrawler, written as its manual shows.

Its fingerprint data comes in a package, and it asks for no public suffix list while the host is an IP address.
"""

import asyncio
from itertools import islice

from crawlee import ConcurrencySettings
from crawlee.crawlers import (
    BasicCrawlingContext,
    PlaywrightCrawler,
    PlaywrightCrawlingContext,
    PlaywrightPreNavCrawlingContext,
)

from benchmarks.fetching.peers.job import BROWSER_ARGUMENTS, PRICE_SELECTOR, Job, report

# Crawlee queues this many before it starts; any more it would queue while it is being timed.
REQUESTS = 1000


async def crawl(job: Job) -> None:
    crawler = PlaywrightCrawler(
        # The sandbox is off as it is in scrapy-playwright; it cannot run as root.
        browser_launch_options={"executable_path": job.browser, "args": BROWSER_ARGUMENTS, "chromium_sandbox": False},
        # Left to scale by itself it would start from one page, and take longer than a run to get here.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=job.concurrency, desired_concurrency=job.concurrency, max_concurrency=job.concurrency
        ),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def read_price(context: PlaywrightCrawlingContext) -> None:
        price = await context.page.locator(PRICE_SELECTOR).text_content()
        await context.push_data({"url": context.request.url, "price": price})
        report(context.request.url, price)

    @crawler.failed_request_handler
    async def report_failure(context: BasicCrawlingContext, _error: Exception) -> None:
        report(context.request.url, None)

    if job.block_resources:

        @crawler.pre_navigation_hook
        async def block_resources(context: PlaywrightPreNavCrawlingContext) -> None:
            await context.block_requests()

    await crawler.run(list(islice(job.urls(), REQUESTS)))


if __name__ == "__main__":
    asyncio.run(crawl(Job.from_command_line()))

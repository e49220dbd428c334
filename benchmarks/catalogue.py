"""A recheck of a whole shop at the default pace, through each kind of bulk source, beside Scrapy at that pace.

The first visits are made with pacing off, and are not timed. Then the clock is put an hour ahead, so that audits are
due, 2% of the prices change, and all offers are refreshed. A wrong price voids the run.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import (
    BenchmarkError,
    Scorecard,
    Server,
    describe_machine,
    print_table,
    progress,
    running,
    serving,
)
from benchmarks.harness.fake_clock import FakeClock
from pricewire.core.settings import Settings
from tests.fetcher.bulk.shops import CatalogueShop, ShopifyLike, TakingIds, WithListings, WooLike

FULL_SIZE = 5000
SHOPS: dict[str, tuple[type[CatalogueShop], float]] = {
    "shopify": (ShopifyLike, 60),
    "woocommerce": (WooLike, 120),
    "ajax": (TakingIds, 180),
    "listings": (WithListings, 180),
}
_PACE = Settings.model_fields["shop_delay"].default
_SCRAPY = """
import json, sys, scrapy
from scrapy.crawler import AsyncCrawlerProcess

class Prices(scrapy.Spider):
    name, start_urls = "prices", json.loads(sys.argv[1])

    def parse(self, response):
        yield {"price": response.css(".price::text").get()}

unwanted = "RANDOMIZE_DOWNLOAD_DELAY", "COOKIES_ENABLED", "TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"
off = dict.fromkeys(unwanted, False)
process = AsyncCrawlerProcess(off | {"DOWNLOAD_DELAY": float(sys.argv[2]), "CONCURRENT_REQUESTS_PER_DOMAIN": 2})
process.crawl(Prices)
process.start()
"""
_PEER_PAGES = 21


class Round(NamedTuple):
    seconds: float
    requests: int
    peer_seconds: float


def refresh_all(server: Server, shop: CatalogueShop) -> None:
    urls = shop.urls()
    for start in range(0, len(urls), 1000):
        server.call("POST", "/v1/offers/refresh", {"urls": urls[start : start + 1000]})
    wait_until_idle(server)


def wait_until_idle(server: Server) -> None:
    due = "SELECT count(*) FROM offer_plans WHERE asked_at IS NOT NULL OR checked_at IS NULL"
    unstored = "SELECT count(*) FROM offer_plans LEFT JOIN readings USING (offer_id, sequence) WHERE via IS NULL"
    server.child.wait_until(lambda: server.query(due) == [(0,)] == server.query(unstored), "finish a round", 4 * 3600)


def run_round(shop: CatalogueShop, clock: FakeClock) -> tuple[float, int]:
    with serving(variables=clock.variables) as server:
        server.call("PATCH", f"/v1/shops/{shop.name}", {"delay": 0, "concurrency": 8})
        urls = shop.urls()
        for start in range(0, len(urls), 1000):
            server.call("PATCH", "/v1/offers", [{"url": url, "tracked": True} for url in urls[start : start + 1000]])
        wait_until_idle(server)
        refresh_all(server, shop)
        server.call("PATCH", f"/v1/shops/{shop.name}", {"delay": None, "concurrency": None})
        clock.set(3600)
        time.sleep(2 * _PACE)
        for number in random.Random(1).sample(sorted(shop.items), len(urls) // 50):
            shop.change(number, in_stock=shop.items[number].in_stock)
        shop.requests.clear()
        began = time.monotonic()
        refresh_all(server, shop)
        seconds = time.monotonic() - began
        stored = dict(server.query("SELECT url, price FROM offers JOIN readings ON offer_id = id"))
    if wrong := [n for n, item in shop.items.items() if Decimal(stored[shop.url(n)]) != Decimal(item.price)]:
        raise BenchmarkError(f"{len(wrong)} prices are wrong, such as that of {shop.url(wrong[0])}")
    return seconds, len(shop.requests)


def peer_seconds_per_price(shop: CatalogueShop) -> float:
    """Scrapy is timed over a few pages, since its pace does not vary. It is spared an Ajax page's second request."""
    shop.requests.clear()
    with running("Scrapy", [sys.executable, "-c", _SCRAPY, json.dumps(shop.urls()[:_PEER_PAGES]), str(_PACE)]) as child:
        child.wait_until(lambda: shop.requests, "start")
        began = time.monotonic()
        child.wait_until(lambda: len(shop.requests) >= _PEER_PAGES, "read its pages")
        return (time.monotonic() - began) / (_PEER_PAGES - 1)


async def measure(kind: type[CatalogueShop], offers: int) -> Round:
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as folder:
        async with kind(offers).open() as shop:
            seconds, requests = await asyncio.to_thread(run_round, shop, FakeClock(Path(folder, "clock")))
            return Round(seconds, requests, offers * await asyncio.to_thread(peer_seconds_per_price, shop))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.catalogue", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHOPS, default=list(SHOPS))
    parser.add_argument("--offers", type=int, default=FULL_SIZE, help="the Ajax shop's first visits take 0.4 s each")
    options = parser.parse_args()
    print(describe_machine())
    scorecard, rows = Scorecard("Targets"), []
    for name in options.only:
        progress(f"Running {name}")
        kind, target = SHOPS[name]
        done = asyncio.run(measure(kind, options.offers))
        per_request = options.offers / done.requests
        rows.append(
            (name, f"{done.seconds:.1f}", str(done.requests), f"{per_request:.1f}", f"{done.peer_seconds:,.0f}")
        )
        progress("  " + "  ".join(rows[-1]))
        if options.offers == FULL_SIZE:
            scorecard.at_most(f"{name}: a round", done.seconds, target, "s")
            if kind is ShopifyLike:
                scorecard.at_least(f"{name}: prices for each request", per_request, 40)
    header = ("", "seconds", "requests", "prices a request", "Scrapy's seconds")
    print_table(f"A recheck of {options.offers:,} offers, 2% of them changed", header, rows)
    scorecard.print()


if __name__ == "__main__":
    main()

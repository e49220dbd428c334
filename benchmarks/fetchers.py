"""Whether fetchers add up: one beside four, on a shop whose latency is the limit.

A real cluster, each role a process. Every page takes the same time to answer and each fetcher works on a fixed number
at once, so only the scheduler's lending and the bus can keep four from being four times one.
"""

import argparse
import asyncio
import itertools
import json
import math
import statistics
import tempfile
import time
from contextlib import ExitStack

from aiohttp import web

from benchmarks.harness import BenchmarkError, Scorecard, Server, describe_machine, progress
from benchmarks.harness.cluster import cluster_settings, playing

TARGET = 3.5
_WARM_UP = 3.0
_PAGE = """<!doctype html><title>Kettle {number}</title><h1>Kettle {number}</h1>
<script type="application/ld+json">{product}</script><p class="price">{price} €</p><button>Add to cart</button>"""


def price_of(number: int) -> str:
    return f"{20 + number % 70}.90"


def shop(latency: float) -> web.Application:
    async def page(request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        await asyncio.sleep(latency)
        offer = {"@type": "Offer", "price": price_of(number), "priceCurrency": "EUR"}
        product = json.dumps({"@type": "Product", "name": f"Kettle {number}", "offers": offer})
        body = _PAGE.format(number=number, price=price_of(number), product=product)
        return web.Response(text=body, content_type="text/html")

    app = web.Application()
    app.router.add_get("/p/{number}", page)
    return app


def stored_rate(scheduler: Server, seconds: float) -> float:
    at_first = scheduler.status()["priced"]
    scheduler.child.wait_until(lambda: scheduler.status()["priced"] > at_first, "store a price")
    time.sleep(_WARM_UP)
    # Prices are stored in waves, so a line is fitted through many samples rather than through two.
    samples, began = [], time.monotonic()
    while time.monotonic() < began + seconds:
        status = scheduler.status()
        samples.append((time.monotonic() - began, status["priced"]))
        time.sleep(0.37)
    if not status["queued"] or status["fetches"] > status["priced"] + status["leased"]:
        raise BenchmarkError(f"the queue ran dry, or checks failed: {status}")
    return statistics.linear_regression(*zip(*samples, strict=True)).slope


def run_cluster(address: str, options: argparse.Namespace) -> None:
    ideal = options.capacity / options.latency
    with ExitStack() as stack:
        settings = stack.enter_context(cluster_settings()) | {
            "home": stack.enter_context(tempfile.TemporaryDirectory(prefix="pricewire-bench-")),
            "api_key": "benchmark",
            "allow_networks": "127.0.0.0/8",
            "shop_delay": 0,
            "shop_concurrency": 8 * options.capacity,
            "fetcher_capacity": options.capacity,
            "browser_pages": 0,
        }
        scheduler = stack.enter_context(playing("scheduler", settings))
        stack.enter_context(playing("ingest", settings))
        fetchers: list[Server] = []
        numbers, rates = itertools.count(), {}
        for count in (1, 4):
            progress(f"{count} fetching")
            while len(fetchers) < count:
                fetchers.append(stack.enter_context(playing("fetcher", settings | {"server": scheduler.url})))
            for _ in range(math.ceil(2 * count * ideal * (options.seconds + _WARM_UP) / 500)):
                events = [{"type": "browse", "url": f"{address}/p/{next(numbers)}"} for _ in range(500)]
                scheduler.call("POST", "/v1/events", events)
            rates[count] = stored_rate(scheduler, options.seconds)
        for number in range(0, 50, 7):
            reading = scheduler.call("GET", f"/v1/price?url={address}/p/{number}&wait=60")
            if reading["price"] != price_of(number):
                raise BenchmarkError(f"a wrong price was stored: {reading}")
    card = Scorecard(f"Pages that take {options.latency:g} s, {options.capacity} at once in each fetcher")
    card.note("the most that one fetcher could do", ideal, "prices/s")
    card.note("one fetcher", rates[1], "prices/s")
    card.note("four fetchers", rates[4], "prices/s")
    card.at_least("four beside one", rates[4] / rates[1], TARGET, "x")
    card.print()


async def run(options: argparse.Namespace) -> None:
    runner = web.AppRunner(shop(options.latency), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        await asyncio.to_thread(run_cluster, f"http://127.0.0.1:{runner.addresses[0][1]}", options)
    finally:
        await runner.cleanup()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fetchers", description=__doc__)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds that a page takes (default: 0.5)")
    parser.add_argument("--capacity", type=int, default=10, help="pages at once in each fetcher (default: 10)")
    parser.add_argument("--seconds", type=float, default=15, help="of each measurement (default: 15)")
    options = parser.parse_args()
    print(describe_machine())
    asyncio.run(run(options))


if __name__ == "__main__":
    main()

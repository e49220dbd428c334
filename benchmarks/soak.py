"""Half an hour of mixed work against the demo's shops, watching the server's memory, open files and event loop.

Shoppers view and search, prices move, alerts fire, and one shop is pinned to the browser. Every price is checked.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from random import Random

import aiohttp
import psutil
from aiohttp import web

from benchmarks.harness import BenchmarkError, Meter, Scorecard, Server, print_table, serving, watchdog
from benchmarks.harness.processes import process_tree
from pricewire.demo.shops import Shop, open_shops

_PRODUCTS_PER_SHOP = 200
_MAX_GROWTH = 1.1
_MAX_STALL = 0.05


def open_files(pid: int) -> int:
    count = 0
    for process in process_tree(pid):
        with suppress(psutil.Error):
            count += process.num_fds()
    return count


async def browse(api: aiohttp.ClientSession, shop: Shop, rate: float, until: float, done: Counter[str]) -> None:
    chance = Random(shop.name)
    while (began := time.monotonic()) < until:
        slug = chance.choice(shop.slugs)
        if chance.random() < 0.2:
            shop.set_price(slug, (shop.products[slug].usual_price * chance.randint(80, 120) / 100).quantize(Decimal(1)))
        async with api.get("/v1/price", params={"url": shop.url(slug), "max_age": 0, "wait": 60}) as answer:
            reading = await answer.json()
        if reading["stale"]:
            done["stale answers"] += 1
        elif Decimal(reading["price"]) != shop.price(slug):
            raise BenchmarkError(f"{shop.url(slug)} costs {shop.price(slug)}, and was read as {reading}")
        done["views"] += 1
        if chance.random() < 0.1:
            for path, query in (("search", {"q": shop.products[slug].title}), ("compare", {"url": shop.url(slug)})):
                async with api.get(f"/v1/{path}", params=query) as answer:
                    await answer.read()
        await asyncio.sleep(began + 1 / rate - time.monotonic())


async def work(server: Server, seconds: float, done: Counter[str]) -> list[int]:
    """Returns the count of open files over time."""

    async def receive(request: web.BaseRequest) -> web.Response:
        done["webhooks"] += bool(await request.read())
        return web.Response()

    receiver = web.ServerRunner(web.Server(receive, access_log=None))
    await receiver.setup()
    await web.TCPSite(receiver, "127.0.0.1", 0).start()
    target = f"http://127.0.0.1:{receiver.addresses[0][1]}/"
    async with (
        open_shops() as shops,
        aiohttp.ClientSession(server.url, headers=server.headers, raise_for_status=True) as api,
    ):
        for shop in shops:
            for number in range(_PRODUCTS_PER_SHOP):
                shop.add_product(
                    f"item-{number}", f"Tessaly TS-{number:04} Stool", Decimal(40 + number) + Decimal("0.95")
                )
            server.call(
                "POST", "/v1/alerts", {"shop": shop.origin, "any_change": True, "cooldown": 0, "notify": [target]}
            )
        server.call("PATCH", f"/v1/shops/{shops.app.origin.removeprefix('http://')}", {"rule": {"browser": True}})
        until, files = time.monotonic() + seconds, []
        rates = ((shops.static, 10), (shops.ajax, 10), (shops.app, 0.5))
        shoppers = asyncio.gather(*(browse(api, shop, rate, until, done) for shop, rate in rates))
        while not shoppers.done():
            files.append(await asyncio.to_thread(open_files, server.pid))
            await asyncio.wait([shoppers], timeout=2)
        await shoppers
    await receiver.cleanup()
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    done: Counter[str] = Counter({"views": 0, "stale answers": 0, "webhooks": 0})
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "stalls")
        with serving(shop_delay=0, prelude=watchdog.prelude(report)) as server, Meter(server.pid) as meter:
            report.touch()
            files = asyncio.run(work(server, minutes * 60, done))
            stalls = sorted(watchdog.stalls(report), reverse=True)
    rows = [(one.place, f"{1000 * one.seconds:.0f}", f"{1000 * one.cpu_seconds:.0f}") for one in stalls[:15]]
    print_table("The longest stalls of the event loop", ("in", "ms", "CPU ms"), rows)
    card = Scorecard(f"Soak: {minutes:g} minutes; the server with its browser, the last third against the second")
    for name, count in done.items():
        card.note(name, count)
    for name, samples, unit in (("memory", meter.memory_mb, "MB"), ("open files", files, "")):
        third = len(samples) // 3
        middle, last = statistics.median(samples[third:-third]), statistics.median(samples[-third:])
        card.note(f"{name}, second third", middle, unit)
        card.at_most(f"{name}, last third", last, middle * _MAX_GROWTH, unit)
    card.at_most("stalls over 50 ms", sum(stall.seconds > _MAX_STALL for stall in stalls), 0)
    card.note("those in which the loop worked for so long", sum(stall.cpu_seconds > _MAX_STALL for stall in stalls))
    card.print()


if __name__ == "__main__":
    main()

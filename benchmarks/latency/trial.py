"""One run of views, each timed to its fresh price and to its webhook.

Views come at random moments that are fixed beforehand, and each is timed from its moment, so a stall delays every
view that falls in it. Each finds a price that has dropped below an alert. Revisits to other offers are the load.
"""

import asyncio
import math
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, cycle, islice
from typing import Any, Self

import aiohttp
from aiohttp import web

from benchmarks.fetching.ours import REVISIT_GAP, Stored, Visitor, browse_events
from benchmarks.fetching.shop.catalog import FIRST_SALE_PRODUCT
from benchmarks.harness import BenchmarkError, free_port, progress

VIEWS_A_SECOND = 50
LOAD_INTERVAL = 0.02
LEAD_IN = 1.0
MAX_WAIT = 20
QUIET_VIEWS = 100
QUIET_SECONDS = 0.05


@dataclass
class Latencies:
    """Milliseconds over the shop's own time; infinite for what never came."""

    load: float = 0
    queued: int = 0
    views: list[float] = field(default_factory=list)
    webhooks: list[float] = field(default_factory=list)
    """From the view."""
    changes: list[float] = field(default_factory=list)
    """To the webhook, from the start of the fetch that saw the change."""
    via: Counter[str] = field(default_factory=Counter)


@dataclass
class AlertedOffers:
    visitor: Visitor
    urls: list[str]
    port: int
    """Of the one receiver of all their alerts."""

    @classmethod
    def set_up(cls, visitor: Visitor, count: int) -> Self:
        urls = [visitor.shop.url(FIRST_SALE_PRODUCT + visitor.offset + index) for index in range(count)]
        began, port = time.time(), free_port()
        if visitor.visit("offers to alert on", urls).failures:
            raise BenchmarkError("Pricewire could not read some of the offers that were to be viewed")
        prices = {reading.url: reading.price for reading in visitor.stored_since(began)}
        for url in urls:
            alert = {"url": url, "below": prices[url], "cooldown": 0, "notify": [f"http://127.0.0.1:{port}/"]}
            visitor.server.call("POST", "/v1/alerts", alert)
        return cls(visitor, urls, port)

    def measure(self, name: str, load: float) -> Latencies:
        """`load` is the checks a second that are asked for, with the views. With 0, views come one after another."""
        urls = self.urls if load else self.urls[:QUIET_VIEWS]
        progress(f"  {name}: {len(urls)} views among {load:.0f} checks a second")
        with self.visitor.profiling(name):
            return asyncio.run(_Trial(self.visitor, load).run(urls, self.port))


class _Trial:
    def __init__(self, visitor: Visitor, load: float) -> None:
        self._visitor = visitor
        self._latencies = Latencies()
        self._views_a_second = min(VIEWS_A_SECOND, load / 2)
        self._revisits_a_second = load - self._views_a_second
        self._viewed: dict[str, tuple[float, float]] = {}
        """The moment of each answered view, and of its fetch."""
        self._webhooks: dict[str, tuple[float, Any]] = {}

    async def run(self, urls: list[str], port: int) -> Latencies:
        server = self._visitor.server
        receiver = web.ServerRunner(web.Server(self._receive_webhook))
        await receiver.setup()
        await web.TCPSite(receiver, "127.0.0.1", port).start()
        self._visitor.shop.start_sale()
        began = time.time()
        unlimited = aiohttp.TCPConnector(limit=0)
        try:
            async with aiohttp.ClientSession(server.url, headers=server.headers, connector=unlimited) as self._session:
                await (self._send_under_load(urls, began) if self._revisits_a_second else self._send_in_turn(urls))
            deadline = time.time() + MAX_WAIT
            while self._viewed.keys() - self._webhooks.keys() and time.time() < deadline:
                await asyncio.sleep(0.1)
        except* (aiohttp.ClientError, BenchmarkError) as errors:
            raise server.child.failure(f"failed under load ({errors.exceptions[0]})") from None
        finally:
            await receiver.cleanup()
        self._latencies.webhooks, self._latencies.changes = map(
            list, zip(*map(self._webhook_latencies, urls), strict=True)
        )
        for reading in self._visitor.stored_since(began):
            self._visitor.check(reading, time.time())
        return self._latencies

    async def _send_in_turn(self, urls: list[str]) -> None:
        for url in urls:
            await self._view(url, time.time())
            await asyncio.sleep(QUIET_SECONDS)

    async def _send_under_load(self, urls: list[str], began: float) -> None:
        gaps = random.Random(0)
        moments = list(accumulate((gaps.expovariate(self._views_a_second) for _ in urls), initial=began + LEAD_IN))
        self._age_prices(began, moments[-1])
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_load(tasks, began, moments[-1]))
            tasks.create_task(self._observe_load(moments[0], moments[-1]))
            for url, moment in zip(urls, moments, strict=False):
                await _sleep_until(moment)
                tasks.create_task(self._view(url, moment))

    def _age_prices(self, began: float, until: float) -> None:
        """Have as many of the revisits find a new price as did when the peak was measured."""
        lap = len(self._visitor.known) / self._revisits_a_second
        for laps in range(1, int((until - began) / lap) + 1):
            self._visitor.shop.skip_ahead(began + laps * lap, max(REVISIT_GAP - lap, 0))

    async def _send_load(self, tasks: asyncio.TaskGroup, began: float, until: float) -> None:
        in_turn, sent = cycle(self._visitor.known), 0
        while (now := time.time()) < until:
            if urls := list(islice(in_turn, min(int((now - began) * self._revisits_a_second) - sent, 1000))):
                tasks.create_task(self._call("POST", "/v1/events", json=browse_events(urls)))
                sent += len(urls)
            await asyncio.sleep(LOAD_INTERVAL)

    async def _observe_load(self, since: float, until: float) -> None:
        await _sleep_until(since)
        before = await self._call("GET", "/v1/status")
        await _sleep_until(until)
        after = await self._call("GET", "/v1/status")
        self._latencies.load = (after["fetches"] - before["fetches"]) / (until - since)
        self._latencies.queued = min(before["queued"], after["queued"])

    async def _view(self, url: str, moment: float) -> None:
        answer = await self._call("GET", "/v1/price", params={"url": url, "max_age": 0, "wait": MAX_WAIT})
        answered = time.time()
        if answer.get("stale", True) or answer["status"] != "ok":
            self._latencies.views.append(math.inf)
            return
        # Checked from the view's moment and not from the time that the server gives, so that an old price is wrong.
        self._visitor.check(Stored(url, moment, "ok", answer["price"], answer["currency"], answer["via"]), answered)
        self._latencies.via[answer["via"]] += 1
        self._viewed[url] = moment, datetime.fromisoformat(answer["checked_at"]).timestamp()
        self._latencies.views.append(self._over_shop_time(answered - moment))

    async def _call(self, method: str, path: str, **request: Any) -> Any:
        async with self._session.request(method, path, raise_for_status=True, **request) as response:
            return await response.json(content_type=None)

    async def _receive_webhook(self, request: web.BaseRequest) -> web.Response:
        alert = (await request.json())["data"]
        self._webhooks.setdefault(alert["url"], (time.time(), alert))
        return web.Response(status=204)

    def _webhook_latencies(self, url: str) -> list[float]:
        if url not in self._webhooks or url not in self._viewed:
            return [math.inf, math.inf]
        arrived, alert = self._webhooks[url]
        self._visitor.check(Stored(url, arrived, "ok", alert["price"], alert["currency"], "webhook"), arrived)
        return [self._over_shop_time(arrived - since) for since in self._viewed[url]]

    def _over_shop_time(self, seconds: float) -> float:
        return 1000 * (seconds - self._visitor.shop.own_seconds)


async def _sleep_until(moment: float) -> None:
    await asyncio.sleep(moment - time.time())

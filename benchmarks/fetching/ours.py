"""Times Pricewire from `POST /v1/events` to the stored reading.

Work comes in rounds that visit each product once, so that every reading can be checked before the next replaces it.
The clock stops between rounds, but each round's intake and its last stragglers count.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from decimal import Decimal
from itertools import count, islice
from typing import NamedTuple

import psutil

from benchmarks.fetching.plan import Plan
from benchmarks.fetching.result import Result
from benchmarks.fetching.shop import Shop
from benchmarks.fetching.shop.catalog import CHANGE_INTERVAL, FIRST_PRODUCT, number_in
from benchmarks.harness import BenchmarkError, Meter, Server, profiling, progress, serving

EVENTS_PER_REQUEST = 1000
MAX_FETCH_SECONDS = 60
MAX_STALL_SECONDS = 90
MIN_ROUND = 8
# The shop's prices age at least this much between two visits, so that one revisit in ten finds a new price.
REVISIT_GAP = CHANGE_INTERVAL / 10

_READINGS = """
SELECT url, readings.checked_at, readings.status, price, currency, via
FROM readings JOIN offers ON offers.id = offer_id WHERE readings.checked_at >= ? AND shop = ?"""


class Stored(NamedTuple):
    url: str
    checked_at: float
    status: str
    price: str | None
    currency: str | None
    via: str


def serving_unpaced(plan: Plan, python: str = sys.executable, **settings: object) -> AbstractContextManager[Server]:
    """The shipped settings, but for pacing."""
    return serving(python=python, shop_delay=0, shop_concurrency=plan.concurrency, browser=plan.browser, **settings)


def browse_events(urls: Sequence[str]) -> list[dict[str, object]]:
    return [{"type": "browse", "url": url, "max_age": 0} for url in urls]


def post_events(server: Server, urls: Sequence[str]) -> None:
    for start in range(0, len(urls), EVENTS_PER_REQUEST):
        server.call("POST", "/v1/events", browse_events(urls[start : start + EVENTS_PER_REQUEST]))


def wait_until_idle(server: Server, most_seconds: float = 10) -> None:
    """Let the observers catch up, so that what one piece of work causes is charged to it and not to the next."""
    process, deadline = psutil.Process(server.pid), time.monotonic() + most_seconds
    while process.cpu_percent(interval=0.25) > 10 and time.monotonic() < deadline:
        pass


class Visitor:
    """Sends one server to one shop's products, from the catalogue's `offset` on."""

    def __init__(self, server: Server, shop: Shop, plan: Plan, offset: int = 0) -> None:
        self.server, self.shop, self._plan, self.offset = server, shop, plan, offset
        self.known: list[str] = []
        self._unseen = map(shop.url, count(FIRST_PRODUCT + offset))
        self._last_rate = 1.0

    def warm_up(self) -> Result:
        """Start the browser and let the shop be learned."""
        return self.visit("cold start", self.new_urls(MIN_ROUND))

    def first_visits(self, at_least: int = 0) -> Result:
        """For the planned time, and then until `at_least` products are known."""
        with self._measuring("first visits") as result:
            while (left := self._plan.seconds - result.seconds) > self._plan.seconds / 4:
                self._round(self.new_urls(max(MIN_ROUND, int(self._last_rate * left))), result)
            if len(self.known) < at_least:
                self._round(self.new_urls(at_least - len(self.known)), result)
        return result

    def revisits(self) -> Result:
        """Whole rounds of the known products. An untimed one catches up with the prices that have moved meanwhile."""
        began = time.time()
        self.visit("catching up", self.known)
        with self._measuring("revisits") as result:
            while result.seconds < self._plan.seconds:
                self.shop.skip_ahead(time.time(), max(REVISIT_GAP - (time.time() - began), 0))
                began = time.time()
                self._round(self.known, result)
        return result

    def new_urls(self, size: int) -> list[str]:
        urls = list(islice(self._unseen, size))
        self.known += urls
        return urls

    def visit(self, work: str, urls: Sequence[str]) -> Result:
        with self._measuring(work) as result:
            self._round(urls, result)
        return result

    def stored_since(self, moment: float) -> list[Stored]:
        return list(map(Stored._make, self.server.query(_READINGS, moment, self.shop.name)))

    def check(self, reading: Stored, until: float) -> bool:
        """Whether the reading has a price. A wrong one voids the run."""
        if reading.status != "ok" or reading.price is None:
            return False
        if reading.currency not in ("USD", None):
            raise BenchmarkError(f"Pricewire read {reading.currency} at {reading.url}, where prices are in USD")
        until = min(until, reading.checked_at + MAX_FETCH_SECONDS)
        contestant = f"Pricewire ({reading.via})"
        self.shop.check(contestant, number_in(reading.url), Decimal(reading.price), reading.checked_at, until)
        return True

    def profiling(self, work: str) -> AbstractContextManager[None]:
        if self._plan.profile is None:
            return nullcontext()
        return profiling(self.server.pid, self._plan.profile / f"{self.shop.kind}-{work.replace(' ', '-')}.txt")

    @contextmanager
    def _measuring(self, work: str) -> Iterator[Result]:
        result = Result(f"Pricewire, {work}", self._plan.concurrency)
        with self.profiling(work), Meter(self.shop.pid) as shop_meter, Meter(self.server.pid) as meter:
            yield result
            wait_until_idle(self.server)
        result.cpu_seconds, result.memory_mb = meter.cpu_seconds, meter.memory_mb
        result.shop_cpu_seconds = shop_meter.cpu_seconds
        progress(f"  {result.contestant}: {result.rate:.1f} prices/s")

    def _round(self, urls: Sequence[str], result: Result) -> None:
        wanted, goal = set(urls), self.server.status()["fetches"] + len(urls)
        began = time.time()
        post_events(self.server, urls)
        while True:
            fetches = self._wait_for_fetches(goal)
            ended = time.time()
            readings = [reading for reading in self.stored_since(began) if reading.url in wanted]
            if len(readings) == len(wanted):
                break
            # Audits and retries count as fetches too.
            goal = fetches + len(wanted) - len(readings)
        priced = [reading.via for reading in readings if self.check(reading, time.time())]
        result.via.update(priced)
        result.prices += len(priced)
        result.failures += len(urls) - len(priced)
        result.seconds += ended - began
        self._last_rate = len(urls) / (ended - began)

    def _wait_for_fetches(self, goal: int) -> int:
        seen, seen_at = -1, time.monotonic()
        while (fetches := int(self.server.status()["fetches"])) < goal:
            if fetches > seen:
                seen, seen_at = fetches, time.monotonic()
            elif time.monotonic() - seen_at > MAX_STALL_SECONDS:
                raise self.server.child.failure(f"stalled with {goal - fetches} checks to go")
            # Asking costs the server time, so ask often only near the end.
            time.sleep(min(max((goal - fetches) / self._last_rate / 4, 0.02), 0.2))
        return fetches

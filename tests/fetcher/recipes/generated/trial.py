"""Takes generated shops through learning and changes, and records every check.

A run has two halves. In the first, every check is a quick revisit: the audit interval is longer than the run. Then the
server restarts with an interval so short that no check is one.
"""

import asyncio
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.fetcher.recipes.generated.changes import CHANGES, reprice
from tests.fetcher.recipes.generated.checking import Check, Listeners, Verdict, check_offer, pricewire_api
from tests.fetcher.recipes.generated.design import draw_design
from tests.fetcher.recipes.generated.page import product_path
from tests.fetcher.recipes.generated.shop import BRIEF_CACHING, Shop

LONG_AUDIT_INTERVAL = 7200
SHORT_AUDIT_INTERVAL = 1
SHOPS_AT_ONCE = 6

FIRST_VISIT = "first visit"
NO_CHANGE = "nothing changes"
NEW_PRICE = "the price changes"


class Record(NamedTuple):
    seed: int
    quick: bool
    step: str
    check: Check

    def __str__(self):
        return f"seed {self.seed}, {'quick' if self.quick else 'late'}, {self.step}: {self.check}"


class Trial:
    """One shop. Consecutive seeds go through all the changes in turn, each on a design that suits it."""

    def __init__(self, seed):
        self.seed, self.random = seed, Random(seed)
        lap, place = divmod(seed, len(CHANGES))
        self.design = draw_design(self.random, CHANGES[place].needs)
        self.shop = Shop(self.design, self.random)
        suitable = [change for change in CHANGES if self.design.fits(change.needs)]
        changes = [CHANGES[place], self.random.choice(suitable)]
        self._quick_change, self._late_change = reversed(changes) if lap % 3 == 2 else changes
        learned = self.random.choice((1, 1, 1, 1, 1, 2, 2, 4))
        self._visited, self.unvisited = self.shop.products[:learned], self.shop.products[learned:]
        self.product = self.random.choice(self._visited)
        self.records = []
        self._scripts = self.shop.scripts()
        self._pages_seen = {}
        self._rendered_at = 0

    async def run_quick(self, api, listeners, slots):
        self._api, self._listeners, self._slots, self._quick = api, listeners, slots, True
        self._origin = await listeners.open(self._handle)
        async with slots:
            await self._step(FIRST_VISIT, self._visited)
            await self._step(NO_CHANGE, self._visited)
            if self.random.random() < 0.4:
                reprice(self.product, self.random)
                await self._step(NEW_PRICE, [self.product])
            await self._apply(self._quick_change)

    async def run_late(self, api, slots):
        self._api, self._slots, self._quick = api, slots, False
        async with slots:
            await self._step(NO_CHANGE, [self.product])
            await self._apply(self._late_change)

    async def check(self, product=None):
        product = product or self.product
        await self._wait_out_allowances()
        shop, path = self.shop, self.shop.path(product)
        check = await check_offer(
            self._api, self._listeners, shop.handle, self._origin, path, lambda: shop.truth(product)
        )
        may_skip_html = self._quick and self.design.replies_decide_everything
        if check.verdict is Verdict.WRONG and may_skip_html and self._has_unseen_html(product):
            check.verdict = Verdict.UNSEEN
        if check.via == "browser":
            self._rendered_at = time.monotonic()
        self.records.append(Record(self.seed, self._quick, self._step_name, check))

    @asynccontextmanager
    async def idle(self):
        """Let another shop run meanwhile."""
        self._slots.release()
        try:
            yield
        finally:
            await self._slots.acquire()

    async def _handle(self, request):
        for product in self.shop.products:
            if request.path == product_path(product):
                self._pages_seen[product.number] = self.shop.noiseless_page(product)
        return await self.shop.handle(request)

    def _has_unseen_html(self, product):
        return self._pages_seen[product.number] != self.shop.noiseless_page(product)

    async def _apply(self, change):
        self._step_name = change.name
        await change.apply(self)
        # The second check uses whatever the first has learned.
        neighbours = [product for product in self._visited if product is not self.product]
        await self._step(change.name, [self.product, self.product, *neighbours[:1]])

    async def _step(self, name, products):
        self._step_name = name
        for product in products:
            await self.check(product)

    async def _wait_out_allowances(self):
        """Wait until a changed script is stale by its headers and, in the second half, the last render is old."""
        seconds = 0 if self._quick else self._rendered_at + SHORT_AUDIT_INTERVAL - time.monotonic()
        if self.design.script_caching == "brief" and self._scripts != self.shop.scripts():
            self._scripts, seconds = self.shop.scripts(), BRIEF_CACHING + 1
        if seconds > 0:
            async with self.idle():
                await asyncio.sleep(seconds)


async def run_trials(seeds, **settings):
    """The finished trials."""
    trials, slots = [Trial(seed) for seed in seeds], asyncio.Semaphore(SHOPS_AT_ONCE)
    with tempfile.TemporaryDirectory(prefix="pricewire-shortcuts-") as home:
        settings = {"home": Path(home), "shop_delay": 0, "retry_delay": 0.1, **settings}
        async with Listeners() as listeners:
            async with pricewire_api(audit_interval=LONG_AUDIT_INTERVAL, **settings) as api:
                await asyncio.gather(*(trial.run_quick(api, listeners, slots) for trial in trials))
            async with pricewire_api(audit_interval=SHORT_AUDIT_INTERVAL, **settings) as api:
                await asyncio.gather(*(trial.run_late(api, slots) for trial in trials))
    return trials

"""For each lane of the queue, the shops that have due work and may be sent a request now.

A shop that is not ready is in no queue. A timer puts it back, so waiting shops cost nothing.
"""

import asyncio
import itertools
import math
import time
from typing import NamedTuple

from pricewire.core import clock
from pricewire.core.settings import Settings
from pricewire.runtime.token_bucket import TokenBucket
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.shops.pace import ShopPace
from pricewire.scheduler.shops.state import LaneSelector, ShopState

_LANES = tuple(Lane)


class Allocation(NamedTuple):
    """A share of a fetcher's request: up to `limit` leases from one lane of one shop."""

    shop: ShopState
    lane: Lane
    limit: int


class ReadyQueues:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.shops: dict[str, ShopState] = {}
        self.work_is_ready = asyncio.Event()
        # Dicts as ordered sets: a shop that is served goes to the back.
        self._ready: list[dict[ShopState, None]] = [{} for _ in Lane]
        self._lanes = LaneSelector()
        rate = settings.recheck_budget / clock.HOUR
        # The budget for background rechecks starts empty and is small, so that no burst follows a restart or a lull.
        self._budget = TokenBucket(rate, size=max(1.0, 10 * rate), tokens=0.0, filled_at=time.monotonic())

    def shop(self, name: str) -> ShopState:
        if (shop := self.shops.get(name)) is None:
            shop = self.shops[name] = ShopState(
                name, ShopPace(self._settings.shop_delay, self._settings.shop_concurrency)
            )
        return shop

    def note_due(self, shop: ShopState, lane: int, due_at: float) -> None:
        if due_at < shop.due[lane]:
            shop.due[lane] = due_at
            self.refresh(shop)

    def refresh(self, shop: ShopState) -> None:
        """Grant a shop's waiting permits, and add it to or remove it from each lane's queue.

        Call it after any change.
        """
        now = clock.now()
        # Leases that wait for a permit go before new leases.
        while shop.permit_waiters and shop.pace.ready_at() <= time.monotonic():
            shop.permit_waiters.popleft()()
        look_again_in = shop.pace.ready_at() - time.monotonic() if shop.permit_waiters else math.inf
        for_views, for_others = shop.room(now), shop.room(now, Lane.ASKED)
        for lane in _LANES:
            has_room = for_views if lane == Lane.WAITING else for_others
            ready_in = shop.ready_in(lane, now) if has_room else math.inf
            if ready_in <= 0:
                self._ready[lane][shop] = None
                self.work_is_ready.set()
            else:
                self._ready[lane].pop(shop, None)
                look_again_in = min(look_again_in, ready_in)
        if shop.timer:
            shop.timer.cancel()
            shop.timer = None
        if look_again_in < math.inf:
            shop.timer = asyncio.get_running_loop().call_later(max(0.001, look_again_in), self.refresh, shop)

    def allocate(self, limit: int, fetchers: int, now: float) -> list[Allocation]:
        """Divide `limit` leases among the ready shops. The caller reports each allocation to `served`."""
        budget = self._budget.available(time.monotonic())
        allocations: dict[ShopState, Allocation] = {}
        for lane in self._lanes.order(self._ready_lanes(budget)):
            starved = self._lanes.is_starved(lane)
            share = 1 if starved else math.ceil(limit / len(self._ready[lane]))
            for shop in itertools.islice((shop for shop in self._ready[lane] if shop not in allocations), limit):
                if limit == 0 or not (lanes := self._lanes_of(shop, budget)):
                    continue
                chosen = lane if starved and lane in lanes and Lane.WAITING not in lanes else shop.lanes.order(lanes)[0]
                # One fetcher gets only its share of a shop's concurrency, so that the others do not stand idle.
                count = min(share, limit, shop.room(now, chosen), math.ceil(shop.pace.concurrency / fetchers))
                if shop.lanes.is_starved(chosen) and len(lanes) > 1:
                    count = min(count, 1)
                if chosen == Lane.BACKGROUND:
                    count = min(count, budget)
                    budget -= count
                allocations[shop] = Allocation(shop, chosen, count)
                limit -= count
                if starved:
                    break
        return list(allocations.values())

    def served(self, allocation: Allocation, count: int) -> None:
        if count:
            budget = math.floor(self._budget.tokens)
            self._lanes.served(allocation.lane, count, self._ready_lanes(budget))
            allocation.shop.lanes.served(allocation.lane, count, self._lanes_of(allocation.shop, budget))
            self._budget.take(count if allocation.lane == Lane.BACKGROUND else 0)
        self._ready[allocation.lane].pop(allocation.shop, None)
        self.refresh(allocation.shop)

    def seconds_until_budget_refills(self) -> float:
        """How long until background work that waits only for the budget may go."""
        return self._budget.seconds_to_next() if self._ready[Lane.BACKGROUND] else math.inf

    def close(self) -> None:
        for shop in self.shops.values():
            if shop.timer:
                shop.timer.cancel()

    def _ready_lanes(self, budget: int) -> list[Lane]:
        return [lane for lane in _LANES if self._ready[lane] and (lane != Lane.BACKGROUND or budget > 0)]

    def _lanes_of(self, shop: ShopState, budget: int) -> list[Lane]:
        return [lane for lane in self._ready_lanes(budget) if shop in self._ready[lane]]

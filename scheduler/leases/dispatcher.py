"""Answers fetchers' long polls with leases for the work that is due at the shops that are ready."""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any

from sqlalchemy import Row

from pricewire.core import clock
from pricewire.core.messages.base import new_id
from pricewire.core.messages.bulk import BulkOrder
from pricewire.core.messages.crawl import CrawlOrder
from pricewire.core.messages.leases import RETRIES, LastReading, Lease, LeasePurpose
from pricewire.core.rules import Rule
from pricewire.runtime import metrics
from pricewire.scheduler.bulk.planner import BulkChoice, BulkPlanner
from pricewire.scheduler.leases.ready_queues import Allocation, ReadyQueues
from pricewire.scheduler.leases.table import LeaseTable
from pricewire.scheduler.queue.heads import HeadQuery, QueueHead, read_heads
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.shops.recipes import RecipeRegistry
from pricewire.scheduler.shops.state import ShopState
from pricewire.storage.database import Database


class Dispatcher:
    def __init__(
        self, database: Database, queues: ReadyQueues, table: LeaseTable, recipes: RecipeRegistry, planner: BulkPlanner
    ) -> None:
        self._database = database
        self._queues = queues
        self._leases = table
        self._recipes = recipes
        self._planner = planner
        self._one_at_a_time = asyncio.Lock()
        self._open_polls = 0

    async def lend(self, fetcher: str, limit: int, wait: float) -> list[Lease]:
        self._open_polls += 1
        try:
            deadline = asyncio.get_running_loop().time() + wait
            while not (leases := await self._lend_now(fetcher, limit)):
                left = deadline - asyncio.get_running_loop().time()
                if left <= 0:
                    break
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, self._queues.seconds_until_budget_refills() + 0.001)):
                        await self._queues.work_is_ready.wait()
            return leases
        finally:
            self._open_polls -= 1

    async def _lend_now(self, fetcher: str, limit: int) -> list[Lease]:
        async with self._one_at_a_time:
            while allocations := self._queues.allocate(limit, self._open_polls, clock.now()):
                if leases := await self._lend_allocations(fetcher, allocations):
                    return leases
                await asyncio.sleep(0)  # reading a queue's head may not have let other tasks run
            self._queues.work_is_ready.clear()
            return []

    async def _lend_allocations(self, fetcher: str, allocations: list[Allocation]) -> list[Lease]:
        wanted = [
            HeadQuery(shop.name, lane, limit, list(shop.busy_tasks if lane == Lane.CRAWL else shop.busy_offers))
            for shop, lane, limit in allocations
        ]
        # Cleared before the read, so that work queued during it is not overlooked.
        for shop, lane, _ in allocations:
            shop.due[lane] = math.inf
        try:
            heads = await self._database.peek(read_heads, wanted, clock.now())
            choices = [
                await self._planner.choose(shop, lane, head.due)
                for (shop, lane, _), head in zip(allocations, heads, strict=True)
            ]
        except BaseException:
            for shop, lane, _ in allocations:
                self._queues.note_due(shop, lane, 0.0)
            raise
        return [
            lease
            for allocation, head, choice in zip(allocations, heads, choices, strict=True)
            for lease in self._grant(fetcher, allocation, head, choice)
        ]

    def _grant(self, fetcher: str, allocation: Allocation, head: QueueHead, choice: BulkChoice) -> list[Lease]:
        shop, lane, limit = allocation
        now = clock.now()
        # During the read, other fetches may have used up the shop's permits, or it may have been put on hold.
        room = min(limit, shop.room(now, lane)) if shop.may_start_at(lane) <= time.monotonic() else 0
        leases = self._lend_one_off_reads(fetcher, shop, room, now) if lane == Lane.WAITING else []
        if choice.order and room:
            leases.append(self._lend_bulk(fetcher, allocation, choice.order, head, now))
        room = 0 if choice.order else min(room - len(leases), choice.pages)
        for row in head.due[:room]:
            fetch = _page_fetch(row, shop) if lane == Lane.CRAWL else _price_fetch(row, shop, lane)
            recipe = self._recipes.recipe_for(row.url, shop.name, fetch["rule"])
            leases.append(self._leases.lend(fetcher, shop, now, url=row.url, recipe=recipe, **fetch))
        shop.due[lane] = min(shop.due[lane], now if len(head.due) > room else head.next_due_at)
        self._queues.served(allocation, len(leases))
        metrics.LEASES.labels(lane.name.lower()).inc(len(leases))
        return leases

    def _lend_bulk(self, fetcher: str, allocation: Allocation, order: BulkOrder, head: QueueHead, now: float) -> Lease:
        shop = allocation.shop
        shop.bulk_lane, shop.bulk_lent_at = allocation.lane, time.monotonic()
        fetch: dict[str, Any] = {
            "purpose": LeasePurpose.BULK,
            "bulk": order,
            "rule": shop.edit.rule,
            "attempt": RETRIES,
        }
        # The lease's URL names the origin to which the rule's headers and cookies may go.
        url = head.due[0].url if head.due else f"{shop.origin or f'https://{shop.name}'}/"
        return self._leases.lend(
            fetcher, shop, now, url=url, fresh_after=head.due[0].fresh_after if head.due else None, **fetch
        )

    def _lend_one_off_reads(self, fetcher: str, shop: ShopState, room: int, now: float) -> list[Lease]:
        leases: list[Lease] = []
        while shop.one_off_reads and len(leases) < room:
            if not (check := shop.one_off_reads.popleft()).result.done():
                rule = check.rule.over(shop.edit.rule) if check.rule else shop.edit.rule
                lease = self._leases.lend(
                    fetcher,
                    shop,
                    now,
                    check,
                    purpose=LeasePurpose.ONE_OFF,
                    url=check.url,
                    attempt=RETRIES,  # counts as the last attempt, so it is not retried
                    urgent=True,
                    explain=check.explain,
                    rule=rule,
                    recipe=self._recipes.recipe_for(check.url, shop.name, rule),
                )
                leases.append(lease)
        return leases


def _price_fetch(row: Row[*tuple[Any, ...]], shop: ShopState, lane: Lane) -> dict[str, Any]:
    return {
        "purpose": LeasePurpose.PRICE,
        "offer_id": row.id,
        # While a shop is down, a waiting person gets the failure at once instead of after retries.
        "attempt": RETRIES if shop.pace.pause and lane == Lane.WAITING else row.attempt,
        "urgent": lane == Lane.WAITING,
        "fresh_after": row.fresh_after,
        "render": row.render,
        "trace": row.trace or new_id(),
        "cache_entry": row.cache_entry,
        "rule": Rule.model_validate(row.rule).over(shop.edit.rule) if row.rule else shop.edit.rule,
        "last": None if row.priced_at is None else LastReading.model_validate(row, from_attributes=True),
    }


def _page_fetch(row: Row[*tuple[Any, ...]], shop: ShopState) -> dict[str, Any]:
    order = CrawlOrder.model_validate(row.order)
    return {
        "purpose": LeasePurpose.CRAWL,
        "task_id": row.id,
        "attempt": row.attempt,
        "rule": shop.edit.rule,
        "crawl": order,
    }

"""Keeps catalogues' positions, alerts and evidence up to date. The comparison observer hands it its messages."""

import asyncio
import time
from collections.abc import Collection, Sequence

import structlog

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.core import clock
from pricewire.core.messages.leases import Result
from pricewire.core.settings import Settings
from pricewire.observers.catalogue import competitors, findings, floor, refresh
from pricewire.observers.catalogue.items import ITEMS_CHANGED, mark_for_refresh
from pricewire.observers.catalogue.matching import ItemMatcher
from pricewire.observers.comparison.lookups.service import ShopLookups
from pricewire.runtime.tasks import Job, run_periodically, run_together
from pricewire.runtime.waiting import wait_until
from pricewire.runtime.yielding import yielding_cpu
from pricewire.storage.database import Database

log = structlog.get_logger()
_MAX_SECONDS_BEFORE_TELLING = 30


class CatalogueObserver:
    def __init__(self, settings: Settings, database: Database, bus: Bus, lookups: ShopLookups) -> None:
        self.matcher = ItemMatcher(settings, database, bus)
        self._lookup_budget = settings.lookups_per_day
        self._database = database
        self._bus = bus
        self._lookups = lookups

    async def run(self) -> None:
        periodic: dict[Job, float] = {
            self._search_competitors: 20,
            self._ask_for_evidence: clock.MINUTE,
            self._prune: clock.DAY,
        }
        await run_together(self._keep_up(), run_periodically(periodic))

    async def offers_changed(self, offer_ids: Collection[int]) -> None:
        if offer_ids and (item_ids := await self._database.peek(refresh.items_of_offers, offer_ids)):
            await self._database.write(mark_for_refresh, self._bus, item_ids)

    async def handle_results(self, results: Sequence[Result]) -> None:
        for result in results:
            if result.findings and result.findings.screenshot:
                await self._database.write(floor.store_evidence, result)

    async def _keep_up(self) -> None:
        changed = asyncio.Event()
        with self._bus.listening(ITEMS_CHANGED, lambda _: changed.set()):
            while True:
                changed.clear()
                try:
                    next_at = await retry_until_available(self._do_due_work)
                except Exception:  # matching must go on
                    log.exception("catalogues could not be refreshed")
                    next_at = None
                await wait_until(next_at, changed)

    async def _do_due_work(self) -> float | None:
        """Returns when more is due."""
        began, has_more = time.monotonic(), await self._database.read(refresh.has_due_items)
        if has_more:
            while has_more and time.monotonic() - began < _MAX_SECONDS_BEFORE_TELLING:
                async with yielding_cpu(longest=0.25):
                    has_more = await self._database.write(refresh.refresh_some, self._bus)
            await self._ask_for_evidence()
        due_at = await self._database.read(findings.next_finding_due_at)
        if due_at is not None and due_at <= clock.now():
            await self._database.write(findings.send_due_findings, self._bus)
            return clock.now()
        return clock.now() if has_more else due_at

    async def _search_competitors(self) -> None:
        await self._lookups.ask_all(await self._database.write(competitors.next_lookups, self._lookup_budget))

    async def _ask_for_evidence(self) -> None:
        await self._database.write(floor.ask_for_evidence, self._bus)

    async def _prune(self) -> None:
        await self._database.write(floor.prune_evidence)

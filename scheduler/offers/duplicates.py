"""Merging an offer with the page that it names as canonical, once that page has given the same reading."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.errors import Unavailable
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.offers import OfferReading
from pricewire.core.same_offer import readings_agree
from pricewire.runtime.tasks import run_together
from pricewire.scheduler.offers.moves import move_offer
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.database import Database
from pricewire.storage.offers import find_offers, load_readings

_AT_ONCE = 4
_MAX_WAITING = 10_000
_MAX_REMEMBERED = 100_000
_ASK_AGAIN_AFTER = clock.DAY


class DuplicateMerger:
    """Checks canonical links, and merges the offers that turn out to be one.

    Its queue is in memory only. A link that is lost is reported again by the offer's next check.
    """

    def __init__(
        self, database: Database, bus: Bus, store: PlanStore, check: Callable[[str], Awaitable[Result]]
    ) -> None:
        self._database = database
        self._bus = bus
        self._store = store
        self._check = check
        self._waiting: asyncio.Queue[tuple[int, str, Result]] = asyncio.Queue(_MAX_WAITING)
        self._tried_at: dict[tuple[int, str], float] = {}

    def add_results(self, results: Sequence[Result]) -> None:
        """Queue the results whose pages name another address as their own."""
        for result in results:
            if (
                result.canonical
                and result.offer_id
                and result.purpose is LeasePurpose.PRICE
                and not self._waiting.full()
            ):
                claim, now = (result.offer_id, result.canonical), time.monotonic()
                if claim not in self._tried_at or now - self._tried_at[claim] > _ASK_AGAIN_AFTER:
                    if len(self._tried_at) >= _MAX_REMEMBERED:
                        self._tried_at.clear()
                    self._tried_at[claim] = now
                    self._waiting.put_nowait((*claim, result))

    async def run(self) -> None:
        await run_together(*(self._work() for _ in range(_AT_ONCE)))

    async def _work(self) -> None:
        while True:
            offer_id, canonical, result = await self._waiting.get()
            with suppress(Unavailable):
                if await self._merge_if_same(offer_id, canonical, result):
                    continue
            self._tried_at.pop((offer_id, canonical), None)

    async def _merge_if_same(self, offer_id: int, canonical: str, result: Result) -> bool:
        """Merge the two if they agree. False if the canonical page could not be read this time."""
        stored = await self._database.read(_stored_reading, canonical)
        if stored and stored.offer_id == offer_id:
            return True  # The canonical URL is this offer's old address: the two pages name each other.
        if not (stored and stored.status and readings_agree(result.reading, stored)):
            checked = await self._check(canonical)
            if not readings_agree(result.reading, checked.reading):
                return checked.failure is None
            canonical = checked.moved_to or canonical
        await self._database.write(move_offer, self._bus, self._store, offer_id, canonical, clock.now())
        return True


def _stored_reading(connection: Connection, url: str) -> OfferReading | None:
    offer_id = find_offers(connection, [url]).get(url)
    return load_readings(connection, [offer_id], 0).get(offer_id) if offer_id else None

"""Waiting for an offer's next check."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Row, bindparam

from pricewire.core import clock
from pricewire.core.offers import OfferReading
from pricewire.scheduler.api import ClockMonitor
from pricewire.storage.database import Database
from pricewire.storage.offers import OFFER_READINGS, is_recent, offer_reading, require_offer
from pricewire.storage.prepared import select_rows
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.scheduler import offer_plans

_OfferRow = Row[*tuple[Any, ...]]
# The CHECKED signal may be lost, so the database is read this often as well.
_LOOK_ANYWAY_EVERY = 2.0
_WITH_PAUSE = (
    OFFER_READINGS.add_columns(offer_plans.c.paused, list_entries.c.name)
    .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
    .outerjoin(list_entries, (list_entries.c.offer_id == offers.c.id) & (list_entries.c.person == bindparam("person")))
)
_BY_URL = _WITH_PAUSE.where(offers.c.url == bindparam("url"))


class CheckWaiters:
    """Lets requests wait until a fresh check of an offer has been stored."""

    def __init__(self, database: Database, clock_monitor: ClockMonitor) -> None:
        self._clock_monitor = clock_monitor
        self._database = database
        self._waiting: defaultdict[int | None, set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    def wake(self, offer_ids: Iterable[int | None]) -> None:
        for offer_id in (*offer_ids, None):
            for checked in self._waiting.get(offer_id, ()):
                checked.set()

    def close(self) -> None:
        """End all waits. Each caller gets the reading as it is."""
        self._closed = True
        self.wake(list(self._waiting))

    async def reading(self, person: str, url: str, fresh_after: float, wait: float) -> OfferReading:
        """The offer's reading once it has a check from `fresh_after` or later, or as it is after `wait` seconds."""
        loop = asyncio.get_running_loop()
        deadline, steps = loop.time() + wait, clock.ClockStepDetector()

        async def look() -> _OfferRow:
            nonlocal fresh_after
            fresh_after += min(steps.step(), 0)  # a clock that is set back dates the awaited check earlier too
            await self._clock_monitor.catch_up()
            return await self._database.peek(_look, person, url)

        offer_id = None
        while True:
            # Register, read, then wait: a check that is stored in between is seen by one or the other.
            with self._registered(offer_id) as meanwhile:
                row = await look()
            if row.paused or is_recent(row, fresh_after) or self._closed or loop.time() >= deadline:
                reading = offer_reading(row, fresh_after)
                await self._database.on_disk()
                return reading
            offer_id = row.id
            if not meanwhile.is_set():
                with self._registered(offer_id) as checked, suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, loop.time() + _LOOK_ANYWAY_EVERY)):
                        await checked.wait()

    @contextmanager
    def _registered(self, offer_id: int | None) -> Iterator[asyncio.Event]:
        """An event that the offer's next check sets or, for None, any offer's."""
        checked = asyncio.Event()
        self._waiting[offer_id].add(checked)
        try:
            yield checked
        finally:
            self._waiting[offer_id].discard(checked)
            if not self._waiting[offer_id]:
                del self._waiting[offer_id]


def _look(connection: Connection, person: str, url: str) -> _OfferRow:
    row = next(iter(select_rows(connection, _BY_URL, url=url, person=person)), None)
    if row is None:
        row = connection.execute(
            _WITH_PAUSE.where(offers.c.id == require_offer(connection, url)), {"person": person}
        ).one()
    return row

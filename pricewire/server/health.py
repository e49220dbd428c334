"""Whether a process can do its work, found out by writing: a full or locked database still answers reads."""

import asyncio
import os

from sqlalchemy import Connection, false, update

from pricewire.core.errors import Unavailable
from pricewire.runtime.tasks import Batcher
from pricewire.storage.database import Database
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.scheduler import health_probe, offer_plans

_MAX_WAIT = 3.0
# A disk that is too full for events may still take a few bytes, so after a failed write the probe writes more.
_BYTES_AFTER_FAILURE = 2**20


class HealthCheck:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._failures_seen = 0
        # `/healthz` needs no key, so simultaneous requests share one write.
        self._probes: Batcher[None, None] = Batcher(self._probe)

    async def check(self) -> None:
        """Raises `Unavailable`, with the cause, unless the database takes a write now."""
        try:
            await asyncio.wait_for(self._probes.submit(None), _MAX_WAIT)
        except TimeoutError:
            raise Unavailable(f"the database has taken no write for {_MAX_WAIT:g} s; it may be locked") from None

    async def _probe(self, callers: list[None]) -> list[None]:
        failures = self._database.failed_writes
        await self._database.write(_write, _BYTES_AFTER_FAILURE if failures > self._failures_seen else 8)
        self._failures_seen = failures
        return callers


def _write(connection: Connection, size: int) -> None:
    connection.execute(
        update(offer_plans).where(false()).values(views=0)
    )  # waits for a lock on the table, as events do
    upsert_rows(connection, health_probe, [{"id": 1, "filler": os.urandom(size)}])

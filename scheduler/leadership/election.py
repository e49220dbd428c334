"""Leader election. The leader is the scheduler whose PostgreSQL session holds an advisory lock.

A session can end without its scheduler knowing. So a leader acts only for `TERM` seconds after it last saw its session
alive, and its successor waits that long before it starts, unless the old leader resigned.
"""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import structlog
from sqlalchemy import URL, Connection, select

from pricewire.core import clock
from pricewire.core.errors import Unavailable
from pricewire.runtime.tasks import run_together
from pricewire.storage.engines import AdvisoryLock
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.scheduler import leadership

if TYPE_CHECKING:
    from pricewire.storage.postgres import PostgresSession

log = structlog.get_logger()
TERM = 3.0
_RENEW_EVERY = 1.0
_TRY_EVERY = 0.5
# PostgreSQL ends the session of a leader that is frozen or cut off.
_MAX_SILENCE = "8s"
# In the year 2096. A clock that is wrong by more would give sequence numbers that do not fit in 63 bits.
_LATEST_EPOCH_BY_CLOCK = 4_000_000_000
_BEGIN_EPOCH = """
    INSERT INTO leadership (id, epoch, address) VALUES (1, %s, %s)
    ON CONFLICT (id) DO UPDATE
    SET epoch = greatest(leadership.epoch + 1, leadership.clock_epoch + 1, excluded.epoch), address = excluded.address
    RETURNING epoch
"""


class LeaderTerm:
    """One scheduler's time as the leader."""

    def __init__(self, epoch: int, confirmed_until: float = math.inf) -> None:
        self.epoch = epoch
        self._confirmed_until = confirmed_until
        self._renewed = asyncio.Event()

    def renew(self, until: float) -> None:
        self._confirmed_until = until
        self._renewed.set()

    async def confirm(self) -> None:
        """Wait until the lock was confirmed so recently that no other scheduler can be leading."""
        while time.monotonic() >= self._confirmed_until:
            self._renewed.clear()
            await self._renewed.wait()


Lead = Callable[[LeaderTerm], Coroutine[Any, Any, None]]


def begin_epoch(connection: Connection) -> int:
    """Start an epoch without an election. It is above all earlier ones, even if the database is from a backup."""
    earlier = connection.execute(select(leadership.c.epoch, leadership.c.clock_epoch)).first() or (0,)
    epoch = max(max(earlier) + 1, _epoch_by_clock())
    upsert_rows(connection, leadership, [{"id": 1, "epoch": epoch, "address": None}])
    return epoch


def find_leader(connection: Connection) -> tuple[int, str | None]:
    """The latest epoch, and its leader's address unless it has resigned."""
    row = connection.execute(select(leadership.c.epoch, leadership.c.address)).first()
    return (row.epoch, row.address) if row else (0, None)


async def run_election(url: URL, address: str, lead: Lead, on_waiting: Callable[[], object]) -> None:
    """Run `lead` whenever this process holds the lock, until cancelled."""
    from pricewire.storage.postgres import open_session, try_lock

    while True:
        try:
            async with open_session(url, idle_session_timeout=_MAX_SILENCE) as session:
                while not await try_lock(session, AdvisoryLock.LEADER):
                    on_waiting()
                    await asyncio.sleep(_TRY_EVERY)
                await _lead_one_term(session, address, lead, on_waiting)
        except Unavailable as error:
            log.warning("this scheduler does not lead", cause=str(error))
            await asyncio.sleep(2 * _TRY_EVERY)


def _epoch_by_clock() -> int:
    return min(int(clock.now()), _LATEST_EPOCH_BY_CLOCK)


async def _lead_one_term(
    session: "PostgresSession", address: str, lead: Lead, on_waiting: Callable[[], object]
) -> None:
    # Every statement uses the lock's own session, so a process that has lost the lock cannot run them.
    if await (await session.execute("SELECT 1 FROM leadership WHERE address IS NOT NULL")).fetchone():
        on_waiting()
        await asyncio.sleep(TERM)
    ((epoch,),) = await (await session.execute(_BEGIN_EPOCH, [_epoch_by_clock(), address])).fetchall()
    term = LeaderTerm(epoch, confirmed_until=0)
    log.info("this scheduler leads", epoch=epoch, address=address)
    try:
        await run_together(_renew(session, term), lead(term))
    finally:
        with suppress(Exception):  # if the session has gone, the successor waits instead
            await asyncio.wait_for(session.execute("UPDATE leadership SET address = NULL"), TERM)


async def _renew(session: "PostgresSession", term: LeaderTerm) -> None:
    while True:
        asked_at = time.monotonic()
        await session.execute("SELECT 1")
        term.renew(asked_at + TERM)
        await asyncio.sleep(_RENEW_EVERY)

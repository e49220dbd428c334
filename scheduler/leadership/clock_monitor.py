"""Noticing that the wall clock was set back, while a scheduler runs or while none did.

From then on, the stored time of an earlier check no longer tells its age. Sequence numbers tell those checks apart:
`leadership.clock_epoch` is raised above the epoch of every lease so far, and the leader goes on counting from there.
A check with a lower number is stale, whatever its time says.
"""

import asyncio
import math
import socket
import time
from typing import Any

import structlog
from sqlalchemy import Connection, select, update

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.bus.topics import CLOCK_SET
from pricewire.core import clock
from pricewire.storage.database import Database
from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.scheduler import leadership

log = structlog.get_logger()
_LOOK_EVERY = 0.25
_RECORD_EVERY = 10.0


class ClockMonitor:
    def __init__(self, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._detector = clock.ClockStepDetector()
        self._unrecorded_steps: list[float] = []
        self._recorded_at: float | None = None
        self._one_at_a_time = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await retry_until_available(lambda: self.catch_up(_RECORD_EVERY))
            await asyncio.sleep(_LOOK_EVERY)

    async def catch_up(self, record_after: float = math.inf) -> None:
        """Return once every step of the clock so far is stored. Call it before judging a check's age.

        With no step, the clock's reading is stored only if the last one is `record_after` seconds old.
        """
        if step := self._detector.step():
            log.warning("the clock has been set", seconds=round(step, 1))
            self._unrecorded_steps.append(step)
        if self._has_news(record_after):
            async with self._one_at_a_time:
                if self._has_news(record_after):  # unless another caller has just stored it
                    await self._record()

    def _has_news(self, record_after: float) -> bool:
        if self._unrecorded_steps or self._recorded_at is None:
            return True
        return time.monotonic() - self._recorded_at > record_after

    async def _record(self) -> None:
        steps = list(self._unrecorded_steps)
        set_back = any(step < 0 for step in steps)
        await self._database.write(self._write, set_back=set_back, starting=self._recorded_at is None)
        del self._unrecorded_steps[: len(steps)]
        self._recorded_at = time.monotonic()

    def _write(self, connection: Connection, *, set_back: bool, starting: bool) -> None:
        insert_missing(connection, leadership, [{"id": 1, "epoch": 0}])
        stored = connection.execute(select(leadership).with_for_update()).one()
        # The offset that the detector last saw, so that a step which it has yet to report is found after a crash too.
        reading = {"at": clock.now(), "host": socket.gethostname(), "offset": self._detector.offset}
        set_back |= starting and _went_back(stored.clock_reading or {}, reading)
        clock_epoch = max(stored.epoch, stored.clock_epoch) + 1 if set_back else stored.clock_epoch
        connection.execute(update(leadership).values(clock_reading=reading, clock_epoch=clock_epoch))
        if set_back or self._unrecorded_steps:
            self._bus.signal_on_commit(connection, CLOCK_SET, clock_epoch)


def _went_back(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether the clock was set back between two readings. On one machine the offset shows even a step that is
    shorter than the time between them; a reboot only makes the offset larger."""
    if before.get("host") == now["host"] and now["offset"] < before["offset"] - clock.MIN_STEP:
        return True
    return bool(now["at"] < before.get("at", 0) - clock.SKEW)

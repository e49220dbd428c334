"""APScheduler, made to keep its intervals when the wall clock is set."""

import asyncio
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from pricewire.core import clock

_LOOK_AT_CLOCK_EVERY = 1.0


class IntervalFromNow(BaseTrigger):  # type: ignore[misc]
    """An interval that counts from now. After the clock jumps ahead, APScheduler's own would list every missed run."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class ClockSafeScheduler(AsyncIOScheduler):  # type: ignore[misc]
    """An APScheduler whose intervals are not lengthened when the clock is set back."""

    def __init__(self) -> None:
        super().__init__(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._steps = clock.ClockStepDetector()

    async def run(self) -> None:
        """Run the jobs until cancelled. When the clock is set back, their next runs move back with it."""
        self.start()
        try:
            while True:
                await asyncio.sleep(_LOOK_AT_CLOCK_EVERY)
                if (step := self._steps.step()) < 0:
                    for job in self.get_jobs():
                        job.modify(next_run_time=job.next_run_time + timedelta(seconds=step))
        finally:
            self.shutdown(wait=False)

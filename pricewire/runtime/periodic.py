"""APScheduler, made to keep its intervals when the wall clock is set."""

import asyncio
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from pricewire.core import clock

_LOOK_AT_CLOCK_EVERY = 1.0


class Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. After a jump ahead, APScheduler's own trigger would list every run that it missed."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class SteadyScheduler(AsyncIOScheduler):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._steps = clock.StepDetector()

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

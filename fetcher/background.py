"""A second process for the leases that nobody waits for, so that their fetches and renders delay no view.

It costs memory, and may open a browser of its own. So it runs only where views compete with such leases for a busy
process, and ends when it has been idle for a minute.
"""

import asyncio
import gc
import math
import os
import sys
import time

import structlog

from pricewire.core.control import Answer, Call, Control
from pricewire.core.errors import Unavailable
from pricewire.core.messages.leases import Lease, Result
from pricewire.core.settings import Settings
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.runner import LeaseRunner
from pricewire.net.guard import AddressGuard
from pricewire.runtime.channel import Channel, WorkerEnded
from pricewire.runtime.logs import configure_logs
from pricewire.runtime.priority import lower_priority, pass_niceness_to_session
from pricewire.runtime.tasks import run_loop
from pricewire.runtime.worker import WorkerProcess, open_channel, usable_cores

log = structlog.get_logger()

BUSY_SHARE = 0.6
"""Of a core, over `BUSY_SECONDS`."""
BUSY_SECONDS = 2.0
IDLE_SECONDS = 60.0
CLOSING_SECONDS = 12.0
NICENESS = 19
LONGEST_SILENCE = 1.5
"""Seconds. At its priority, other programs can starve it; then the work comes back before its fetches time out."""


class BackgroundProcess:
    """The fetcher's side. It still holds the leases, and publishes their results."""

    def __init__(self, settings: Settings, control: Control) -> None:
        self._settings = settings
        self._control = control
        self._worker: WorkerProcess | None = None
        self._viewed_at = self._other_lease_at = -math.inf

    def takes(self, lease: Lease) -> bool:
        """Whether to pass it this lease. Ask about every lease: they tell when it is needed."""
        if lease.urgent:
            self._viewed_at = time.monotonic()
            return False
        self._other_lease_at = time.monotonic()
        return self._worker is not None and self._worker.is_running

    async def fetch(self, lease: Lease, received: float) -> Result:
        try:
            assert self._worker
            result: Result = await self._worker.call(lease, received)
        except WorkerEnded:
            raise Unavailable("the process for background checks has ended") from None
        return result

    async def run(self) -> None:
        while usable_cores() > 1 and sys.platform != "win32":
            began, used = time.monotonic(), time.process_time()
            await asyncio.sleep(BUSY_SECONDS)
            is_busy = time.process_time() - used >= BUSY_SHARE * (time.monotonic() - began)
            if is_busy and self._other_lease_at > began and self._viewed_at > began - IDLE_SECONDS:
                try:
                    await self._work_until_idle()
                except (OSError, WorkerEnded) as error:
                    log.warning("background checks are back in the fetcher's process", cause=type(error).__name__)
                    await asyncio.sleep(IDLE_SECONDS)

    async def _work_until_idle(self) -> None:
        worker = await WorkerProcess.start(__name__, answerer=self._control.call)
        try:
            await worker.call(self._settings, NICENESS)
            log.info("background checks have moved to a process of their own")
            self._worker = worker
            while worker.backlog or time.monotonic() - self._other_lease_at < IDLE_SECONDS:
                async with asyncio.timeout(LONGEST_SILENCE):
                    await worker.call()
                await asyncio.sleep(BUSY_SECONDS / 2)
        finally:
            self._worker = None
            await worker.close(CLOSING_SECONDS)


class _Child:
    """The other side. It is the `Control` of its fetches, and passes their calls on."""

    _channel: Channel
    _runner: LeaseRunner | None = None

    async def run(self) -> None:
        self._channel = await open_channel(self._answer)
        await self._channel.reading
        if self._runner:
            await self._runner.close()

    async def call(self, call: Call[Answer]) -> Answer:
        answer: Answer = await self._channel.call(call)
        return answer

    async def _answer(self, *arguments: object) -> Result | None:
        """A call with no arguments only asks whether this process runs."""
        match arguments:
            case Settings() as settings, int(niceness):
                lower_priority(niceness)
                pass_niceness_to_session(os.getpid())
                configure_logs(settings)
                self._runner = LeaseRunner(settings, self, BrowserPool(settings, AddressGuard(settings.allow_networks)))
            case Lease() as lease, float(received) if self._runner:
                return await self._runner.fetch(lease, received)
        return None


if __name__ == "__main__":
    gc.set_threshold(20_000, 20, 20)
    run_loop(_Child().run())

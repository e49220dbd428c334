"""The fetcher: pulls leases from the scheduler, works on many at once, and publishes results for ingest."""

import asyncio
import math
import os
import re
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import structlog

from pricewire.core.control import Control, Directive, Heartbeat, LeaseLost, ReleaseLeases, TakeLeases
from pricewire.core.errors import Unavailable
from pricewire.core.messages.leases import Lease, Result
from pricewire.core.settings import Settings
from pricewire.fetcher.background import BackgroundProcess
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.runner import LeaseRunner
from pricewire.net.guard import AddressGuard
from pricewire.runtime import metrics
from pricewire.runtime.tasks import Batcher, is_loop_busy, running

log = structlog.get_logger()

_LONG_POLL = 20.0
_RETRY_DELAY = 1.0
_RELEASE_TIMEOUT = 3.0
# Each step of a view waits for all the work that is ready before it. So while people are viewing, a busy fetcher
# takes few leases and publishes few results at a time. The rest wait in the queue, where views go first.
_VIEWS_EXPECTED_SECONDS = 1.0
_LEASES_WHILE_BUSY = 8
_RESULTS_WHILE_VIEWED = 32


class Fetcher:
    def __init__(
        self,
        settings: Settings,
        control: Control,
        publish: Callable[[Sequence[Result]], Awaitable[None]],
        name: str | None = None,
    ) -> None:
        self.name = name or re.sub(r"[^\w.:@-]", "-", f"{socket.gethostname()}:{os.getpid()}")
        self._settings = settings
        self._control = control
        self._publish = publish
        self._browser = BrowserPool(settings, AddressGuard(settings.allow_networks))
        self._background = BackgroundProcess(settings, control)
        self._results: Batcher[Result, None] = Batcher(self._publish_all, urgent=False)
        self._working: dict[str, asyncio.Task[None]] = {}
        self._finished = 0
        self._directive: Directive | None = None
        self._changed = asyncio.Event()
        """Set when the directive changes, and when a lease ends while the fetcher is full or stopping."""
        self._closed = False

    async def run(self) -> None:
        """Work until told to stop or cancelled. Leases that are unfinished by then are given back."""
        if not self._browser.available:
            log.warning("there is no browser, so only static pages can be read", remedy=self._browser.remedy)
        runner = LeaseRunner(self._settings, self._control, self._browser)
        try:
            async with running(self._send_heartbeats(), self._background.run()):
                await self._pull(runner)
        finally:
            self._closed = True
            await self._release_unfinished()
            await runner.close()

    async def _pull(self, runner: LeaseRunner) -> None:
        while True:
            await self._until(lambda: self._directive in (Directive.RUN, Directive.STOP))
            if self._directive is Directive.STOP:
                return await self._until(lambda: not self._working)
            async with running(self._take_leases(runner)):
                await self._until(lambda: self._directive is not Directive.RUN)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _take_leases(self, runner: LeaseRunner) -> None:
        urgent_at = -math.inf
        while True:
            await self._until(lambda: len(self._working) < self._settings.fetcher_capacity)
            room = self._settings.fetcher_capacity - len(self._working)
            is_viewed = time.monotonic() - urgent_at < _VIEWS_EXPECTED_SECONDS
            self._results.largest = _RESULTS_WHILE_VIEWED if is_viewed else self._settings.fetcher_capacity
            if is_viewed and await is_loop_busy():
                room = min(room, _LEASES_WHILE_BUSY)
            try:
                leases = await self._control.call(TakeLeases(fetcher=self.name, limit=room, wait=_LONG_POLL))
            except Unavailable:
                await asyncio.sleep(_RETRY_DELAY)
                continue
            received = time.monotonic()
            for lease in leases:
                urgent_at = received if lease.urgent else urgent_at
                self._working[lease.token] = asyncio.create_task(self._work(lease, runner, received))

    async def _send_heartbeats(self) -> None:
        reachable, began = True, time.monotonic()
        while True:
            beat = Heartbeat(
                fetcher=self.name,
                tokens=tuple(self._working),
                capacity=self._settings.fetcher_capacity,
                has_browser=self._browser.available,
                finished=self._finished,
                uptime=time.monotonic() - began,
            )
            try:
                reply = await self._control.call(beat)
            except Unavailable as error:
                if reachable:
                    log.warning("the scheduler cannot be reached; trying again", cause=str(error))
                reachable, pause = False, _RETRY_DELAY
            else:
                reachable, pause = True, reply.next_beat
                if self._directive is not Directive.STOP:
                    self._directive = reply.directive
                self._changed.set()
            await asyncio.sleep(pause)

    async def _work(self, lease: Lease, runner: LeaseRunner, received: float) -> None:
        try:
            result = await (self._background if self._background.takes(lease) else runner).fetch(lease, received)
            reading = result.reading
            metrics.FETCHES.labels(reading.status, reading.via).inc()
            metrics.FETCH_SECONDS.labels(reading.via).observe(time.monotonic() - received)
            log.debug("fetched", url=lease.url, status=reading.status, via=reading.via, trace=lease.trace)
            await (self._publish_all([result]) if lease.urgent else self._results.submit(result))
            self._finished += 1
        except LeaseLost:
            log.info("lease lost", url=lease.url, trace=lease.trace)
        except Unavailable:
            await self._release([lease.token])
        except Exception:
            log.exception("a result could not be published", url=lease.url, trace=lease.trace)
        finally:
            if len(self._working) >= self._settings.fetcher_capacity or self._directive is Directive.STOP:
                self._changed.set()
            del self._working[lease.token]

    async def _publish_all(self, results: list[Result]) -> list[None]:
        while not self._closed:
            try:
                await self._publish(results)
                break
            except Unavailable as error:
                log.warning("results cannot be published; trying again", cause=str(error))
                await asyncio.sleep(_RETRY_DELAY)
        return [None] * len(results)

    async def _release_unfinished(self) -> None:
        unfinished = dict(self._working)
        for work in unfinished.values():
            work.cancel()
        await asyncio.gather(*unfinished.values(), return_exceptions=True)
        if unfinished:
            await self._release(list(unfinished))

    async def _release(self, tokens: list[str]) -> None:
        with suppress(Unavailable, TimeoutError):  # They will expire instead.
            await asyncio.wait_for(self._control.call(ReleaseLeases(tokens=tuple(tokens))), _RELEASE_TIMEOUT)

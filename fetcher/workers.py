"""Runs extraction off the event loop: in a thread while pages come one by one, and in processes when they queue up."""

import asyncio
from contextlib import AsyncExitStack
from typing import NamedTuple

import structlog

from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.extract import read_page
from pricewire.runtime.channel import WorkerEnded
from pricewire.runtime.worker import WorkerProcess, serve, usable_cores

log = structlog.get_logger()

_BACKLOG_FOR_PROCESSES = 6
_MAX_PROCESSES = 4
_SHORT_BACKLOG = 2
IDLE_SECONDS = 60.0
"""After this long without a page, a process ends."""


class ExtractionJob(NamedTuple):
    page: bytes | str
    url: str
    rule: Rule | None
    content_type: str | None = None


_WARM_UP = ExtractionJob("<h1>A kettle</h1><p>$9.99</p>", "https://shop.example/", None)
"""A process's first page is slow, because it loads the word tables."""


class ExtractionPool:
    def __init__(self) -> None:
        cores = usable_cores()
        self._wanted = min(cores, _MAX_PROCESSES) if cores > 1 else 0
        self._ready: list[WorkerProcess] = []
        self._worker_tasks: set[asyncio.Task[None]] = set()
        # More threads would only take the interpreter's lock from the event loop more often.
        self._thread = asyncio.Semaphore(2)
        self._backlog = 0

    async def extract(self, job: ExtractionJob, *, urgent: bool = False) -> Reading:
        if reading := await self._in_process(job, urgent):
            return reading
        self._backlog += 1
        try:
            while self._backlog >= _BACKLOG_FOR_PROCESSES and len(self._worker_tasks) < self._wanted:
                task = asyncio.create_task(self._run_worker())
                self._worker_tasks.add(task)
                task.add_done_callback(self._worker_tasks.discard)
            async with self._thread:
                return await asyncio.to_thread(_extract, *job)
        finally:
            self._backlog -= 1

    async def close(self) -> None:
        for task in self._worker_tasks:
            task.cancel()
        await asyncio.gather(*self._worker_tasks, return_exceptions=True)

    async def _in_process(self, job: ExtractionJob, urgent: bool) -> Reading | None:
        """The reading from a worker process. None if there is no process, or it died."""
        if not self._ready:
            return None
        # The first process's backlog is kept short, for the pages that a person waits for.
        first, *others = self._ready
        may_use_first = urgent or not others or first.backlog < _SHORT_BACKLOG
        worker = min(self._ready if may_use_first else others, key=lambda worker: worker.backlog)
        try:
            reading: Reading = await worker.call(*job)
        except WorkerEnded:
            return None
        return reading

    async def _run_worker(self) -> None:
        """Start a process, and stop it once it is idle."""
        try:
            async with AsyncExitStack() as stack:
                worker = await WorkerProcess.start(__name__)
                stack.push_async_callback(worker.close)
                await worker.call(*_WARM_UP)
                self._ready.append(worker)
                stack.callback(self._ready.remove, worker)
                await worker.wait_until_idle(IDLE_SECONDS)
        except (OSError, NotImplementedError, WorkerEnded) as error:
            self._wanted = 0
            log.warning("no process for extraction could be started, so it runs in threads", cause=repr(error))


def _extract(page: bytes | str, url: str, rule: Rule | None, content_type: str | None) -> Reading:
    return read_page(page, url, content_type=content_type, rule=rule)


if __name__ == "__main__":
    serve(_extract)

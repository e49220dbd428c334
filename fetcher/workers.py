"""Keeps extraction off the event loop: in a thread while pages come one by one, in processes once they queue."""

import asyncio
import os
import pickle
import sys
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import structlog

from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.extract import read_page
from pricewire.runtime.tasks import settle_future

log = structlog.get_logger()

_BACKLOG_FOR_PROCESSES = 6
_MAX_PROCESSES = 4
_SHORT_LINE = 2
_LENGTH_BYTES = 4
IDLE_SECONDS = 60.0
"""After this long without a page, a process ends."""
_SERVE = "from pricewire.fetcher.workers import serve; serve()"


class Job(NamedTuple):
    page: bytes | str
    url: str
    rule: Rule | None
    content_type: str | None = None


class _Process:
    def __init__(self, jobs: asyncio.StreamWriter) -> None:
        self.jobs = jobs
        self.waiting: deque[asyncio.Future[Reading | None]] = deque()


class ExtractionPool:
    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._wanted = min(cores, _MAX_PROCESSES) if cores > 1 else 0
        self._ready: list[_Process] = []
        self._keepers: set[asyncio.Task[None]] = set()
        # More threads would only take the interpreter's lock from the event loop more often.
        self._thread = asyncio.Semaphore(2)
        self._backlog = 0

    async def extract(self, job: Job, *, urgent: bool = False) -> Reading:
        if reading := await self._in_process(job, urgent):
            return reading
        self._backlog += 1
        try:
            while self._backlog >= _BACKLOG_FOR_PROCESSES and len(self._keepers) < self._wanted:
                keeper = asyncio.create_task(self._keep_process())
                self._keepers.add(keeper)
                keeper.add_done_callback(self._keepers.discard)
            async with self._thread:
                return await asyncio.to_thread(_extract, job)
        finally:
            self._backlog -= 1

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    async def _in_process(self, job: Job, urgent: bool) -> Reading | None:
        """None if there is no process, or it died."""
        if not self._ready:
            return None
        # The first one's line is kept short, for the pages that a person waits for.
        first, *others = self._ready
        may_use_first = urgent or not others or len(first.waiting) < _SHORT_LINE
        process = min(self._ready if may_use_first else others, key=lambda process: len(process.waiting))
        answer: asyncio.Future[Reading | None] = asyncio.get_running_loop().create_future()
        process.waiting.append(answer)
        with suppress(RuntimeError, OSError):  # Its keeper is about to notice.
            process.jobs.write(_framed(job))
        return await answer

    async def _keep_process(self) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            # In a session of its own it hears no Ctrl-C. It ends with us however we end, as its input closes.
            child = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-c", _SERVE, stdin=pipe, stdout=pipe, start_new_session=True
            )
        except (OSError, NotImplementedError) as error:
            return self._do_without(error)
        assert child.stdin and child.stdout
        process = _Process(child.stdin)
        try:
            await child.stdout.readexactly(len(_framed("ready")))
            self._ready.append(process)
            while True:
                try:
                    length = await asyncio.wait_for(child.stdout.readexactly(_LENGTH_BYTES), IDLE_SECONDS)
                except TimeoutError:
                    if process.waiting:
                        continue
                    return None
                reading = pickle.loads(await child.stdout.readexactly(int.from_bytes(length)))
                settle_future(process.waiting.popleft(), reading)
        except EOFError as error:
            if process not in self._ready:
                self._do_without(error)
        finally:
            with suppress(ValueError):
                self._ready.remove(process)
            for answer in process.waiting:
                settle_future(answer, None)
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    def _do_without(self, error: Exception) -> None:
        self._wanted = 0
        log.warning("no process for extraction could be started, so it runs in threads", cause=str(error))


def _extract(job: Job) -> Reading:
    return read_page(job.page, job.url, content_type=job.content_type, rule=job.rule)


def _framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_LENGTH_BYTES) + body


def serve() -> None:
    """Extract for a parent process, until its pipe closes."""
    jobs, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    read_page("<h1>A kettle</h1><p>$9.99</p>")  # The first page loads the word tables.
    answers.write(_framed("ready"))
    answers.flush()
    while length := int.from_bytes(jobs.read(_LENGTH_BYTES)):
        try:
            answers.write(_framed(_extract(pickle.loads(jobs.read(length)))))
            answers.flush()
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return  # The parent has gone.

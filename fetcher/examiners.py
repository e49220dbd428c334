"""Keeps extraction off the event loop: in a thread while pages come one by one, in processes once they queue."""

import asyncio
import os
import pickle
import sys
from collections import deque
from contextlib import suppress

import structlog

from pricewire.core.tasks import settle_future
from pricewire.fetcher.examine import LENGTH_BYTES, Findings, Job, examine, framed

log = structlog.get_logger()

_BACKLOG_FOR_PROCESSES = 6
_MOST_PROCESSES = 4
_SHORT_LINE = 2
_SERVE = "from pricewire.fetcher.examine import serve; serve()"


class _Process:
    def __init__(self, jobs: asyncio.StreamWriter) -> None:
        self.jobs = jobs
        self.waiting: deque[asyncio.Future[Findings | None]] = deque()


class Examiners:
    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._wanted = min(cores, _MOST_PROCESSES) if cores > 1 else 0
        self._ready: list[_Process] = []
        self._keepers: set[asyncio.Task[None]] = set()
        # More threads would only take the interpreter's lock from the event loop more often.
        self._thread = asyncio.Semaphore(2)
        self._backlog = 0

    async def examine(self, job: Job, *, urgent: bool = False) -> Findings:
        if findings := await self._in_process(job, urgent):
            return findings
        self._backlog += 1
        try:
            while self._backlog >= _BACKLOG_FOR_PROCESSES and len(self._keepers) < self._wanted:
                keeper = asyncio.create_task(self._keep_process())
                self._keepers.add(keeper)
                keeper.add_done_callback(self._keepers.discard)
            async with self._thread:
                return await asyncio.to_thread(examine, job)
        finally:
            self._backlog -= 1

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    async def _in_process(self, job: Job, urgent: bool) -> Findings | None:
        """None if there is no process, or it died."""
        if not self._ready:
            return None
        # The first one's line is kept short, for the pages that a person waits for.
        first, *others = self._ready
        may_use_first = urgent or not others or len(first.waiting) < _SHORT_LINE
        process = min(self._ready if may_use_first else others, key=lambda process: len(process.waiting))
        answer: asyncio.Future[Findings | None] = asyncio.get_running_loop().create_future()
        process.waiting.append(answer)
        with suppress(RuntimeError, OSError):  # Its keeper is about to notice.
            process.jobs.write(framed(job))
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
            await _read_frame(child.stdout)
            self._ready.append(process)
            while True:
                findings = await _read_frame(child.stdout)
                settle_future(process.waiting.popleft(), findings)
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


async def _read_frame(stream: asyncio.StreamReader) -> object:
    return pickle.loads(await stream.readexactly(int.from_bytes(await stream.readexactly(LENGTH_BYTES))))

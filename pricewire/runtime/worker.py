"""A child process that runs one function for its parent. Calls and answers are pickled over its standard streams.

`ProcessPoolExecutor` does not fit: its workers outlive a parent that is killed, and each runs one call at a time.
"""

import asyncio
import itertools
import os
import pickle
import sys
import threading
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from pricewire.runtime.tasks import resolve_future

_LENGTH_BYTES = 4


class WorkerEnded(Exception):
    """The process ended before it answered."""


class WorkerProcess:
    """The parent's side."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._numbers = itertools.count()
        self._unanswered: dict[int, asyncio.Future[Any]] = {}
        self._used_at = time.monotonic()
        self._reader = asyncio.create_task(self._read_answers())

    @classmethod
    async def start(cls, module: str, env: Mapping[str, str] | None = None, stderr: int | None = None) -> Self:
        """Run a module that calls `serve`."""
        # In a session of its own it gets no Ctrl-C. It ends when its input closes, and so however the parent ends.
        return cls(
            await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",
                "-m",
                module,
                stdin=PIPE,
                stdout=PIPE,
                stderr=stderr,
                env=env,
                start_new_session=True,
            )
        )

    @property
    def is_running(self) -> bool:
        return not self._reader.done()

    @property
    def backlog(self) -> int:
        return len(self._unanswered)

    async def call(self, *arguments: object) -> Any:
        """What the served function returns for these arguments. Raises `WorkerEnded`."""
        assert self._process.stdin
        if not self.is_running:
            raise WorkerEnded
        number = next(self._numbers)
        answer = self._unanswered[number] = asyncio.get_running_loop().create_future()
        try:
            with suppress(RuntimeError, OSError):  # the process has just ended, which the reader will report
                self._process.stdin.write(_framed((number, arguments)))
            return await answer
        finally:
            del self._unanswered[number]
            self._used_at = time.monotonic()

    async def wait_until_idle(self, seconds: float) -> None:
        """Return when the process has ended, or has had no call for so long."""
        while self.is_running and (self._unanswered or time.monotonic() - self._used_at < seconds):
            left = seconds if self._unanswered else self._used_at + seconds - time.monotonic()
            await asyncio.wait([self._reader], timeout=left)

    async def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.gather(self._process.wait(), self._reader, return_exceptions=True)

    async def _read_answers(self) -> None:
        assert self._process.stdout
        try:
            with suppress(EOFError):
                while True:
                    length = int.from_bytes(await self._process.stdout.readexactly(_LENGTH_BYTES))
                    number, answer = pickle.loads(await self._process.stdout.readexactly(length))
                    if number in self._unanswered:
                        resolve_future(self._unanswered[number], answer)
        finally:
            for unanswered in self._unanswered.values():
                resolve_future(unanswered, None, WorkerEnded())


def serve(function: Callable[..., object], *, in_threads: bool = False) -> None:
    """The child's side: answer calls until the parent closes the pipe. `in_threads` runs them all at once."""
    calls, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    writing = threading.Lock()

    def answer(number: int, arguments: tuple[object, ...]) -> None:
        frame = _framed((number, function(*arguments)))
        with writing:
            answers.write(frame)
            answers.flush()

    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the parent has gone
        while length := int.from_bytes(calls.read(_LENGTH_BYTES)):
            call = pickle.loads(calls.read(length))
            if in_threads:
                threading.Thread(target=answer, args=call, daemon=True).start()
            else:
                answer(*call)
    os._exit(0)  # a normal exit would wait for threads that libraries have started


def _framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_LENGTH_BYTES) + body

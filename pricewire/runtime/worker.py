"""A child process that works for its parent, over a channel on its standard streams.

`ProcessPoolExecutor` does not fit: its workers outlive a parent that is killed, and each runs one call at a time.
"""

import asyncio
import os
import pickle
import sys
import threading
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from pricewire.runtime.channel import LENGTH_BYTES, Answerer, Channel, Frame


class WorkerProcess:
    """The parent's side."""

    def __init__(self, process: Process, answerer: Answerer | None) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._channel = Channel(process.stdout, process.stdin.write, answerer)
        self._used_at = time.monotonic()

    @classmethod
    async def start(
        cls,
        module: str,
        env: Mapping[str, str] | None = None,
        stderr: int | None = None,
        answerer: Answerer | None = None,
    ) -> Self:
        """Run a module that calls `serve` or `open_channel`. `answerer` takes the calls that it makes."""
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
            ),
            answerer,
        )

    @property
    def is_running(self) -> bool:
        return not self._channel.reading.done()

    @property
    def backlog(self) -> int:
        return self._channel.backlog

    async def call(self, *arguments: object) -> Any:
        """What the served function returns for these arguments. Raises `WorkerEnded`."""
        try:
            return await self._channel.call(*arguments)
        finally:
            self._used_at = time.monotonic()

    async def wait_until_idle(self, seconds: float) -> None:
        """Return when the process has ended, or has had no call for so long."""
        while self.is_running and (self.backlog or time.monotonic() - self._used_at < seconds):
            left = seconds if self.backlog else self._used_at + seconds - time.monotonic()
            await asyncio.wait([self._channel.reading], timeout=left)

    async def close(self, grace: float = 0) -> None:
        """Kill the process, unless it ends within `grace` seconds of its input being closed."""
        assert self._process.stdin
        try:
            self._process.stdin.close()
            await asyncio.wait([self._channel.reading], timeout=grace)
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()
        await asyncio.gather(self._process.wait(), self._channel.reading, return_exceptions=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def open_channel(answerer: Answerer) -> Channel:
    """The side of a child that has an event loop, and makes calls of its own."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    # Copies, so that the programs which it starts inherit neither pipe.
    calls, answers = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), calls)
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, answers)
    return Channel(reader, writer.write, answerer)


def serve(function: Callable[..., object], *, in_threads: bool = False) -> None:
    """The child's side: answer calls until the parent closes the pipe. `in_threads` runs them all at once."""
    calls, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    writing = threading.Lock()

    def answer(number: int, arguments: tuple[object, ...]) -> None:
        frame = Frame(number, answer=function(*arguments)).encode()
        with writing:
            answers.write(frame)
            answers.flush()

    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the parent has gone
        while length := int.from_bytes(calls.read(LENGTH_BYTES)):
            call = pickle.loads(calls.read(length))[:2]
            if in_threads:
                threading.Thread(target=answer, args=call, daemon=True).start()
            else:
                answer(*call)
    os._exit(0)  # a normal exit would wait for threads that libraries have started

"""Calls in both directions between two of our own processes, pickled over a pair of pipes."""

import asyncio
import itertools
import pickle
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pricewire.runtime.tasks import resolve_future

LENGTH_BYTES = 4
Answerer = Callable[..., Awaitable[object]]


class WorkerEnded(Exception):
    """The other process ended before it answered."""


class Frame(NamedTuple):
    number: int
    arguments: tuple[Any, ...] | None = None
    """Of a call. An answer has none, and the number of its call."""
    answer: object = None
    error: Exception | None = None

    def encode(self) -> bytes:
        body = pickle.dumps(tuple(self), pickle.HIGHEST_PROTOCOL)
        return len(body).to_bytes(LENGTH_BYTES) + body


class Channel:
    """One end. `answerer` takes the other end's calls, all at once; what it raises is raised there."""

    def __init__(
        self, reader: asyncio.StreamReader, write: Callable[[bytes], object], answerer: Answerer | None = None
    ) -> None:
        self._write = write
        self._unsent: list[bytes] = []
        self._numbers = itertools.count()
        self._unanswered: dict[int, asyncio.Future[Any]] = {}
        self.reading = asyncio.create_task(self._read(reader, answerer))
        """Done once the other end has closed, and the calls from it have been cancelled."""

    @property
    def backlog(self) -> int:
        return len(self._unanswered)

    async def call(self, *arguments: object) -> Any:
        """The other end's answer. Raises `WorkerEnded`."""
        if self.reading.done():
            raise WorkerEnded
        number = next(self._numbers)
        answer = self._unanswered[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(Frame(number, arguments))
            return await answer
        finally:
            del self._unanswered[number]

    def _send(self, frame: Frame) -> None:
        self._unsent.append(frame.encode())
        if len(self._unsent) == 1:
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        frames, self._unsent = self._unsent, []
        with suppress(RuntimeError, OSError):  # the other process has just ended, which the reader will report
            self._write(b"".join(frames))

    async def _read(self, reader: asyncio.StreamReader, answerer: Answerer | None) -> None:
        answering: set[asyncio.Task[None]] = set()
        try:
            with suppress(EOFError):
                while True:
                    length = int.from_bytes(await reader.readexactly(LENGTH_BYTES))
                    frame = Frame(*pickle.loads(await reader.readexactly(length)))
                    if frame.arguments is not None and answerer:
                        answering.add(task := asyncio.create_task(self._answer(answerer, frame)))
                        task.add_done_callback(answering.discard)
                    elif frame.number in self._unanswered:
                        resolve_future(self._unanswered[frame.number], frame.answer, frame.error)
        finally:
            for task in answering:
                task.cancel()
            await asyncio.gather(*answering, return_exceptions=True)
            for unanswered in self._unanswered.values():
                resolve_future(unanswered, None, WorkerEnded())

    async def _answer(self, answerer: Answerer, call: Frame) -> None:
        try:
            self._send(Frame(call.number, answer=await answerer(*call.arguments or ())))
        except Exception as error:
            self._send(Frame(call.number, error=error))

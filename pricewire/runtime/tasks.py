"""Small asyncio tools: batching under load, periodic jobs, and tasks that end with their block."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

import structlog

from pricewire.core.errors import Unavailable

log = structlog.get_logger()
Item = TypeVar("Item")
Answer = TypeVar("Answer")
Job = Callable[[], Awaitable[object]]
_BUSY_LOOP_SECONDS = 0.0003
_LONGEST_GIVING_WAY = 0.1


class Batcher(Generic[Item, Answer]):
    """Handles an item at once when idle, and together with all that arrived meanwhile when busy.

    One that is not `urgent` lets the event loop's other work go first.
    """

    def __init__(
        self, handle: Callable[[list[Item]], Awaitable[Sequence[Answer]]], largest: int = 500, *, urgent: bool = True
    ) -> None:
        self._is_urgent = urgent
        self._handle = handle
        self.largest = largest
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Answer:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            if not self._is_urgent:
                await give_way()
            batch, self._waiting = self._waiting[: self.largest], self._waiting[self.largest :]
            try:
                answers = await self._handle([item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    resolve_future(future, None, error)
            else:
                for (_, future), answer in zip(batch, answers, strict=True):
                    resolve_future(future, answer)


def resolve_future(future: asyncio.Future[Any], value: object, error: BaseException | None = None) -> None:
    """Set a future's result or exception, unless it is done or cancelled already."""
    if future.done():
        return
    if error is None:
        future.set_result(value)
    else:
        future.set_exception(error)


def run_loop(main: Coroutine[Any, Any, Answer]) -> Answer:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


async def is_loop_busy() -> bool:
    """Lets the tasks that are ready run once, and says whether there were any of note."""
    began = time.monotonic()
    await asyncio.sleep(0)
    return time.monotonic() - began > _BUSY_LOOP_SECONDS


async def give_way() -> None:
    """For work that nobody waits for: return when the event loop has nothing else to do, or after a while."""
    deadline = time.monotonic() + _LONGEST_GIVING_WAY
    while await is_loop_busy() and time.monotonic() < deadline:
        pass


async def next_tick(period: float) -> None:
    """Sleep until the next multiple of `period`. All who do so wake together, and can share a commit."""
    await asyncio.sleep(period - time.monotonic() % period)


async def run_together(*work: Coroutine[Any, Any, object]) -> None:
    """Run until all end or one fails, and raise that one failure rather than a group."""
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in work:
                group.create_task(coroutine)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__


@asynccontextmanager
async def running(*work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run `work` in the background during a block.

    Leaving the block cancels it; if it fails, the block is interrupted.
    """
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in work]
            yield
            for task in tasks:
                task.cancel()
    except BaseExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__


async def run_periodically(jobs: Mapping[Job, float]) -> None:
    """Run each job every so many seconds, never twice at once, until cancelled."""
    from pricewire.runtime.periodic import ClockSafeScheduler, IntervalFromNow

    scheduler = ClockSafeScheduler()
    for job, seconds in jobs.items():
        scheduler.add_job(_run_job, IntervalFromNow(seconds), [job], name=job.__qualname__)
    await scheduler.run()


async def _run_job(job: Job) -> None:
    try:
        await job()
    except Unavailable as error:
        log.warning("periodic job skipped", job=job.__qualname__, cause=str(error))
    except asyncio.CancelledError:
        # APScheduler would log a job that is stopped with the process as a failure.
        return

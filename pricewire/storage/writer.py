"""The queue of a process's writes. They run in order: at once when idle, and several to a commit under load."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection

from pricewire.core.errors import Unavailable
from pricewire.runtime.tasks import resolve_future
from pricewire.storage.engines import open_engine
from pricewire.storage.prepared import execute_on_sqlite
from pricewire.storage.transactions import Write, commit_group, try_commit
from pricewire.storage.wal import LOG_PRAGMAS, WriteAheadLog

_MAX_GROUP_SIZE = 64


class Writer:
    """Runs every write in one thread. The database has it on disk when it commits."""

    def __init__(self, url: URL, pragmas: Sequence[str] = ()) -> None:
        self.failed_writes = 0
        self._engine = open_engine(url, writing=True, pragmas=pragmas)
        self._thread = ThreadPoolExecutor(1, "database-write")
        self._waiting: deque[Write] = deque()
        self._draining: asyncio.Task[None] | None = None

    def submit(self, job: Callable[[Connection], object], *, is_short: bool) -> asyncio.Future[Any]:
        self._waiting.append(write := Write(job, asyncio.get_running_loop().create_future(), is_short))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return write.done

    async def on_disk(self) -> None:
        """Wait until all that has been committed is on disk."""

    async def close(self) -> None:
        """Finish the writes that are under way."""
        if self._draining:
            await asyncio.shield(self._draining)
        self._thread.shutdown()
        await self._disconnect()

    async def _drain(self) -> None:
        while self._waiting:
            group = self._next_group()
            await self._commit(group)
            for write in group:
                write.run_hooks()
            self._acknowledge(group)

    def _next_group(self) -> list[Write]:
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_GROUP_SIZE))]

    async def _commit(self, group: list[Write]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, commit_group, self._engine.connect, group)

    def _acknowledge(self, group: list[Write], error: Exception | None = None) -> None:
        for write in group:
            self.failed_writes += isinstance(write.error or error, Unavailable)
            resolve_future(write.done, write.answer, write.error or error)

    async def _disconnect(self) -> None:
        self._engine.dispose()


class SqliteWriter(Writer):
    """Commits short writes on the event loop, and acknowledges them once a thread has synced the log.

    SQLite releases the GIL for every row, so beside a busy loop a thread waits longer for it than it works. And since
    such a commit does not wait for the disk, the next step of a view can begin while the last one is being synced.
    """

    def __init__(self, url: URL) -> None:
        super().__init__(url, LOG_PRAGMAS)
        self.connection = open_engine(
            url, writing=False, pragmas=(*LOG_PRAGMAS, "synchronous=NORMAL", "busy_timeout=0")
        ).connect()
        """The event loop's, for its reads too: a commit empties the page cache of every other connection."""
        self._log = WriteAheadLog(self.connection)

    async def on_disk(self) -> None:
        await self._log.on_disk()

    def _next_group(self) -> list[Write]:
        group = [self._waiting.popleft()]
        while self._waiting and self._waiting[0].is_short == group[0].is_short and len(group) < _MAX_GROUP_SIZE:
            group.append(self._waiting.popleft())
        return group

    async def _commit(self, group: list[Write]) -> None:
        if self._log.failure:
            return
        if self._log.should_restart:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._log.finish_checkpoint)
        elif group[0].is_short and try_commit(self._locked, group) is None:
            self._log.sync()
            return
        # What failed on the loop, perhaps on another process's lock, is tried again where it may wait.
        await super()._commit(group)

    def _acknowledge(self, group: list[Write], error: Exception | None = None) -> None:
        self._log.after_sync(partial(super()._acknowledge, group))

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        self.connection.rollback()  # SQLAlchemy counts a read as the start of a transaction
        execute_on_sqlite(self.connection, "BEGIN IMMEDIATE", ())
        yield self.connection

    async def _disconnect(self) -> None:
        await self._log.close()
        self.connection.close()
        self.connection.engine.dispose()
        await super()._disconnect()

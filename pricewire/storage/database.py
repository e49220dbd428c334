"""Database access from asyncio. Reads run in a pool of threads; writes run in one thread, several to a commit.

On SQLite, `read_short` and `write_short` jobs run on the event loop instead, and only their commit runs in the thread.
SQLite releases the GIL for every row, and beside a busy loop a thread waits longer for it than it works.
"""

import asyncio
import queue
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, OperationalError

from pricewire.core.errors import Unavailable
from pricewire.runtime.tasks import resolve_future
from pricewire.storage.engines import first_line, is_postgres, open_engine

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Hook = Callable[[], object]

_READERS = 4
_MAX_GROUP_SIZE = 64
_CONFLICT_ATTEMPTS = 5


class RunAgain(Exception):
    """Raised by a job whose write is to be rolled back and tried again."""


def after_commit(connection: Connection, hook: Hook) -> None:
    """Call `hook` on the event loop once this write is on disk, before its caller goes on."""
    connection.info["after_commit"].append(hook)


@dataclass
class _Write:
    job: Callable[[Connection], object]
    done: asyncio.Future[Any]
    on_loop: bool
    answer: object = None
    error: BaseException | None = None
    hooks: list[Hook] = field(default_factory=list)


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self._is_sqlite = not is_postgres(url)
        self.engine = open_engine(url, writing=False)
        self._writing_engine = open_engine(url, writing=True)
        self._kept_connections: dict[Engine, Connection] = {}
        self._readers = ThreadPoolExecutor(_READERS, "database-read")
        self._writes: queue.SimpleQueue[_Write | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_until_closed, name="database-write", daemon=True)
        self._writer.start()
        self._closed = False
        self.failed_writes = 0
        """How many writes have found the database unusable."""

    async def read(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        self._require_open()
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, self._read, lambda on: job(on, *args, **kwargs))

    async def read_short(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """As `read`, for a job that looks up a bounded number of rows by an index."""
        if not self._is_sqlite:
            return await self.read(job, *args, **kwargs)
        await asyncio.sleep(0)  # a caller that reads in a loop must not starve the others
        self._require_open()
        try:
            return job(self._kept(self.engine), *args, **kwargs)
        except DBAPIError as error:
            raise _explained(error) from None

    async def write(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """Run `job` in a transaction and return once that is on disk.

        A job is run again after a rollback, so it changes nothing outside the database except by `after_commit`.
        """
        return await self._submit(lambda connection: job(connection, *args, **kwargs), on_loop=False)

    async def write_short(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """As `write`, for a job whose work is bounded by one batch of messages."""
        return await self._submit(lambda connection: job(connection, *args, **kwargs), on_loop=self._is_sqlite)

    async def close(self) -> None:
        """Finish the writes that are under way."""
        self._closed = True
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        await asyncio.to_thread(self._readers.shutdown)
        for connection in self._kept_connections.values():
            connection.close()
        self.engine.dispose()
        self._writing_engine.dispose()

    def _kept(self, engine: Engine) -> Connection:
        """The one SQLite connection for writes, or for the event loop's reads. A pool costs more than such a job."""
        if engine not in self._kept_connections:
            self._kept_connections[engine] = engine.connect()
        return self._kept_connections[engine]

    def _read(self, job: Callable[[Connection], Answer]) -> Answer:
        try:
            with self.engine.connect() as connection:
                return job(connection)
        except DBAPIError as error:
            raise _explained(error) from None

    def _submit(self, job: Callable[[Connection], Answer], *, on_loop: bool) -> asyncio.Future[Answer]:
        self._require_open()
        done: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._writes.put(_Write(job, done, on_loop))
        return done

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("Pricewire is stopping")

    def _write_until_closed(self) -> None:
        closing = False
        while not closing:
            taken = [self._writes.get()]
            while len(taken) < _MAX_GROUP_SIZE and not self._writes.empty():
                taken.append(self._writes.get())
            closing = None in taken
            if group := [write for write in taken if write is not None]:
                self._commit_group(group)
                self.failed_writes += sum(isinstance(write.error, Unavailable) for write in group)
                group[0].done.get_loop().call_soon_threadsafe(_finish, group)

    def _commit_group(self, group: list[_Write]) -> None:
        if len(group) > 1:
            if (error := self._try_commit(group)) is None:
                return
            # If the connection broke, the commit may have happened, so only the callers can decide to repeat it. If the
            # database is locked, trying each job alone would wait as long again for each.
            if isinstance(error, DBAPIError) and (error.connection_invalidated or _is_locked(error)):
                for write in group:
                    write.error = _explained(error)
                return
        # Run each job alone, so that one job's failure does not fail the others. Conflicts with other processes are
        # retried.
        for write in group:
            for _ in range(_CONFLICT_ATTEMPTS):
                error = self._try_commit([write])
                if error is None or not _is_conflict(error):
                    break
            write.error = _explained(error) if isinstance(error, DBAPIError) else error

    def _try_commit(self, group: list[_Write]) -> Exception | None:
        try:
            engine = self._writing_engine
            with (
                nullcontext(self._kept(engine)) if self._is_sqlite else engine.connect() as connection,
                connection.begin(),
            ):
                for on_loop, writes in groupby(group, lambda write: write.on_loop):
                    (_run_on_loop if on_loop else _run)(connection, list(writes))
        except Exception as error:
            return error
        return None


def _run(connection: Connection, writes: list[_Write]) -> None:
    for write in writes:
        connection.info["after_commit"] = write.hooks = []
        write.answer = write.job(connection)


def _run_on_loop(connection: Connection, writes: list[_Write]) -> None:
    ran: Future[None] = Future()

    def run() -> None:
        try:
            _run(connection, writes)
        except Exception as error:
            ran.set_exception(error)
        else:
            ran.set_result(None)

    writes[0].done.get_loop().call_soon_threadsafe(run)
    ran.result()


def _finish(group: list[_Write]) -> None:
    for write in group:
        try:
            for hook in write.hooks if write.error is None else ():
                hook()
        except Exception as error:
            write.error = error
        resolve_future(write.done, write.answer, write.error)


def _is_conflict(error: Exception) -> bool:
    deadlock = getattr(getattr(error, "orig", None), "sqlstate", None) in ("40001", "40P01")
    return deadlock or isinstance(error, IntegrityError | RunAgain)


def _is_locked(error: DBAPIError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


def _explained(error: DBAPIError) -> Exception:
    state = getattr(error.orig, "sqlstate", None) or ""
    # The drivers class these as operational errors, but retrying cannot fix a bad statement or an oversized value.
    lasting = state.startswith("54") or getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    demoted = state == "25006"  # read-only, as after a failover
    if (
        (isinstance(error, OperationalError | InterfaceError) and not lasting)
        or error.connection_invalidated
        or demoted
    ):
        return Unavailable(f"the database cannot be used: {first_line(error.orig)}")
    return error

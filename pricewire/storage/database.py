"""Database access from asyncio. Reads run in a pool of threads, and writes in a queue, several to a commit.

A call returns only when what it wrote, or read, is on disk. On SQLite, the short jobs run on the event loop.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError

from pricewire.core.errors import Unavailable
from pricewire.storage.engines import is_postgres, open_engine
from pricewire.storage.transactions import explained
from pricewire.storage.writer import SqliteWriter, Writer

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_READERS = 4


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.engine = open_engine(url, writing=False)
        self._readers = ThreadPoolExecutor(_READERS, "database-read")
        self._writer = Writer(url) if is_postgres(url) else SqliteWriter(url)
        self._closed = False

    @property
    def failed_writes(self) -> int:
        """How many writes have found the database unusable."""
        return self._writer.failed_writes

    async def read(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        self._require_open()
        loop = asyncio.get_running_loop()
        answer = await loop.run_in_executor(self._readers, self._read, lambda on: job(on, *args, **kwargs))
        await self.on_disk()
        return answer

    async def read_short(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """As `read`, for a job that looks up a bounded number of rows by an index."""
        answer = await self.peek(job, *args, **kwargs)
        await self.on_disk()
        return answer

    async def peek(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """As `read_short`, for an answer that stays within Pricewire: it may not be on disk yet."""
        if not isinstance(self._writer, SqliteWriter):
            return await self.read(job, *args, **kwargs)
        self._require_open()
        try:
            return job(self._writer.connection, *args, **kwargs)
        except DBAPIError as error:
            raise explained(error) from None

    async def write(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """Run `job` in a transaction and return once that is on disk.

        A job is run again after a rollback, so it changes nothing outside the database except by `after_commit`.
        """
        return await self._submit(lambda connection: job(connection, *args, **kwargs), is_short=False)

    async def write_short(
        self,
        job: Callable[Concatenate[Connection, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """As `write`, for a job whose work is bounded by one batch of messages."""
        return await self._submit(lambda connection: job(connection, *args, **kwargs), is_short=True)

    async def on_disk(self) -> None:
        """Wait until all that has been committed is on disk."""
        await self._writer.on_disk()

    async def close(self) -> None:
        """Finish the writes that are under way."""
        self._closed = True
        await asyncio.to_thread(self._readers.shutdown)
        self.engine.dispose()
        await self._writer.close()

    def _read(self, job: Callable[[Connection], Answer]) -> Answer:
        try:
            with self.engine.connect() as connection:
                return job(connection)
        except DBAPIError as error:
            raise explained(error) from None

    def _submit(self, job: Callable[[Connection], Answer], *, is_short: bool) -> asyncio.Future[Answer]:
        self._require_open()
        return self._writer.submit(job, is_short=is_short)

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("Pricewire is stopping")

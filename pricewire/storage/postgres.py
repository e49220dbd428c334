"""PostgreSQL sessions outside the pools, for what belongs to a session: advisory locks and notifications."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import psycopg
from sqlalchemy import URL

from pricewire.core.errors import PricewireError, Unavailable
from pricewire.runtime.tasks import running
from pricewire.storage.engines import CONNECT_OPTIONS, SESSION_SETTINGS, AdvisoryLock, first_line

PostgresSession = psycopg.AsyncConnection[tuple[Any, ...]]
_LOOK_EVERY = 1.0
# The session of a process that has just died may outlive it by a moment.
_TRIES_FOR_A_LOCK = 4


@asynccontextmanager
async def open_session(url: URL, **settings: str) -> AsyncIterator[PostgresSession]:
    """A connection in autocommit mode. Its failures are raised as `Unavailable`."""
    _, address = url.get_dialect()().create_connect_args(url)
    try:
        session: PostgresSession = await psycopg.AsyncConnection.connect(
            **CONNECT_OPTIONS | dict(address), autocommit=True
        )
        try:
            changes = (f"SET {name} = '{value}'" for name, value in (SESSION_SETTINGS | settings).items())
            await session.execute("; ".join(changes))
            yield session
        finally:
            await session.close()
    except psycopg.Error as error:
        raise Unavailable(f"the database cannot be used: {first_line(error)}") from None


async def try_lock(session: PostgresSession, lock: AdvisoryLock, *, shared: bool = False) -> bool:
    """Take a lock until the session ends, if it is free."""
    function = "pg_try_advisory_lock_shared" if shared else "pg_try_advisory_lock"
    answer = await session.execute(f"SELECT {function}({lock.value})")
    return await answer.fetchone() == (True,)


@asynccontextmanager
async def holding_lock(url: URL, lock: AdvisoryLock, refusal: PricewireError, *, shared: bool) -> AsyncIterator[None]:
    """Hold a lock for the length of a block, across restarts of the database. Raises `refusal` if another has it."""
    taken = asyncio.Event()

    async def hold() -> None:
        async with open_session(url) as session:
            for _ in range(_TRIES_FOR_A_LOCK):
                if await try_lock(session, lock, shared=shared):
                    taken.set()
                    # No notification comes, but this raises when the session ends.
                    async for _notification in session.notifies():
                        pass
                await asyncio.sleep(_LOOK_EVERY / 2)
        raise refusal

    async def keep() -> None:
        while True:
            try:
                await hold()
            except Unavailable:
                if not taken.is_set():
                    raise
                await asyncio.sleep(_LOOK_EVERY)

    async with running(keep()):
        await taken.wait()
        yield

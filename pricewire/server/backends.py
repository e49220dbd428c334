"""Opening the database and the bus that the settings name."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import URL, delete, func, select
from sqlalchemy.exc import DBAPIError

from pricewire.core.bus import Bus
from pricewire.core.bus.embedded import EmbeddedBus
from pricewire.core.clock import DAY
from pricewire.core.database import Database
from pricewire.core.engines import Lock, database_url, first_line, is_postgres, is_shared, migrate, open_engine
from pricewire.core.errors import PricewireError, SettingsError
from pricewire.core.home import HomeInUse, locked_home, prepare_home
from pricewire.core.settings import Settings
from pricewire.core.tables.bus import consumer_groups, installation

_NEEDS_KAFKA = (
    "another process is using the database of PRICEWIRE_DATABASE_URL; "
    "to share it, every one of them needs PRICEWIRE_KAFKA_BOOTSTRAP"
)


@asynccontextmanager
async def open_backends(settings: Settings) -> AsyncIterator[tuple[Database, Bus]]:
    url, shared = database_url(settings), is_shared(settings)
    prepare_home(settings.home)
    async with AsyncExitStack() as stack:
        if not shared:
            stack.enter_context(locked_home(settings.home))
        if settings.database_url and not is_postgres(url):
            stack.enter_context(_locked_file(url.database or ""))
        await asyncio.to_thread(migrate, url)
        # Imported late: the embedded size should not pay for the cluster's libraries.
        if is_postgres(url):
            from pricewire.core.postgres import holding

            await stack.enter_async_context(holding(url, Lock.BUS, SettingsError(_NEEDS_KAFKA), shared=shared))
        database = Database(url)
        stack.push_async_callback(database.close)
        if settings.kafka_bootstrap:
            from pricewire.core.bus.kafka import KafkaBus

            yield database, await stack.enter_async_context(KafkaBus.open(settings, database))
        else:
            yield database, await EmbeddedBus.open(database, settings.log_retention_days * DAY)


@contextmanager
def restoring(url: URL) -> Iterator[None]:
    """Around the restoring of a backup, during which no role may run.

    Kafka still holds messages from the time that was lost, about offer ids that will now be given out again.
    So the restored database becomes a new installation, which hears none of them.
    """
    engine = open_engine(url, writing=False)
    try:
        with ExitStack() as stack:
            if is_postgres(url):
                claim = select(func.pg_try_advisory_lock(Lock.BUS.value))
                if not stack.enter_context(engine.connect()).scalar(claim):
                    raise PricewireError(
                        "Pricewire is running on the database of PRICEWIRE_DATABASE_URL; stop it first"
                    )
            yield
            migrate(url)
            with engine.begin() as connection:
                connection.execute(delete(consumer_groups))
                connection.execute(delete(installation))
    except DBAPIError as error:
        raise PricewireError(f"the database cannot be used: {first_line(error.orig)}") from None
    finally:
        engine.dispose()


@contextmanager
def _locked_file(database: str) -> Iterator[None]:
    """An SQLite file outside the data folder is not guarded by that folder's lock."""
    try:
        lock = FileLock(f"{database}.lock", blocking=False, thread_local=False).acquire()
    except Timeout:
        raise HomeInUse(f"another Pricewire process is already using the database {database}") from None
    except OSError as error:
        raise SettingsError(f"cannot write beside {database} (PRICEWIRE_DATABASE_URL): {error.strerror}") from None
    with lock:
        yield

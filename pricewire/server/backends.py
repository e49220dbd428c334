"""Opening the database and the bus that the settings name."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from filelock import FileLock, Timeout

from pricewire.bus import Bus
from pricewire.bus.embedded import EmbeddedBus
from pricewire.core.clock import DAY
from pricewire.core.errors import SettingsError
from pricewire.core.settings import Settings
from pricewire.runtime.home import HomeInUse, locked_home, prepare_home
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, database_url, is_cluster, is_postgres, migrate

_NEEDS_KAFKA = (
    "another process is using the database of PRICEWIRE_DATABASE_URL; "
    "to share it, every one of them needs PRICEWIRE_KAFKA_BOOTSTRAP"
)


@asynccontextmanager
async def open_backends(settings: Settings) -> AsyncIterator[tuple[Database, Bus]]:
    url, shared = database_url(settings), is_cluster(settings)
    prepare_home(settings.home)
    async with AsyncExitStack() as stack:
        if not shared:
            stack.enter_context(locked_home(settings.home))
        if settings.database_url and not is_postgres(url):
            stack.enter_context(_locked_file(url.database or ""))
        await asyncio.to_thread(migrate, url)
        # Imported late: the embedded size should not pay for the cluster's libraries.
        if is_postgres(url):
            from pricewire.storage.postgres import holding_lock

            await stack.enter_async_context(
                holding_lock(url, AdvisoryLock.BUS, SettingsError(_NEEDS_KAFKA), shared=shared)
            )
        else:
            # SQLite releases the GIL for every row, and by default a thread waits 5 ms to get it back.
            sys.setswitchinterval(0.001)
        database = Database(url)
        stack.push_async_callback(database.close)
        if settings.kafka_bootstrap:
            from pricewire.bus.kafka.bus import KafkaBus

            yield database, await stack.enter_async_context(KafkaBus.open(settings, database))
        else:
            yield database, await EmbeddedBus.open(database, settings.log_retention_days * DAY)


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

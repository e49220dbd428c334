"""Opening the database and the bus that the settings name."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from pricewire.core.bus import Bus
from pricewire.core.bus.embedded import EmbeddedBus
from pricewire.core.clock import DAY
from pricewire.core.database import Database
from pricewire.core.engines import database_url, migrate
from pricewire.core.home import locked_home, prepare_home
from pricewire.core.settings import Settings


@asynccontextmanager
async def open_backends(settings: Settings) -> AsyncIterator[tuple[Database, Bus]]:
    url = database_url(settings)
    prepare_home(settings.home)
    async with AsyncExitStack() as stack:
        stack.enter_context(locked_home(settings.home))
        await asyncio.to_thread(migrate, url)
        database = Database(url)
        stack.push_async_callback(database.close)
        yield database, await EmbeddedBus.open(database, settings.log_retention_days * DAY)

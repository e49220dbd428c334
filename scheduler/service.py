"""The scheduler service. Every one takes events; the one that leads also lends leases."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.bus import Bus
from pricewire.core.control import Control
from pricewire.core.database import Database
from pricewire.core.messages.events import Event
from pricewire.core.settings import Settings
from pricewire.core.tasks import run_together
from pricewire.scheduler.intake import Intake
from pricewire.scheduler.leader import Leader
from pricewire.scheduler.leadership import begin_epoch
from pricewire.scheduler.store import PlanStore


class Scheduler:
    control: Control
    """Usable once `ready` is set."""

    def __init__(self, settings: Settings, database: Database, bus: Bus, address: str | None = None) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus
        self._address = address
        self.store = PlanStore(settings, bus)
        self._intake = Intake(settings, database, bus, self.store)
        self.ready = asyncio.Event()

    async def run(self) -> None:
        epoch = await self._database.write(begin_epoch, self._address)
        self.control = leader = Leader(self._settings, self._database, self._bus, epoch)

        async def announce() -> None:
            await leader.ready.wait()
            self.ready.set()

        await run_together(leader.run(), announce())

    async def accept(self, events: Sequence[Event], *, waiting: bool = False, at: float | None = None) -> str:
        """Store events, and return their trace id. `waiting` says that a person waits for the browsed offers."""
        return await self._intake.accept(events, waiting=waiting, at=at)

    async def ensure_offer(self, url: str) -> int:
        """The id of the offer at a canonical URL, which is made if it is new. It counts as no view."""

        def write(connection: Connection) -> int:
            return self.store.load_or_make(connection, [url], clock.now())[url].id

        return await self._database.write(write)

    async def leased(self) -> int:
        return await self.control.leased() if self.ready.is_set() else 0

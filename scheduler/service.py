"""The scheduler service. Every instance accepts events; the elected leader also hands out leases."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.core.control import CountLeases
from pricewire.core.errors import Unavailable
from pricewire.core.messages.events import Event
from pricewire.core.people import Actor
from pricewire.core.settings import Settings
from pricewire.runtime.tasks import run_together, running
from pricewire.scheduler.intake import Intake
from pricewire.scheduler.leadership.clock_monitor import ClockMonitor
from pricewire.scheduler.leadership.election import LeaderTerm, begin_epoch, run_election
from pricewire.scheduler.leadership.leader import Leader
from pricewire.scheduler.leadership.proxy import LeaderProxy
from pricewire.scheduler.offers.edits import OfferEdit, edit_offers
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.database import Database
from pricewire.storage.engines import is_cluster

_MAX_COUNT_SECONDS = 2.0


class Scheduler:
    def __init__(self, settings: Settings, database: Database, bus: Bus, address: str | None = None) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus
        self._address = address
        self.store = PlanStore(settings, bus)
        self._intake = Intake(settings, database, bus, self.store)
        self.control = LeaderProxy(settings, database)
        self.clock_monitor = ClockMonitor(database, bus)
        self.ready = asyncio.Event()
        """Set once this scheduler leads, or has found that another one does."""

    async def run(self) -> None:
        await retry_until_available(self.clock_monitor.catch_up)
        await run_together(self.clock_monitor.run(), self._lead_when_chosen())

    async def accept(
        self, sender: Actor, events: Sequence[Event], *, waiting: bool = False, at: float | None = None
    ) -> str:
        """Store events, and return their trace id. `waiting` says that a person waits for the browsed offers."""
        await self.clock_monitor.catch_up()
        return await self._intake.accept(sender, events, waiting=waiting, at=at)

    async def list_offer(self, person: str, url: str) -> int:
        """List the offer at a canonical URL for a person, making it if it is new. Returns its id; counts as no view."""
        return (await self._database.write(edit_offers, self._bus, self.store, person, [OfferEdit(url=url)]))[url]

    async def leased(self) -> int:
        """How many leases are out. While no scheduler leads, that is 0, since leases end with their leader."""
        with suppress(Unavailable, TimeoutError):
            return await asyncio.wait_for(self.control.call(CountLeases()), _MAX_COUNT_SECONDS)
        return 0

    async def _lead_when_chosen(self) -> None:
        if is_cluster(self._settings):
            await run_election(self._database.url, self._address or "", self._lead, self.ready.set)
        else:
            await self._lead(LeaderTerm(await self._database.write(begin_epoch)))

    async def _lead(self, term: LeaderTerm) -> None:
        leader = Leader(self._settings, self._database, self._bus, term.epoch)
        async with running(leader.run()):
            await leader.ready.wait()
            with self.control.routing_to(leader, term):
                self.ready.set()
                await asyncio.Future()

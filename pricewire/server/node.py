"""A node: one process's connections to the database and the bus, and the services that it runs on them."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from pricewire.bus import Bus
from pricewire.bus.results import publish_results
from pricewire.bus.topics import CHECKED
from pricewire.core.settings import Settings
from pricewire.net.guard import AddressGuard
from pricewire.runtime.roles import Role
from pricewire.runtime.tasks import running
from pricewire.scheduler.api import Scheduler
from pricewire.server.backends import open_backends
from pricewire.server.health import HealthCheck
from pricewire.server.waiting import CheckWaiters
from pricewire.storage.database import Database


@dataclass
class Node:
    settings: Settings
    database: Database
    bus: Bus
    guard: AddressGuard
    scheduler: Scheduler
    """Every node accepts events through this. Only one with the scheduler's role hands out leases."""
    waiters: CheckWaiters
    health: HealthCheck
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when a stop begins, so that requests which wait can end."""


@asynccontextmanager
async def open_node(
    settings: Settings, roles: Collection[Role] = tuple(Role), address: str | None = None
) -> AsyncIterator[Node]:
    """Start the roles, and stop them in reverse order on leaving. `address` is where other nodes reach this one."""
    async with open_backends(settings) as (database, bus), AsyncExitStack() as stack:
        scheduler = Scheduler(settings, database, bus, address)
        waiters = CheckWaiters(database, scheduler.clock_monitor)
        node = Node(
            settings, database, bus, AddressGuard(settings.allow_networks), scheduler, waiters, HealthCheck(database)
        )
        stack.push_async_callback(scheduler.control.close)
        stack.enter_context(bus.listening(CHECKED, node.waiters.wake))
        await stack.enter_async_context(running(bus.run()))
        # Each role is imported only where it is played: some bring heavy libraries.
        if Role.OBSERVERS in roles:
            from pricewire.observers.api import ObserverRunner

            await stack.enter_async_context(running(ObserverRunner(settings, database, bus).run()))
        if Role.INGEST in roles:
            from pricewire.ingest.api import IngestService

            await stack.enter_async_context(running(IngestService(settings, database, bus).run()))
        if Role.SCHEDULER in roles:
            await stack.enter_async_context(running(scheduler.run()))
            await scheduler.ready.wait()
        if Role.CRAWLER in roles:
            from pricewire.crawler.api import Crawler

            await stack.enter_async_context(running(Crawler(settings, database, bus).run()))
        if Role.FETCHER in roles:
            from pricewire.fetcher.api import Fetcher

            fetcher = Fetcher(settings, scheduler.control, partial(publish_results, bus.publish))
            await stack.enter_async_context(running(fetcher.run()))
        yield node

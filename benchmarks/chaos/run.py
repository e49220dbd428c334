"""One size of Pricewire, taken through its faults and then examined."""

import itertools
import random
import socket
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
from sqlalchemy import Engine, select, text

from benchmarks.chaos import witness
from benchmarks.chaos.checks import Evidence, Prices, broken_promises
from benchmarks.chaos.deployment import KEY, Api, Process, wait_for
from benchmarks.chaos.faults import LEASE_SECONDS, Faults
from benchmarks.chaos.world import FIRST_PRICE, World
from benchmarks.harness import progress
from benchmarks.harness.cluster import as_variables, own_services
from benchmarks.harness.fake_clock import FakeClock
from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core.settings import Settings
from pricewire.runtime.tasks import run_together, running
from pricewire.storage.engines import database_url, open_engine
from pricewire.storage.tables.alerts import deliveries, feed
from pricewire.storage.tables.bus import dead_letters
from pricewire.storage.tables.ingest import history
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import offer_plans

_IN_A_BURST = 10
_SETTINGS = {
    "api_key": KEY,
    "allow_networks": "127.0.0.0/8",
    "shop_delay": 0,
    "shop_concurrency": 8,
    "lease_seconds": LEASE_SECONDS,
    "browser_pages": 0,
    "recheck_budget": 0,  # a background check would hide a view that was lost
}


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    recoveries: list[float] = field(default_factory=list)
    """Seconds from the end of each burst of faults to the alert for a change made after it."""
    counts: dict[str, int] = field(default_factory=dict)
    broken: dict[str, list[str]] = field(default_factory=dict)


async def run_size(roles: list[str], fault_count: int, seed: int, folder: Path) -> Outcome:
    """`roles` is `["serve"]`, or a role for each process of a cluster."""
    folder.mkdir(parents=True)
    processes = [
        Process(role, port, folder / f"{role}-{port}.log") for role, port in zip(roles, _ports(), strict=False)
    ]
    servers = [process for process in processes if process.role in ("serve", "scheduler")]
    settings = _SETTINGS | {"home": folder / "home", "server": ",".join(server.address for server in servers)}
    with ExitStack() as stack:
        services, backends = (None, {}) if roles == ["serve"] else stack.enter_context(own_services())
        url = database_url(Settings(home=folder / "home", database_url=backends.get("database_url")))
        engine = open_engine(url, writing=False)
        stack.callback(engine.dispose)
        (folder / "home").mkdir()
        wall_clock = FakeClock(folder / "clock")
        faults, world = Faults(seed, processes, engine, wall_clock), World(seed)
        if services:
            faults.for_cluster(services, backends["kafka_bootstrap"])
        else:
            faults.for_embedded()
        variables = as_variables(settings | backends) | witness.install(folder) | wall_clock.variables
        async with (
            world.open(),
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10)) as http,
            running(*(process.supervise(variables, http) for process in processes)),
        ):
            api = Api(http, servers)
            outcome = await _torment(api, world, faults, fault_count)
            await wait_for(lambda: _is_idle(api, engine), "all queues to empty")
            evidence = _gather(engine, folder, faults, processes)
    outcome.broken = broken_promises(world, evidence)
    outcome.counts = {
        "views acknowledged": len(world.acknowledged),
        "prices answered as fresh": len(world.answered),
        "changes stored": sum(map(len, evidence.history.values())),
        "repeats seen by an observer": _repeats([event.id for event in evidence.observed["witness"]]),
        "webhooks repeated": _repeats([hook.id for hook in world.webhooks]),
    }
    return outcome


async def _torment(api: Api, world: World, faults: Faults, fault_count: int) -> Outcome:
    async def recovery() -> float:
        # The second view from now is the first that was surely sent after this moment.
        began, view = time.monotonic(), len(world.acknowledged) + 1
        await wait_for(lambda: len(world.acknowledged) > view, "the API to take events")
        await wait_for(lambda: world.was_alerted(*world.acknowledged[view]), f"an alert on {world.acknowledged[view]}")
        return time.monotonic() - began

    outcome = Outcome(faults.done)
    await faults.finish()
    alert = {"shop": world.address, "below": str(FIRST_PRICE), "cooldown": 0, "notify": [f"{world.address}/hook"]}
    await wait_for(lambda: api.call("POST", "/v1/alerts", alert), "the alert to be made")
    async with running(world.shop(api.view), world.ask(api.fresh_price)):
        await recovery()
        schedule = itertools.islice(faults.schedule(), fault_count)
        while burst := list(itertools.islice(schedule, _IN_A_BURST)):
            await run_together(*(fault() for fault in burst))
            outcome.recoveries.append(await recovery())
            progress(f"  {faults.done.total()} of {fault_count} faults; recovered in {outcome.recoveries[-1]:.1f} s")
    await faults.finish()
    return outcome


async def _is_idle(api: Api, engine: Engine) -> bool:
    """Looked at in the order in which work flows."""
    status = await api.call("GET", "/v1/status")
    # Background rechecks fall due when the clock is set ahead, and with no budget they stay so.
    if not status or status["leased"] or any((status["due_by_lane"] | {"background": 0}).values()):
        return False
    with engine.connect() as connection:
        if connection.execute(
            select(offer_plans.c.offer_id).where(offer_plans.c.asked_at.is_not(None)).limit(1)
        ).first():
            return False
    for _ in range(2):  # what one consumer has just written is another's work
        answer = await api.call("GET", "/v1/consumers")
        if not answer or any(consumer["lag"] for consumer in answer["consumers"]):
            return False
    with engine.connect() as connection:
        return not connection.execute(select(deliveries.c.id).where(deliveries.c.due_at.is_not(None))).first()


def _gather(engine: Engine, folder: Path, faults: Faults, processes: list[Process]) -> Evidence:
    points = select(offers.c.url, history.c.price).join(history, history.c.offer_id == offers.c.id)
    stored: Prices = {}
    with engine.connect() as connection:
        for url, price in connection.execute(points.order_by(history.c.at, history.c.id)):
            stored.setdefault(url, []).append(price)
        fed = connection.scalars(select(feed.c.body).order_by(feed.c.position))
        indexed = text("SELECT url FROM offers WHERE id IN (SELECT rowid FROM offer_search)")
        return Evidence(
            history=stored,
            observed={"witness": witness.witnessed(folder), "feed": [PRICE_EVENTS.decode(body) for body in fed]},
            searchable=set(connection.scalars(indexed)),
            dead_letters=set(connection.scalars(select(dead_letters.c.body))),
            malformed=faults.malformed,
            own_deaths=[process.log.name for process in processes for _ in range(process.own_deaths)],
        )


def _ports() -> list[int]:
    """Below the range for outgoing connections, so that none takes a process's port while it is dead."""
    free = []
    for port in random.sample(range(12_000, 20_000), 50):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            free.append(port)
    return free


def _repeats(ids: list[str]) -> int:
    return len(ids) - len(set(ids))

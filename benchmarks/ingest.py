"""How many results a second ingest stores, on each back end, and what each one costs.

A backlog of results waits on the bus; then ingest starts. The clock runs from its first batch until the last price
event is in the log or in Kafka. Every result makes a history point and an event, which is the dearest case.
"""

import argparse
import asyncio
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext, redirect_stderr, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import psutil
from sqlalchemy import Connection, func, select, text

from benchmarks.harness import BenchmarkError, Scorecard, describe_machine, print_table, progress
from benchmarks.harness.cluster import back_ends, cluster_settings, cpu_seconds
from pricewire.bus import Bus
from pricewire.bus.topics import PRICE_EVENTS, RESULTS
from pricewire.core import clock
from pricewire.core.messages.base import new_id
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.reading import Reading
from pricewire.core.settings import Settings
from pricewire.ingest.service import IngestService
from pricewire.runtime.logs import configure_logs
from pricewire.runtime.tasks import run_loop, running
from pricewire.server.backends import open_backends
from pricewire.storage.database import Database
from pricewire.storage.sql import chunks, insert_rows
from pricewire.storage.tables.bus import outbox
from pricewire.storage.tables.ingest import history
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import offer_plans

TARGET = 5000


@dataclass
class Figures:
    rate: float
    micros: dict[str, float]
    """Of CPU for each result, by process."""
    sizes: dict[str, float]


def url_of(offer_id: int) -> str:
    return f"https://shop-{offer_id % 200}.example/products/stainless-steel-kettle-{offer_id}"


def result_for(offer_id: int, turn: int) -> Result:
    url = url_of(offer_id)
    reading = Reading(
        url=url,
        status="ok",
        price=Decimal(5000 + offer_id % 9000 - turn).scaleb(-2),
        currency="EUR",
        availability="in_stock",
        title=f"Acme stainless steel kettle {offer_id}, 1.7 l, black",
        gtin=f"{4000000000000 + offer_id}",
        sku=f"K-{offer_id}",
        brand="Acme",
        image=f"{url}.jpg",
        evidence="json-ld: offers.price",
        checked_at=clock.to_datetime(clock.now()),
        via="http",
    )
    fetch = {"token": f"1800000000.{new_id()}", "sequence": 2**61 + turn, "trace": new_id(), "latency": 0.12}
    return Result(
        **fetch, purpose=LeasePurpose.PRICE, url=url, shop=url.split("/")[2], offer_id=offer_id, reading=reading
    )


async def prepare(settings: Settings, count: int, turns: int) -> None:
    now = clock.now()
    planned = {"tracked": True, "lane": 2, "due_at": now + clock.DAY, "checked_at": now}
    async with open_backends(settings) as (database, bus):
        for ids in chunks(range(1, count + 1), 2000):
            rows = [
                {"id": each, "url": url_of(each), "shop": url_of(each).split("/")[2], "created_at": now} for each in ids
            ]
            plans = [{"offer_id": row["id"], "shop": row["shop"], **planned} for row in rows]
            await database.write(insert_rows, offer_plans, plans)
            await database.write(insert_rows, offers, rows)
        for turn in range(1, turns + 1):
            for ids in chunks(range(1, count + 1), 2000):
                await bus.publish(RESULTS, [result_for(offer_id, turn) for offer_id in ids])


async def measure(settings: Settings, count: int, turns: int) -> Figures:
    await prepare(settings, count, turns)
    total, stored, done = count * turns, 0, asyncio.Event()
    starts: list[tuple[float, dict[str, float]]] = []
    async with open_backends(settings) as (database, bus), running(bus.run()):
        ingest, servers = IngestService(settings, database, bus), {"ingest": psutil.Process()} | back_ends(settings)

        async def store(results: list[Result]) -> None:
            nonlocal stored
            if not starts:
                starts.append((time.perf_counter(), cpu_seconds(servers)))
            await ingest.store(results)
            if (stored := stored + len(results)) >= total:
                done.set()

        async with running(bus.consume(RESULTS, "ingest", store)):
            await done.wait()
            while await database.read(lambda connection: connection.execute(select(outbox.c.id).limit(1)).first()):
                await asyncio.sleep(0.01)
            ((began, before),) = starts
            seconds, after = time.perf_counter() - began, cpu_seconds(servers)
        event = await verify(database, bus, count, turns)
        sizes = await database.read(_table_sizes, count, total)
    sizes["result on the bus"] = len(RESULTS.encode(result_for(count, turns)))
    sizes["price event on the bus"] = len(PRICE_EVENTS.encode(event))
    return Figures(total / seconds, {name: (after[name] - before[name]) / total * 1e6 for name in after}, sizes)


async def verify(database: Database, bus: Bus, count: int, turns: int) -> PriceEvent:
    events: list[PriceEvent] = []

    async def collect(batch: list[PriceEvent]) -> None:
        events.extend(batch)

    with suppress(TimeoutError):
        async with asyncio.timeout(300), running(bus.consume(PRICE_EVENTS, "benchmark", collect)):
            while len(events) < count * turns:
                await asyncio.sleep(0.05)
    seen = [(event.offer_id, event.price) for event in sorted(events, key=lambda event: event.offer_id)]
    sent = [
        (each, Decimal(5000 + each % 9000 - turn).scaleb(-2))
        for each in range(1, count + 1)
        for turn in range(1, turns + 1)
    ]
    points = await database.read(lambda connection: connection.scalar(select(func.count()).select_from(history)))
    if seen != sent or points != len(sent):
        raise BenchmarkError(f"{len(sent)} results made {points} points and {len(seen)} events, or the wrong ones")
    return events[-1]


def _table_sizes(connection: Connection, count: int, total: int) -> dict[str, float]:
    on_disk = {
        "postgresql": "SELECT pg_total_relation_size(CAST(:name AS regclass))",
        "sqlite": "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name = :name",
    }[connection.dialect.name]
    rows = {"offers": count, "readings": count, "history": total}
    return {f"row of {name}": connection.scalar(text(on_disk), {"name": name}) / each for name, each in rows.items()}


def run_size(backends: dict[str, str], count: int, turns: int) -> Figures:
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as home, Path(home, "log").open("w") as log:
        settings = Settings(**{"home": home, "database_url": None, "kafka_bootstrap": None} | backends)
        with redirect_stderr(log):  # a line for each event is part of the cost, as in production
            configure_logs(settings)
            return run_loop(measure(settings, count, turns))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ingest", description=__doc__)
    parser.add_argument("--offers", type=int, default=25_000)
    parser.add_argument("--turns", type=int, default=2, help="results for each offer (default: 2)")
    parser.add_argument("--only", choices=["embedded", "cluster"])
    options = parser.parse_args()
    print(describe_machine())
    figures = {}
    for size in [options.only] if options.only else ["embedded", "cluster"]:
        progress(f"{size}: {options.offers * options.turns:,} results")
        with (
            cluster_settings() if size == "cluster" else nullcontext({}) as backends,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process,
        ):
            figures[size] = fresh_process.submit(run_size, backends, options.offers, options.turns).result()
    card = Scorecard("One ingest process")
    for size, measured in figures.items():
        card.at_least(size, measured.rate, TARGET, "results/s")
        costs = [(f"CPU in {name}", f"{micros:.0f} µs a result") for name, micros in measured.micros.items()]
        costs += [(name, f"{bytes_each:.0f} bytes") for name, bytes_each in measured.sizes.items()]
        print_table(f"Costs, {size}", ("", "measured"), costs)
    card.print()


if __name__ == "__main__":
    main()

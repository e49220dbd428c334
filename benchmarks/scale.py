"""The scheduler with a million offers over 1,000 shops, all overdue, beside the same with a tenth of them.

Leases are timed one at a time in a scheduler whose results are being stored. Start-up and memory are those of
`pricewire serve` on the same data, working through the queue. Its shops' robots.txt forbids everything.
"""

import argparse
import asyncio
import tempfile
import time
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from random import Random

from sqlalchemy import Connection

from benchmarks.harness import BenchmarkError, Meter, Scorecard, percentile, progress, serving
from pricewire.bus.topics import RESULTS
from pricewire.core import clock
from pricewire.core.control import TakeLeases
from pricewire.core.messages.leases import Robots
from pricewire.core.reading import Reading, Status
from pricewire.core.settings import Settings
from pricewire.runtime.logs import configure_logs
from pricewire.runtime.roles import Role
from pricewire.runtime.tasks import run_loop
from pricewire.scheduler.queue.plan import Lane
from pricewire.server.node import open_node
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import offer_plans, shops

# With robots.txt on record, no request is ever sent to them.
_SHOPS = [f"127.0.0.1:{port}" for port in range(10_000, 11_000)]
_FORBIDDING = Robots(text="User-agent: *\nDisallow: /")


def fill(connection: Connection, count: int) -> None:
    now, chance = clock.now(), Random(1)
    insert_rows(
        connection, shops, [{"name": name, "robots": _FORBIDDING.model_dump() | {"at": now}} for name in _SHOPS]
    )
    for first in range(0, count, 10_000):
        shop_by_id = {number + 1: chance.choice(_SHOPS) for number in range(first, min(count, first + 10_000))}
        rows = [
            {"id": one, "url": f"http://{shop}/products/some-product-{one}", "shop": shop, "created_at": now}
            for one, shop in shop_by_id.items()
        ]
        plans = [
            {
                "offer_id": one,
                "shop": shop,
                "tracked": True,
                "lane": chance.choice((Lane.ASKED, Lane.TRACKED)).value,
                "due_at": now - chance.random() * clock.DAY,
            }
            for one, shop in shop_by_id.items()
        ]
        insert_rows(connection, offers, rows)
        insert_rows(connection, offer_plans, plans)


async def time_leases(settings: Settings, count: int, samples: int) -> list[float]:
    async with open_node(settings, ()) as node:
        await node.database.write(fill, count)
    async with open_node(settings, (Role.SCHEDULER, Role.INGEST)) as node:
        seconds, lent = [], set()
        for _ in range(samples):
            began = time.perf_counter()
            (lease,) = await node.scheduler.control.call(TakeLeases(fetcher="benchmark", limit=1, wait=10))
            seconds.append(time.perf_counter() - began)
            lent.add(lease.offer_id)
            found = Reading(status=Status.OK, price=Decimal(10), checked_at=clock.to_datetime(lease.lent_at))
            await node.bus.publish(RESULTS, [lease.answer(found)])
            await asyncio.sleep(0)
        if len(lent) != samples:
            raise BenchmarkError("an offer was lent twice")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offers", type=int, default=1_000_000)
    parser.add_argument("--leases", type=int, default=3000)
    parser.add_argument("--checks", type=int, default=30_000, help="how many the server works through")
    options = parser.parse_args()
    card, p99 = Scorecard(f"Scale: {options.offers:,} offers over {len(_SHOPS):,} shops"), []
    with ExitStack() as stack:
        for count in (options.offers // 10, options.offers):
            progress(f"{count:,} offers")
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pricewire-bench-")))
            settings = Settings(home=home, shop_delay=0, log_level="error")
            configure_logs(settings)
            p99.append(percentile(run_loop(time_leases(settings, count, options.leases)), 99) * 1000)
        card.note("a lease at p99, with a tenth of the offers", p99[0], "ms")
        card.at_most("a lease at p99", p99[1], 10, "ms")
        card.at_most("  as a multiple of that with a tenth", p99[1] / p99[0], 2)
        with serving(home=home, allow_networks="", log_level="error") as server, Meter(server.pid) as meter:
            for _ in range(300):
                if server.status()["fetches"] >= options.leases + options.checks:
                    break
                time.sleep(1)
            else:
                raise BenchmarkError("the server did not work through its queue")
        card.at_most("ready after a restart", server.startup_seconds, 5, "s")
        card.at_most("peak memory of the server", meter.peak_mb, 500, "MB")
    card.print()


if __name__ == "__main__":
    main()

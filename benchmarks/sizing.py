"""The CPU that each part of a busy cluster spends on an offer.

Every role but the fetcher runs as a process. The benchmark takes the leases over HTTP and answers them through Kafka
without fetching, since a page's cost depends on the page: `benchmarks.fetching` measures that.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime

import psutil

from benchmarks.harness import BenchmarkError, Server, describe_machine, print_table, progress
from benchmarks.harness.cluster import back_ends, cluster_settings, cpu_seconds, playing
from benchmarks.ingest import result_for, url_of
from pricewire.bus.kafka.producer import Producer
from pricewire.bus.topics import RESULTS
from pricewire.core.control import CountLeases, ReportRobots, TakeLeases
from pricewire.core.messages.bulk import BulkReport
from pricewire.core.messages.leases import Lease, Result, Robots
from pricewire.core.reading import Reading, Status
from pricewire.core.settings import Settings
from pricewire.net.remote_control import RemoteControl, open_http
from pricewire.storage.sql import chunks

_IDLE_SECONDS = 8
_CHANGING = 20
"""One recheck in so many finds a new price."""


def view_all(scheduler: Server, count: int) -> None:
    for numbers in chunks(range(count), 1000):
        scheduler.call("POST", "/v1/events", [{"type": "browse", "url": url_of(n), "max_age": 0} for n in numbers])


async def answer_all(scheduler: Server, settings: Settings, count: int, turn: int) -> None:
    def answer(lease: Lease) -> Result:
        if lease.bulk:
            no_page = Reading(status=Status.NOT_PRODUCT, checked_at=datetime.now(UTC))
            return lease.answer(no_page, bulk=BulkReport(problem="the shop has no such source"))
        number = int(lease.url.rpartition("-")[2])
        return lease.answer(result_for(number, turn * (number % _CHANGING == 0)).reading, latency=0.1)

    async with open_http() as http:
        control = RemoteControl(http, lambda: [scheduler.url], scheduler.key)
        await control.call(CountLeases())
        destination = control.destination
        producer = Producer(settings, destination.topic_prefix, destination.installation or "")
        while count > 0:
            if not (leases := await control.call(TakeLeases(fetcher="benchmark", limit=250, wait=60))):
                raise BenchmarkError(f"{count} offers were never lent")
            for lease in {lease.shop: lease for lease in leases if lease.permit.robots is None}.values():
                await control.call(ReportRobots(token=lease.token, shop=lease.shop, robots=Robots()))
            await producer.publish(RESULTS, [answer(lease) for lease in leases])
            count -= sum(not lease.bulk for lease in leases)
        await producer.close()


def settle(scheduler: Server) -> None:
    def caught_up() -> bool:
        time.sleep(2)  # asking has a cost too
        return not any(consumer["lag"] for consumer in scheduler.call("GET", "/v1/consumers")["consumers"])

    scheduler.child.wait_until(caught_up, "catch up", 900)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizing", description=__doc__)
    parser.add_argument("--offers", type=int, default=10_000)
    count = parser.parse_args().offers
    print(describe_machine())
    with ExitStack() as stack:
        variables = stack.enter_context(cluster_settings()) | {
            "home": stack.enter_context(tempfile.TemporaryDirectory(prefix="pricewire-bench-")),
            "api_key": "benchmark",
            "shop_delay": 0,
            "shop_concurrency": 10,
            "lease_seconds": 600,
        }
        names = ("scheduler", "ingest", "observers", "crawler")
        roles = {role: stack.enter_context(playing(role, variables)) for role in names}
        scheduler, settings = roles["scheduler"], Settings(**variables)
        processes = {role: psutil.Process(server.pid) for role, server in roles.items()} | back_ends(settings)

        def spent(work: Callable[[], object]) -> tuple[dict[str, float], float]:
            before, began = cpu_seconds(processes), time.monotonic()
            work()
            settle(scheduler)
            return {part: now - before[part] for part, now in cpu_seconds(processes).items()}, time.monotonic() - began

        def cost(name: str, work: Callable[[], object]) -> list[str]:
            progress(name)
            used, seconds = spent(work)
            return [name, *(f"{max(0, used[part] - idle[part] * seconds) / count * 1000:.2f}" for part in used)]

        scheduler.child.wait_until(lambda: len(scheduler.call("GET", "/v1/consumers")["consumers"]) > 8, "start")
        spent(lambda: time.sleep(_IDLE_SECONDS))
        used, seconds = spent(lambda: time.sleep(_IDLE_SECONDS))
        idle = {part: used[part] / seconds for part in used}
        rows = [
            cost("first view", lambda: view_all(scheduler, count)),
            cost("first check", lambda: asyncio.run(answer_all(scheduler, settings, count, 0))),
            cost("later view", lambda: view_all(scheduler, count)),
            cost("recheck", lambda: asyncio.run(answer_all(scheduler, settings, count, 1))),
        ]
        if (status := scheduler.status())["priced"] != count or status["fetches"] != 2 * count:
            raise BenchmarkError(f"{count} offers were each checked twice, but the status is {status}")
    print_table(f"Milliseconds of CPU for each of {count:,} offers, beyond idling", ("", *processes), rows)
    print_table("Idling", ("", *processes), [("% of a core", *(f"{share * 100:.1f}" for share in idle.values()))])


if __name__ == "__main__":
    main()

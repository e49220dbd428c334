"""How many events a second the server stores: one to a request, and in batches.

The load comes from this process, over loopback. Half of the events name new offers, and the rest follow a Zipf law.
The shops are paused, so nothing is fetched. At the end the server is killed, and every acknowledged view must be there.
"""

import argparse
import asyncio
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from random import Random

import aiohttp
import psutil
import uvloop

from benchmarks.harness import BenchmarkError, Meter, Scorecard, Server, percentile, serving

_SHOPS = [f"127.0.0.1:{port}" for port in range(1, 21)]


def events(seed: int = 1) -> Iterator[dict[str, str]]:
    chance = Random(seed)
    for count in itertools.count(1):
        number = count if chance.random() < 0.5 else int(count ** chance.random())
        tracking = "?utm_source=newsletter" if count % 4 == 0 else ""
        yield {"type": "browse", "url": f"http://{_SHOPS[number % len(_SHOPS)]}/products/item-{number}{tracking}"}


async def post_all(server: Server, bodies: Sequence[bytes], connections: int) -> list[float]:
    """Each request's seconds."""
    waiting, latencies = iter(bodies), []

    async def post(session: aiohttp.ClientSession) -> None:
        for body in waiting:
            began = time.perf_counter()
            async with session.post("/v1/events", data=body) as answer:
                text = await answer.read()
                if answer.status != 202:
                    raise BenchmarkError(f"an event was answered with {answer.status}: {text!r}")
            latencies.append(time.perf_counter() - began)

    async with aiohttp.ClientSession(server.url, headers=server.headers) as session:
        await asyncio.gather(*(post(session) for _ in range(connections)))
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--singles", type=int, default=20_000)
    parser.add_argument("--batches", type=int, default=200, help="of 1,000 events")
    options = parser.parse_args()
    stream, card = events(), Scorecard("Intake")
    singles = [json.dumps(next(stream)).encode() for _ in range(options.singles)]
    batches = [json.dumps(list(itertools.islice(stream, 1000))).encode() for _ in range(options.batches)]
    with serving() as server:
        for shop in _SHOPS:
            server.call("PATCH", f"/v1/shops/{shop}", {"paused": True})
        for name, bodies, size, connections, target in (
            ("single events", singles, 1, 64, 1000),
            ("events in batches", batches, 1000, 4, 10_000),
        ):
            with Meter(server.pid) as meter:
                began = time.perf_counter()
                latencies = uvloop.run(post_all(server, bodies, connections))
                seconds = time.perf_counter() - began
            card.at_least(name, len(bodies) * size / seconds, target, "/s")
            card.note(f"  p99 of a request, {connections} at once", percentile(latencies, 99) * 1000, "ms")
            card.note("  server CPU per event", meter.cpu_seconds / (len(bodies) * size) * 1e6, "µs")
        psutil.Process(server.pid).kill()
        ((stored,),) = server.query("SELECT sum(views) FROM offer_plans")
    acknowledged = options.singles + 1000 * options.batches
    # Views decay, by a few in a hundred thousand over this run.
    if not 0.9998 * acknowledged <= stored <= acknowledged:
        raise BenchmarkError(f"{acknowledged} views were acknowledged, and {stored:.0f} are stored")
    card.print()


if __name__ == "__main__":
    main()

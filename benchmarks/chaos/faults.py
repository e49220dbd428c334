"""The faults, and the order in which they come."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from functools import partial
from typing import Any

from kafka import KafkaProducer
from sqlalchemy import Engine, select

from benchmarks.chaos.deployment import Process, wait_for
from benchmarks.harness.cluster import Services
from benchmarks.harness.fake_clock import FakeClock
from pricewire.bus import log_store
from pricewire.bus.kafka.producer import Record
from pricewire.bus.topics import PRICE_EVENTS, RESULTS, TOPICS
from pricewire.core import clock
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.reading import Reading
from pricewire.storage.tables.alerts import feed
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offers

LEASE_SECONDS = 3
# Past every time-out: a lease's, a consumer's session in Kafka, and the leader's in PostgreSQL.
_LONG_FREEZE = 10
_SPREAD = 6.0
"""Seconds over which the faults of a burst begin."""
_MALFORMED = (b"", b"\xff\x00{", b'{"version": 99}', b"[1, 2]", b'{"id": "x", "type": "price.changed", "price": "?"}')
_CLOCK_OFFSETS = (0, -90, -3600, -3 * 86_400, 90, 3600, 3 * 86_400)
_NEVER_SERVED = Decimal("899.99")
Fault = Callable[[], Coroutine[Any, Any, object]]


class Faults:
    def __init__(self, seed: int, processes: Sequence[Process], engine: Engine, wall_clock: FakeClock) -> None:
        self._clock = wall_clock
        self._random = random.Random(seed)
        self._processes = processes
        self._engine = engine
        self._unlogged: list[Record] = []
        self._kafka: str | None = None
        self._back_ends = asyncio.Lock()  # they are restarted, or used by us, one at a time
        self.done: Counter[str] = Counter()
        self.malformed: set[bytes] = set()
        self._kinds: list[tuple[str, Fault, int]] = [
            ("duplicate messages", partial(self._inject, self._duplicates), 2),
            ("late results", partial(self._inject, self._late), 2),
            ("malformed messages", partial(self._inject, self._malformed), 2),
            ("set the clock", self._set_clock, 3),
        ]

    def for_embedded(self) -> None:
        (server,) = self._processes
        # The log has one writer, so messages are slipped into it while that one is dead.
        server.before_start = self._slip_in
        self._kinds += [
            ("kill serve", partial(self._kill, "serve"), 9),
            ("freeze serve", partial(self._freeze, "serve", LEASE_SECONDS + 2), 1),
        ]

    def for_cluster(self, services: Services, kafka: str) -> None:
        self._kafka = kafka
        for role in dict.fromkeys(process.role for process in self._processes):
            self._kinds.append((f"kill {role}", partial(self._kill, role), 1 if role == "crawler" else 3))
        self._kinds.append(("freeze fetcher", partial(self._freeze, "fetcher", LEASE_SECONDS + 2), 2))
        self._kinds.append(("freeze scheduler", partial(self._freeze, "scheduler", _LONG_FREEZE), 1))
        self._kinds.append(("freeze ingest", partial(self._freeze, "ingest", _LONG_FREEZE), 1))
        for server in ("kafka", "postgres"):
            self._kinds.append((f"restart {server}", partial(self._restart, services, server), 1))

    def schedule(self) -> Iterator[Fault]:
        """Every kind once, then shuffled packs of them by weight, so that even a short run meets each."""
        pack = list(self._kinds)
        while True:
            self._random.shuffle(pack)
            yield from (partial(self._strike, name, fault) for name, fault, _ in pack)
            pack = [kind for kind in self._kinds for _ in range(kind[2])]

    async def finish(self) -> None:
        if self._unlogged:
            await self._strike("kill serve", partial(self._kill, "serve"))
            await wait_for(lambda: not self._unlogged, "the server to start again")
        await wait_for(lambda: all(process.working for process in self._processes), "every process to start again")

    async def _strike(self, name: str, fault: Fault) -> None:
        await asyncio.sleep(self._random.uniform(0, _SPREAD))
        await fault()
        self.done[name] += 1

    async def _victim(self, role: str) -> Process:
        def working() -> list[Process]:
            return [process for process in self._processes if process.role == role and process.working]

        while True:
            await wait_for(working, f"a working {role}")
            await asyncio.sleep(self._random.uniform(0, 2))
            if victims := working():
                return self._random.choice(victims)

    async def _set_clock(self) -> None:
        """Pricewire's processes jump together. The back ends, the shop and the subscriber keep the true time."""
        self._clock.set(self._random.choice([offset for offset in _CLOCK_OFFSETS if offset != self._clock.offset]))

    async def _kill(self, role: str) -> None:
        (await self._victim(role)).kill()

    async def _freeze(self, role: str, seconds: float) -> None:
        await (await self._victim(role)).freeze(seconds)

    async def _restart(self, services: Services, server: str) -> None:
        async with self._back_ends:
            crash = ["--crash"] if self.done[f"restart {server}"] % 2 == 0 else []
            await asyncio.to_thread(services.command, "restart", server, *crash)

    async def _inject(self, make: Callable[[], list[Record]]) -> None:
        async with self._back_ends:
            records = await asyncio.to_thread(make)
            if self._kafka:
                await asyncio.to_thread(self._send_to_kafka, records)
            else:
                self._unlogged += records

    def _duplicates(self) -> list[Record]:
        with self._engine.connect() as connection:
            bodies = connection.scalars(select(feed.c.body).order_by(feed.c.position.desc()).limit(30)).all()
        events = [PRICE_EVENTS.decode(body.encode()) for body in self._random.sample(bodies, min(5, len(bodies)))]
        return [Record(PRICE_EVENTS.name, each.key, PRICE_EVENTS.encode(each)) for each in events] + self._results(0)

    def _late(self) -> list[Record]:
        return self._results(1, _NEVER_SERVED)

    def _malformed(self) -> list[Record]:
        self.malformed.add(body := self._random.choice(_MALFORMED))
        return [Record(topic, str(self._random.randrange(100)), body) for topic in TOPICS]

    def _results(self, behind: int, price: Decimal | None = None) -> list[Record]:
        """Results for the latest stored readings, `behind` them in sequence."""
        query = select(offers.c.url, offers.c.shop, readings).join(readings, readings.c.offer_id == offers.c.id)
        with self._engine.connect() as connection:
            rows = connection.execute(
                query.where(readings.c.status == "ok").order_by(offers.c.id.desc()).limit(5)
            ).all()
        found = {"status": "ok", "currency": "EUR", "availability": "in_stock", "via": "http"}
        results = [
            Result(
                token="injected",
                sequence=row.sequence - behind,
                purpose=LeasePurpose.PRICE,
                url=row.url,
                shop=row.shop,
                offer_id=row.offer_id,
                # By its fetcher's clock a late result may well be the newer.
                reading=Reading(**found, price=price or row.price, checked_at=clock.to_datetime(clock.now())),
            )
            for row in rows
        ]
        return [Record(RESULTS.name, result.key, RESULTS.encode(result)) for result in results]

    def _send_to_kafka(self, records: list[Record]) -> None:
        with closing(KafkaProducer(bootstrap_servers=self._kafka)) as producer:
            for receipt in [producer.send(topic, body, key.encode()) for topic, key, body in records]:
                receipt.get(120)

    async def _slip_in(self) -> None:
        records, self._unlogged = self._unlogged, []
        await asyncio.to_thread(self._append_to_log, records)

    def _append_to_log(self, records: list[Record]) -> None:
        with self._engine.connect() as connection:
            for topic, _key, body in records:
                log_store.append(connection, topic, [(log_store.last_position(connection) + 1, body)])

"""The relay: what was committed to the outbox goes on to Kafka, in order."""

import asyncio
from contextlib import suppress

from pricewire.bus.kafka import store
from pricewire.bus.kafka.producer import Producer, Record
from pricewire.bus.processing import retry_until_available
from pricewire.core import clock
from pricewire.runtime import metrics
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, is_postgres
from pricewire.storage.postgres import PostgresSession, open_session
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.bus import dead_letters

_BATCH = 2000
# Finds the messages that another process committed just before it died.
_LOOK_ANYWAY_EVERY = 2.0
_TAKE = f"""
    DELETE FROM outbox WHERE id = ANY(ARRAY(SELECT id FROM outbox ORDER BY id LIMIT {_BATCH}))
    RETURNING id, topic, key, body
"""
_SESSION = {
    "synchronous_commit": "off",  # a deletion that is lost only sends a message twice
    "enable_seqscan": "off",  # to the planner the table looks empty, however many dead rows it holds
    "idle_in_transaction_session_timeout": "30s",
}


class OutboxRelay:
    """Moves messages from the outbox table to Kafka.

    A lock lets one process relay at a time, which keeps their order.
    """

    def __init__(self, database: Database, producer: Producer) -> None:
        self._database = database
        self._producer = producer
        self.wake = asyncio.Event()

    async def run(self) -> None:
        await retry_until_available(self._run_shared if is_postgres(self._database.url) else self._run_alone)

    async def _run_shared(self) -> None:
        async with open_session(self._database.url, **_SESSION) as session:
            while True:
                self.wake.clear()
                await self._wait_after(await self._send_batch(session))

    async def _send_batch(self, session: PostgresSession) -> int:
        await session.execute(f"BEGIN; SELECT pg_advisory_xact_lock({AdvisoryLock.RELAY.value})", prepare=False)
        taken = await (await session.execute(_TAKE, binary=True)).fetchall()
        await self._send([Record(*row[1:]) for row in sorted(taken)])
        await session.execute("COMMIT", prepare=False)
        return len(taken)

    async def _run_alone(self) -> None:
        while True:
            self.wake.clear()
            if taken := await self._database.read(store.oldest_in_outbox, _BATCH):
                await self._send(list(taken.values()))
                await self._database.write(store.drop_from_outbox, taken)
            await self._wait_after(len(taken))

    async def _send(self, records: list[Record]) -> None:
        for (topic, _key, body), cause in (await self._producer.send(records)).items():
            metrics.DEAD_LETTERS.labels("outbox").inc()
            letter = {"consumer": "outbox", "topic": topic, "at": clock.now(), "cause": cause, "body": body}
            await self._database.write(insert_rows, dead_letters, [letter])

    async def _wait_after(self, sent: int) -> None:
        if sent < _BATCH:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_ANYWAY_EVERY):
                    await self.wake.wait()

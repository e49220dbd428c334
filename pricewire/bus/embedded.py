"""The embedded bus: a log in the database, with a position per consumer. One process writes to it.

A consumer that has a job and is up to date handles messages in the transaction that publishes them, which
saves it a commit.
"""

import asyncio
import itertools
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from sqlalchemy import Connection

from pricewire.bus import log_store
from pricewire.bus.interface import Bus, ConsumerLag, Handler, WriteJob
from pricewire.bus.processing import MessageProcessor, retry_until_available
from pricewire.bus.topics import NOTICES, PRICE_EVENTS, TOPICS, M, Topic
from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, Unavailable
from pricewire.runtime import metrics
from pricewire.runtime.tasks import give_way, next_tick, run_periodically, run_together
from pricewire.storage.database import Database
from pricewire.storage.transactions import RunAgain, after_commit

_BATCH = 1000
_REMEMBERED = 2000
_COLLECTING_SECONDS = 0.06


@dataclass
class _Cursor:
    topic: str
    position: int
    saved: int
    job: WriteJob[Any] | None
    handled: tuple[object, int] = (None, 0)
    """The last transaction in which its job ran, and the position that it will have if that commits."""
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    moving: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class _Tail:
    """A topic's messages after position `start`, in memory.

    A consumer that keeps up reads them without the database.
    """

    start: int
    last_staged: int
    messages: deque[tuple[int, Any]] = field(default_factory=deque)

    def after(self, position: int) -> list[tuple[int, Any]]:
        newer = list(itertools.takewhile(lambda entry: entry[0] > position, reversed(self.messages)))
        return newer[::-1][:_BATCH]


class EmbeddedBus(Bus):
    def __init__(self, database: Database, retention: float, last_position: int) -> None:
        super().__init__()
        self._database = database
        self._retention = retention
        self._last_staged = self._last_committed = last_position
        self._tails = {name: _Tail(last_position, last_position) for name in TOPICS}
        self._cursors: dict[str, _Cursor] = {}

    @classmethod
    async def open(cls, database: Database, retention: float) -> Self:
        await database.write(log_store.take_over_outbox)
        return cls(database, retention, await database.read(log_store.last_position))

    async def publish(self, topic: Topic[M], messages: Sequence[M]) -> None:
        await self._database.write_short(self.stage, topic, messages)

    def stage(self, connection: Connection, topic: Topic[M], messages: Sequence[M]) -> None:
        if entries := list(enumerate(messages, self._last_staged + 1)):
            self._last_staged = entries[-1][0]
            log_store.append(connection, topic.name, [(at, topic.encode(message)) for at, message in entries])
            after_commit(connection, lambda: self._committed(topic.name, entries))
            tail = self._tails[topic.name]
            before, tail.last_staged = tail.last_staged, self._last_staged
            for consumer, cursor in list(self._cursors.items()):
                if cursor.topic == topic.name:
                    _handle_at_once(connection, consumer, cursor, before, entries)

    async def consume(
        self,
        topic: Topic[M],
        consumer: str,
        handler: Handler[M],
        job: WriteJob[M] | None = None,
        *,
        urgent: bool = True,
    ) -> None:
        position = await retry_until_available(lambda: self._database.write(log_store.register, topic.name, consumer))
        cursor = self._cursors[consumer] = _Cursor(topic.name, position, saved=position, job=job)
        processor = MessageProcessor(self._database, topic, consumer, handler)
        try:
            await run_together(self._follow(cursor, processor, urgent), processor.retry_when_asked(self))
        finally:
            with suppress(Unavailable):
                await self._save_positions()
            del self._cursors[consumer]

    async def lags(self) -> list[ConsumerLag]:
        return await self._database.read(log_store.lags, {name: at.position for name, at in self._cursors.items()})

    async def rewind(self, consumer: str, to: float) -> None:
        cursor = self._cursors.get(consumer)
        async with cursor.moving if cursor else asyncio.Lock():
            position = await self._database.write(log_store.rewind, consumer, to)
            if position is None:
                raise NotFound(f"there is no consumer named {consumer!r}")
            if cursor:
                cursor.position = cursor.saved = position
                cursor.wake.set()

    async def forget(self, consumer: str) -> None:
        if consumer in self._cursors:
            raise BadInput(f"{consumer} is still running; uninstall it and restart first")
        if not await self._database.write(log_store.forget, consumer):
            raise NotFound(f"there is no consumer named {consumer!r}")

    async def run(self) -> None:
        await run_periodically({self._save_positions: 1, self._check_failed_writes: 1, self.prune: clock.MINUTE})

    async def prune(self) -> None:
        """Drop old messages that every consumer has read."""
        await self._save_positions()
        # If only `import` or `crawl` have run here, the observers have no position yet, and their messages must be
        # kept.
        waiting = () if await self._database.read(log_store.has_observers) else (NOTICES, PRICE_EVENTS)
        for topic in (topic for topic in TOPICS.values() if topic not in waiting):
            before = clock.now() - (self._retention if topic.replayable else min(self._retention, clock.HOUR))
            while await self._database.write(log_store.prune_some, topic.name, before):
                pass

    async def _follow(self, cursor: _Cursor, processor: MessageProcessor[M], urgent: bool) -> None:
        while True:
            cursor.wake.clear()
            async with cursor.moving:
                if entries := await self._next_entries(cursor):
                    await processor.deliver([message for _, message in entries])
                    cursor.position = entries[-1][0]
            if not entries:
                await cursor.wake.wait()
            if not urgent and len(entries) < _BATCH:
                await next_tick(_COLLECTING_SECONDS)
                await give_way()

    async def _next_entries(self, cursor: _Cursor) -> list[tuple[int, Any]]:
        tail = self._tails[cursor.topic]
        while cursor.position < (start := tail.start):
            if stored := await retry_until_available(
                lambda: self._database.read(log_store.entries_between, cursor.topic, cursor.position, start, _BATCH)
            ):
                return stored
            cursor.position = start
        return tail.after(cursor.position)

    def _committed(self, topic: str, entries: Sequence[tuple[int, Any]]) -> None:
        self._catch_up(entries[0][0] - 1)
        self._last_committed = entries[-1][0]
        tail = self._tails[topic]
        tail.messages.extend(entries)
        # Free what every consumer has read, since one command may hold hundreds of a crawl's pages.
        read = min((cursor.position for cursor in self._cursors.values() if cursor.topic == topic), default=0)
        while tail.messages and (len(tail.messages) > _REMEMBERED or tail.messages[0][0] <= read):
            tail.start = tail.messages.popleft()[0]
        for cursor in self._cursors.values():
            if cursor.topic == topic:
                cursor.wake.set()

    def _catch_up(self, position: int) -> None:
        """Make consumers read the table up to `position`. A write whose connection broke may have been committed all
        the same.
        """
        if position > self._last_committed:
            self._last_committed = position
            for tail in self._tails.values():
                tail.start = position
                tail.messages.clear()
            for cursor in self._cursors.values():
                cursor.wake.set()

    async def _check_failed_writes(self) -> None:
        def after_earlier_writes(connection: Connection) -> None:
            after_commit(connection, partial(self._catch_up, self._last_staged))

        if self._last_staged > self._last_committed:
            await self._database.write(after_earlier_writes)

    async def _save_positions(self) -> None:
        # Saved once a second. After a crash a consumer gets that second's messages again, as at-least-once delivery
        # allows.
        moved = {
            name: (cursor.saved, cursor.position)
            for name, cursor in self._cursors.items()
            if cursor.position != cursor.saved
        }
        if moved:
            await self._database.write_short(log_store.save_positions, moved)
            for name, (before, position) in moved.items():
                if (cursor := self._cursors.get(name)) and cursor.saved == before:
                    cursor.saved = position


def _handle_at_once(
    connection: Connection, consumer: str, cursor: _Cursor, before: int, entries: Sequence[tuple[int, Any]]
) -> None:
    """Run the consumer's job, if it has handled all of its topic up to `before`."""
    transaction, last = connection.get_transaction(), entries[-1][0]
    if cursor.job is None or (cursor.position < before and cursor.handled != (transaction, before)):
        return
    cursor.handled = transaction, last

    def advance() -> None:
        if cursor.position >= before:  # else it has been rewound
            cursor.position = last
            metrics.CONSUMED.labels(consumer).inc(len(entries))

    after_commit(connection, advance)
    try:
        cursor.job(connection, [message for _, message in entries])
    except Exception as error:
        # The consumer is then behind these positions, so it gets the messages by its handler, which isolates a bad one.
        raise RunAgain from error

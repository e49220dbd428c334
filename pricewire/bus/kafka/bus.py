"""The bus on Apache Kafka: an outbox in the database, a consumer group for each consumer."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Self

from sqlalchemy import Connection

from pricewire.bus.interface import Bus, ConsumerLag, Handler, WriteJob
from pricewire.bus.kafka import store
from pricewire.bus.kafka.admin import KafkaAdmin
from pricewire.bus.kafka.consumer import GroupMember
from pricewire.bus.kafka.producer import Producer
from pricewire.bus.kafka.relay import OutboxRelay
from pricewire.bus.kafka.store import ConsumerGroup, Installation
from pricewire.bus.notifier import PostgresNotifier
from pricewire.bus.processing import MessageProcessor, retry_until_available
from pricewire.bus.topics import REWOUND, M, Payload, Topic, WakeUpSignal
from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, Unavailable
from pricewire.core.settings import Settings
from pricewire.runtime.tasks import run_periodically, run_together, running
from pricewire.storage.database import Database
from pricewire.storage.engines import is_postgres
from pricewire.storage.sql import insert_missing, upsert_rows
from pricewire.storage.tables.bus import consumer_groups
from pricewire.storage.transactions import after_commit

# The clocks that stamp messages may be behind the one that dated the installation.
_CLOCK_SKEW = 5 * clock.MINUTE
_LOOK_FOR_REWIND_EVERY = 15.0


class KafkaBus(Bus):
    def __init__(self, settings: Settings, database: Database, installation: Installation) -> None:
        super().__init__()
        self.installation = installation.name
        self._identity = installation
        self._settings = settings
        self._database = database
        self._admin = KafkaAdmin(settings)
        self._producer = Producer(settings, settings.kafka_topic_prefix, installation.name)
        self._relay = OutboxRelay(database, self._producer)
        self._notifier = PostgresNotifier(database.url, self._call_listeners) if is_postgres(database.url) else None

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, database: Database) -> AsyncIterator[Self]:
        bus = cls(settings, database, await database.write(store.ensure_installation))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(bus._admin.close)
            stack.push_async_callback(bus._producer.close)
            await bus._admin.make_topics()
            await bus._producer.connect()
            await database.write(store.hand_over_log)
            if notifier := bus._notifier:
                stack.push_async_callback(notifier.flush)
                await stack.enter_async_context(running(notifier.run()))
                await notifier.listening.wait()
            yield bus

    async def publish(self, topic: Topic[M], messages: Sequence[M]) -> None:
        await self._producer.publish(topic, messages)

    def stage(self, connection: Connection, topic: Topic[M], messages: Sequence[M]) -> None:
        if messages:
            store.add_to_outbox(connection, topic, messages)
            after_commit(connection, self._relay.wake.set)

    async def consume(
        self,
        topic: Topic[M],
        consumer: str,
        handler: Handler[M],
        job: WriteJob[M] | None = None,
        *,
        urgent: bool = True,
    ) -> None:
        processor = _KafkaMessageProcessor(self._database, topic, consumer, handler)
        await run_together(self._follow(topic.name, consumer, processor), processor.retry_when_asked(self))

    async def lags(self) -> list[ConsumerLag]:
        groups = (await self._database.read(store.load_groups)).values()
        # Count in the reverse order of a message's path, so that one that moves on meanwhile is not missed.
        positions = await self._admin.positions([group.group_id for group in groups])
        unsent = await self._database.read(store.count_outbox)
        unread = await self._admin.count_after(positions, {group.group_id: group.topic for group in groups})
        return [
            ConsumerLag(consumer=consumer, topic=topic, lag=unread[group_id] + unsent.get(topic, 0))
            for consumer, topic, group_id in groups
        ]

    async def rewind(self, consumer: str, to: float) -> None:
        # Kafka cannot change the offsets of a group that has members, so the members switch to a new group.
        old = await self._group_of(consumer)
        new = old._replace(group_id=f"{self._group_id(consumer)}.{secrets.token_hex(3)}")
        await self._admin.place_group(new.group_id, new.topic, max(to, await self._beginning(new.topic)))
        await self._database.write(upsert_rows, consumer_groups, [new._asdict()])
        self.signal(REWOUND, consumer)

    async def forget(self, consumer: str) -> None:
        if not await self._admin.delete_group((await self._group_of(consumer)).group_id):
            raise BadInput(f"{consumer} is still running; uninstall it and restart first")
        await self._database.write(store.forget_group, consumer)

    async def run(self) -> None:
        # Topics are made again in case the brokers have been replaced by empty ones.
        await run_together(self._relay.run(), run_periodically({self._admin.make_topics: 30}))

    def signal(self, signal: WakeUpSignal[Payload], payload: Payload) -> None:
        super().signal(signal, payload)
        if self._notifier:
            self._notifier.send(signal.name, payload)

    async def _follow(self, topic: str, consumer: str, processor: MessageProcessor[M]) -> None:
        rewound = asyncio.Event()

        async def current_group() -> str:
            rewound.clear()
            return await retry_until_available(lambda: self._find_or_make_group(topic, consumer))

        with self.listening(REWOUND, lambda name: rewound.set() if name == consumer else None):
            while True:
                group = await current_group()
                member = GroupMember(
                    self._settings, self._database, ConsumerGroup(consumer, topic, group), self._identity
                )
                async with running(member.follow(processor.deliver)):
                    while await current_group() == group:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(rewound.wait(), _LOOK_FOR_REWIND_EVERY)
                with suppress(Unavailable):
                    await self._admin.delete_group(group)
                    await self._database.write(store.drop_unused_bookmarks)

    async def _group_of(self, consumer: str) -> ConsumerGroup:
        if (group := (await self._database.read(store.load_groups)).get(consumer)) is None:
            raise NotFound(f"there is no consumer named {consumer!r}")
        return group

    async def _find_or_make_group(self, topic: str, consumer: str) -> str:
        while (group := (await self._database.read(store.load_groups)).get(consumer)) is None:
            first = ConsumerGroup(consumer, topic, self._group_id(consumer))
            await self._admin.place_group(first.group_id, topic, await self._beginning(topic))
            await self._database.write(insert_missing, consumer_groups, [first._asdict()])
        return group.group_id

    async def _beginning(self, topic: str) -> float:
        """A time before the installation's first message, even if the clock that dated the installation was ahead."""
        return min(self._identity.created_at, await self._admin.latest_time(topic)) - _CLOCK_SKEW

    def _group_id(self, consumer: str) -> str:
        return f"{self._settings.kafka_topic_prefix}pricewire.{self.installation}.{consumer}"


class _KafkaMessageProcessor(MessageProcessor[M]):
    def _keep(self, connection: Connection, letter: dict[str, Any]) -> None:
        store.keep_dead_letter(connection, letter)

"""One process's membership of a consumer group."""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from kafka import KafkaConsumer
from kafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError

from pricewire.bus.kafka.bookmarks import (
    Bookmark,
    load_bookmarks,
    resume_forgotten,
    resume_out_of_range,
    save_bookmarks,
)
from pricewire.bus.kafka.clients import INSTALLATION_HEADER, KafkaClient
from pricewire.bus.kafka.store import ConsumerGroup, Installation
from pricewire.bus.processing import retry_until_available
from pricewire.core.errors import Unavailable
from pricewire.core.settings import Settings
from pricewire.storage.database import Database

log = structlog.get_logger()
_POLL_MS = 500
_FIRST_BATCH = 250
_MAX_BATCH_SIZE = 2000
# A rebalance waits for the batches in hand, so a slow consumer is given smaller ones.
_SECONDS_A_BATCH = 3.0
_SAVE_BOOKMARKS_EVERY = 5.0


class GroupMember:
    """Polls one topic as a member of a consumer group.

    Partitions are reassigned only during a poll, and a poll starts only after the previous batch has been handled and
    its commit sent. So no offset is committed early, and an orderly rebalance repeats nothing.
    """

    def __init__(
        self, settings: Settings, database: Database, group: ConsumerGroup, installation: Installation
    ) -> None:
        self._database = database
        self._group = group
        self._polled: dict[int, Bookmark] = {}
        """The last message of each partition, from the batch in hand."""
        self._unsaved: dict[int, Bookmark] = {}
        self._saved_at = -math.inf
        self._without_offset: set[Any] = set()
        self._mark = INSTALLATION_HEADER, installation.name.encode()
        self._since_ms = installation.created_at * 1000
        self._batch_size = _FIRST_BATCH
        self._commit: Any = None
        self._warned = False
        self._client = KafkaClient(
            settings,
            partial(_subscribed, settings.kafka_topic_prefix + group.topic),
            close=lambda consumer: consumer.close(autocommit=False, timeout_ms=1000),
            group_id=group.group_id,
            enable_auto_commit=False,
            auto_offset_reset="none",
            allow_auto_create_topics=False,
            metrics_enabled=False,
            session_timeout_ms=6000,  # the least that brokers allow by default
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=600_000,
            fetch_max_wait_ms=_POLL_MS,
            fetch_max_bytes=4 * 2**20,
            metadata_max_age_ms=30_000,
        )

    async def follow(self, deliver: Callable[[list[bytes]], Awaitable[None]]) -> None:
        try:
            while True:
                bodies = await retry_until_available(self._poll)
                began = time.monotonic()
                await deliver(bodies)
                self._unsaved |= self._polled
                affordable = _SECONDS_A_BATCH * len(bodies) / max(time.monotonic() - began, 1e-3)
                self._batch_size = max(10, min(int(affordable), 2 * self._batch_size, _MAX_BATCH_SIZE))
        finally:
            await self._client.close()
            await self._save_bookmarks()

    async def _poll(self) -> list[bytes]:
        while True:
            if time.monotonic() - self._saved_at >= _SAVE_BOOKMARKS_EVERY:
                await self._save_bookmarks()
            if bodies := await self._client.call(self._next_batch):
                return bodies
            if self._without_offset:
                await self._save_bookmarks()
                bookmarks = await self._database.read(load_bookmarks, self._group.group_id)
                await self._client.call(self._resume, bookmarks)

    async def _save_bookmarks(self) -> None:
        if self._unsaved:
            with suppress(Unavailable):
                await self._database.write(save_bookmarks, self._group.group_id, self._unsaved)
                self._unsaved = {}
            self._saved_at = time.monotonic()

    def _resume(self, consumer: Any, bookmarks: dict[int, Bookmark]) -> None:
        partitions, self._without_offset = self._without_offset & consumer.assignment(), set()
        resume_forgotten(consumer, self._group.consumer, partitions, bookmarks)

    def _next_batch(self, consumer: Any) -> list[bytes]:
        """The next messages. Returns none if the bookmarks are due to be saved, or some partitions have no offset."""
        moved, self._polled = True, {}
        while True:
            if moved or self._commit.failed():
                self._commit = consumer.commit_async()
            if self._client.closing.is_set():
                return []
            try:
                polled = consumer.poll(_POLL_MS, self._batch_size)
            except NoOffsetForPartitionError as error:
                self._without_offset = set(error.args[0])
                return []
            except OffsetOutOfRangeError as error:
                resume_out_of_range(consumer, self._group.consumer, error.args[0])
                moved = True
                continue
            self._polled |= {at.partition: Bookmark(some[-1].offset, some[-1].timestamp) for at, some in polled.items()}
            if ours := [record.value or b"" for some in polled.values() for record in some if self._is_ours(record)]:
                return ours
            moved = bool(polled)
            if self._unsaved and time.monotonic() - self._saved_at >= _SAVE_BOOKMARKS_EVERY:
                return []

    def _is_ours(self, record: Any) -> bool:
        if self._mark in record.headers:
            return True
        if record.timestamp < self._since_ms:
            return False
        foreign = any(name == INSTALLATION_HEADER for name, _ in record.headers)
        if foreign and not self._warned:
            self._warned = True
            remedy = "give each its own PRICEWIRE_KAFKA_TOPIC_PREFIX"
            log.warning("skipping the messages of another installation", group=self._group.group_id, remedy=remedy)
        return not foreign


def _subscribed(topic: str, **options: Any) -> Any:
    consumer = KafkaConsumer(topic, **options)
    consumer.partitions_for_topic(topic)  # or the group's first assignment is empty, and has to be made again
    return consumer

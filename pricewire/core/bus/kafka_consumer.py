"""One process's membership of a consumer group."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import structlog
from kafka import KafkaConsumer

from pricewire.core.bus.delivery import persist
from pricewire.core.bus.kafka_clients import INSTALLATION_HEADER, KafkaClient
from pricewire.core.bus.kafka_store import Installation
from pricewire.core.settings import Settings

log = structlog.get_logger()
_POLL_MS = 500
_FIRST_BATCH = 250
_LARGEST_BATCH = 2000
# A rebalance waits for the batches in hand, so a slow consumer is given smaller ones.
_SECONDS_A_BATCH = 3.0


class Member:
    """Partitions change hands only during a poll, and a poll begins only when all before it has been handled and
    its commit is on the way. So no offset is committed early, and an orderly rebalance repeats nothing."""

    def __init__(self, settings: Settings, topic: str, group: str, installation: Installation) -> None:
        self._group = group
        self._mark = INSTALLATION_HEADER, installation.name.encode()
        self._since_ms = installation.created_at * 1000
        self._most = _FIRST_BATCH
        self._commit: Any = None
        self._warned = False
        self._client = KafkaClient(
            settings,
            partial(_subscribed, settings.kafka_topic_prefix + topic),
            close=lambda consumer: consumer.close(autocommit=False, timeout_ms=1000),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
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
                bodies = await persist(lambda: self._client.call(self._next_batch))
                began = time.monotonic()
                await deliver(bodies)
                affordable = _SECONDS_A_BATCH * len(bodies) / max(time.monotonic() - began, 1e-3)
                self._most = max(10, min(int(affordable), 2 * self._most, _LARGEST_BATCH))
        finally:
            await self._client.close()

    def _next_batch(self, consumer: Any) -> list[bytes]:
        moved = True
        while True:
            if moved or self._commit.failed():
                self._commit = consumer.commit_async()
            if self._client.closing.is_set():
                return []
            polled = consumer.poll(_POLL_MS, self._most)
            if ours := [record.value or b"" for some in polled.values() for record in some if self._is_ours(record)]:
                return ours
            moved = bool(polled)

    def _is_ours(self, record: Any) -> bool:
        if self._mark in record.headers:
            return True
        if record.timestamp < self._since_ms:
            return False
        foreign = any(name == INSTALLATION_HEADER for name, _ in record.headers)
        if foreign and not self._warned:
            self._warned = True
            remedy = "give each its own PRICEWIRE_KAFKA_TOPIC_PREFIX"
            log.warning("skipping the messages of another installation", group=self._group, remedy=remedy)
        return not foreign


def _subscribed(topic: str, **options: Any) -> Any:
    consumer = KafkaConsumer(topic, **options)
    consumer.partitions_for_topic(topic)  # or the group's first assignment is empty, and has to be made again
    return consumer

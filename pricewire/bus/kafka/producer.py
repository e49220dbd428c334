"""Sending to Kafka: in order, once despite retries, and no faster than the brokers take it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaTimeoutError, MessageSizeTooLargeError, RecordListTooLargeError, UnknownError
from kafka.partitioner.default import DefaultPartitioner, murmur2

from pricewire.bus.kafka.admin import size_limit
from pricewire.bus.kafka.clients import INSTALLATION_HEADER, KafkaClient
from pricewire.bus.topics import M, TooLarge, Topic
from pricewire.core.settings import Settings

_MAX_SEND_SECONDS = 15.0
_BATCH_BYTES = 256 * 1024
# Below the 100 MB at which brokers and consumers, by default, drop the connection instead of answering.
_MAX_REQUEST_BYTES = 90 * 2**20
_HEADER_BYTES = 200


class Record(NamedTuple):
    topic: str
    key: str
    body: bytes


class _ByKey(DefaultPartitioner):  # type: ignore[misc]
    """Kafka's default choice of partition, but without sorting the partitions again for every record."""

    def partition(self, topic: str, _key: bytes, key: bytes, _value: bytes, _body: bytes, cluster: Any) -> int:
        return int(murmur2(key) & 0x7FFFFFFF) % len(cluster.partitions_for_topic(topic))


class Producer:
    def __init__(self, settings: Settings, topic_prefix: str, installation: str) -> None:
        self.topic_prefix = topic_prefix
        self.installation = installation
        self._limits: dict[str, int] = {}
        self._admin = KafkaClient(settings, KafkaAdminClient, close=lambda admin: admin.close())
        self._client = KafkaClient(
            settings,
            KafkaProducer,
            close=_abandon,
            partitioner=_ByKey(),
            enable_idempotence=True,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            max_block_ms=10_000,
            max_request_size=_MAX_REQUEST_BYTES,
            batch_size=_BATCH_BYTES,
            # Every send ends with a flush, so lingering costs no time, and keeps its records in one request.
            linger_ms=1000,
            # We time out whole sends much sooner. If the library expired single batches, later ones could overtake
            # them.
            delivery_timeout_ms=600_000,
        )

    async def connect(self) -> None:
        await self._client.call(lambda _producer: None)

    async def publish(self, topic: Topic[M], messages: Sequence[M]) -> None:
        records = [Record(topic.name, message.key, topic.encode(message)) for message in messages]
        if refused := await self.send(records):
            raise TooLarge(
                {each.id: refused[record] for each, record in zip(messages, records, strict=True) if record in refused}
            )

    async def send(self, records: Sequence[Record]) -> dict[Record, str]:
        """Return once the brokers have stored the records. Gives those that are too large for their topic, and why.

        One call is served at a time, which is all the back-pressure that the library's unbounded buffer needs.
        """
        if not records:
            return {}
        refused, group, room = list[Record](), list[Record](), math.inf
        for record in records:
            size = len(record.body) + _HEADER_BYTES
            if size > await self._limit_for(record.topic, size):
                refused.append(record)
                continue
            # The limit holds for a whole batch, and the library's splitting of batches also fails records that fit.
            if size > room:
                refused += await self._client.call(self._send, group)
                group, room = [], math.inf
            if (limit := self._limits[record.topic]) < _BATCH_BYTES:
                room = min(room, limit)
            group.append(record)
            room -= size
        refused += await self._client.call(self._send, group) if group else []
        return {record: await self._refusal(record) for record in refused}

    async def close(self) -> None:
        await self._client.close()
        await self._admin.close()

    async def _size_limit(self, topic: str) -> int | None:
        limit = await self._admin.call(size_limit, self.topic_prefix + topic)
        self._limits[topic] = min(limit or _MAX_REQUEST_BYTES, _MAX_REQUEST_BYTES)
        return limit and self._limits[topic]

    async def _limit_for(self, topic: str, size: int) -> int:
        """The topic's limit. It is read again for a record that exceeds it, since an operator may have raised it."""
        if size > self._limits.get(topic, 0):
            await self._size_limit(topic)
        return self._limits[topic]

    async def _refusal(self, record: Record) -> str:
        cause = (
            f"a message of {len(record.body)} bytes is too large for the Kafka topic {self.topic_prefix}{record.topic}"
        )
        limit = await self._size_limit(record.topic)
        return f"{cause}, which takes {limit} (max.message.bytes)" if limit else f"{cause} (max.message.bytes)"

    def _send(self, producer: Any, records: Sequence[Record]) -> list[Record]:
        """Gives the records that the brokers refuse for their size. The library splits a batch down to those."""
        headers = [(INSTALLATION_HEADER, self.installation.encode())]
        receipts = [
            producer.send(self.topic_prefix + topic, body, key.encode(), headers) for topic, key, body in records
        ]
        self._flush(producer, receipts)
        refused = []
        for record, receipt in zip(records, receipts, strict=True):
            try:
                if not receipt.succeeded():
                    receipt.get(_MAX_SEND_SECONDS)
            except (MessageSizeTooLargeError, RecordListTooLargeError):
                refused.append(record)
        return refused

    def _flush(self, producer: Any, receipts: list[Any]) -> None:
        deadline = time.monotonic() + _MAX_SEND_SECONDS
        # A flush does not wait for the halves of a batch that had to be split, and may raise UnknownError for it.
        while not all(receipt.is_done for receipt in receipts):
            if self._client.closing.is_set() or time.monotonic() > deadline:
                raise KafkaTimeoutError("the brokers have not confirmed what was sent")
            with suppress(KafkaTimeoutError, UnknownError):
                producer.flush(0.5)


def _abandon(producer: Any) -> None:
    """Close a producer without flushing it. The callers send their unconfirmed records again, in order."""
    try:
        producer.close(timeout=0)
    except KafkaTimeoutError:
        # `close` begins with a flush, and when that fails it leaves the sending thread running.
        producer._sender.force_close()

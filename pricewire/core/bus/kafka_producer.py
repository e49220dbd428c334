"""Sending to Kafka: in order, once despite retries, and no faster than the brokers take it."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError, MessageSizeTooLargeError
from kafka.partitioner.default import DefaultPartitioner, murmur2

from pricewire.core.bus.kafka_clients import INSTALLATION_HEADER, LARGEST_MESSAGE, KafkaClient
from pricewire.core.bus.topics import M, Topic
from pricewire.core.errors import BadInput
from pricewire.core.settings import Settings

_LONGEST_SEND = 15.0
_BATCH_BYTES = 256 * 1024


class Record(NamedTuple):
    topic: str
    key: str
    body: bytes


class _ByKey(DefaultPartitioner):  # type: ignore[misc]
    """The usual choice, without sorting the partitions anew for every record."""

    def partition(self, topic: str, _key: bytes, key: bytes, _value: bytes, _body: bytes, cluster: Any) -> int:
        return int(murmur2(key) & 0x7FFFFFFF) % len(cluster.partitions_for_topic(topic))


class Producer:
    def __init__(self, settings: Settings, topic_prefix: str, installation: str) -> None:
        self.topic_prefix = topic_prefix
        self.installation = installation
        self._refused_size = LARGEST_MESSAGE - 2**16  # a key and headers count too
        self._client = KafkaClient(
            settings,
            KafkaProducer,
            close=_abandon,
            partitioner=_ByKey(),
            enable_idempotence=True,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            max_block_ms=10_000,
            max_request_size=LARGEST_MESSAGE,
            batch_size=_BATCH_BYTES,
            # Every send ends with a flush, so lingering costs no time, and keeps its records in one request.
            linger_ms=1000,
            # We give up long before, on all at once. If single batches expired, later ones could overtake them.
            delivery_timeout_ms=600_000,
        )

    async def connect(self) -> None:
        await self._client.call(lambda _producer: None)

    async def publish(self, topic: Topic[M], messages: Sequence[M]) -> None:
        if refused := await self.send([Record(topic.name, message.key, topic.encode(message)) for message in messages]):
            raise BadInput(f"a message of {len(refused[0].body)} bytes is too large for the topic {topic.name}")

    async def send(self, records: Sequence[Record]) -> list[Record]:
        """Return once the brokers have stored the records, with those that they will never take.

        One call is served at a time, which is all the back-pressure that the library's unbounded buffer needs.
        """
        return await self._client.call(self._send, records) if records else []

    async def close(self) -> None:
        await self._client.close()

    def _send(self, producer: Any, records: Sequence[Record]) -> list[Record]:
        headers = [(INSTALLATION_HEADER, self.installation.encode())]
        receipts = [
            producer.send(self.topic_prefix + topic, body, key.encode(), headers)
            for topic, key, body in records
            if len(body) < self._refused_size
        ]
        refused = [record for record in records if len(record.body) >= self._refused_size]
        self._flush(producer)
        try:
            for receipt in receipts:
                if not receipt.succeeded():
                    receipt.get(_LONGEST_SEND)
        except MessageSizeTooLargeError:
            # An operator's topic has a lower limit. This fails the whole call; the next one leaves the culprit out.
            largest = max(len(record.body) for record in records if len(record.body) < self._refused_size)
            self._refused_size = max(largest, _BATCH_BYTES)
            raise
        return refused

    def _flush(self, producer: Any) -> None:
        deadline = time.monotonic() + _LONGEST_SEND
        while True:
            try:
                producer.flush(0.5)
                return
            except KafkaTimeoutError:
                if self._client.closing.is_set() or time.monotonic() > deadline:
                    raise KafkaTimeoutError("the brokers have not confirmed what was sent") from None


def _abandon(producer: Any) -> None:
    """Close without sending what is left: that is sent again, in order, by whoever still wants it sent."""
    try:
        producer.close(timeout=0)
    except KafkaTimeoutError:
        # `close` begins with a flush, and when that fails it leaves the sending thread running.
        producer._sender.force_close()

"""Topics and offsets in Kafka."""

from collections.abc import Mapping
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import NoError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code
from kafka.structs import OffsetAndMetadata

from pricewire.bus.kafka.clients import KafkaClient
from pricewire.bus.topics import DEAD_LETTERS, TOPICS
from pricewire.core.clock import DAY
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.core.settings import Settings

Offsets = dict[Any, int]
"""By `TopicPartition`."""
_MAX_MESSAGE_BYTES = 32 * 2**20
"""For the topics that we make. A sitemap's result may list 50,000 URLs."""


class KafkaAdmin:
    """Makes topics, and reads and sets consumer groups' offsets. Callers name topics without their prefix."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._prefix = settings.kafka_topic_prefix
        self._client = KafkaClient(settings, KafkaAdminClient, close=lambda admin: admin.close())

    async def make_topics(self) -> None:
        """Make the topics that are missing. Existing ones keep their operator's settings."""
        await self._client.call(self._make_topics)

    async def place_group(self, group: str, topic: str, at: float) -> None:
        """Have a group start with the first message from the time `at`. One that has members is left alone."""
        await self._client.call(self._place_group, group, topic, at)

    async def latest_time(self, topic: str) -> float:
        """The time of the topic's newest message, or 0 if it has none."""

        def look(admin: Any) -> float:
            newest = admin.list_partition_offsets(
                dict.fromkeys(self._partitions(admin, topic), OffsetSpec.MAX_TIMESTAMP)
            )
            return float(max(0, *(found.timestamp for found in newest.values())) / 1000)

        return await self._client.call(look)

    async def delete_group(self, group: str) -> bool:
        """Delete a consumer group. Returns false if it still has members."""
        outcomes = await self._client.call(lambda admin: admin.delete_groups([group]))
        return outcomes[group] in ("OK", "GroupIdNotFoundError")

    async def positions(self, groups: list[str]) -> dict[str, Offsets]:
        committed = await self._client.call(lambda admin: admin.list_group_offsets(groups)) if groups else {}
        return {group: {part: at.offset for part, at in committed.get(group, {}).items()} for group in groups}

    async def count_after(self, positions: Mapping[str, Offsets], topics: Mapping[str, str]) -> dict[str, int]:
        """How many messages each group has yet to read, given its offsets and its topic."""

        def count(admin: Any) -> dict[str, int]:
            partitions = self._partitions(admin, *set(topics.values()))
            first, ends = (_offsets(admin, partitions, edge) for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST))
            return {
                group: sum(
                    max(0, ends[part] - max(first[part], positions[group].get(part, 0)))
                    for part in partitions
                    if part.topic == self._prefix + topic
                )
                for group, topic in topics.items()
            }

        return await self._client.call(count) if topics else {}

    async def close(self) -> None:
        await self._client.close()

    def _make_topics(self, admin: Any) -> None:
        wanted = {self._prefix + name for name in (*TOPICS, DEAD_LETTERS.name)}
        if not (missing := sorted(wanted - set(admin.list_topics()))):
            return
        replicas = self._settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
        layout = {
            "num_partitions": self._settings.kafka_partitions,
            "replication_factor": replicas,
            "configs": {
                "retention.ms": str(round(self._settings.log_retention_days * DAY * 1000)),
                "max.message.bytes": str(_MAX_MESSAGE_BYTES),
                "min.insync.replicas": "2" if replicas >= 3 else "1",
                # With the sender's own timestamps, a wrong clock would make brokers refuse a message or drop it early.
                "message.timestamp.type": "LogAppendTime",
            },
        }
        for topic in admin.create_topics(dict.fromkeys(missing, layout), raise_errors=False)["topics"]:
            if (error := for_code(topic["error_code"])) not in (NoError, TopicAlreadyExistsError):
                cause = f"cannot make the Kafka topic {topic['name']}: {topic.get('error_message') or error.__name__}"
                if "ReplicationFactor" in error.__name__ and self._settings.kafka_replicas:
                    raise SettingsError(f"PRICEWIRE_KAFKA_REPLICAS: {cause}")
                raise Unavailable(cause)
        admin.wait_for_topics(missing, 30_000)

    def _place_group(self, admin: Any, group: str, topic: str, at: float) -> None:
        partitions = self._partitions(admin, topic)
        ends = _offsets(admin, partitions, OffsetSpec.LATEST)
        found = _offsets(admin, partitions, max(0, int(at * 1000)))
        starts = {part: OffsetAndMetadata(found[part] if found[part] >= 0 else ends[part]) for part in partitions}
        for error in admin.alter_group_offsets(group, starts).values():
            if error is not NoError and error.retriable:
                raise error()

    def _partitions(self, admin: Any, *topics: str) -> list[Any]:
        partitions = []
        for topic in admin.describe_topics([self._prefix + name for name in topics]):
            if not topic["partitions"]:
                raise UnknownTopicOrPartitionError(topic["name"])
            partitions += [TopicPartition(topic["name"], part["partition_index"]) for part in topic["partitions"]]
        return partitions


def size_limit(admin: Any, topic: str) -> int | None:
    """The `max.message.bytes` in force for a topic, which is named in full. None if we may not read it."""
    described = admin.describe_configs([ConfigResource("TOPIC", topic, ["max.message.bytes"])], config_filter="all")
    setting = described["topic"][topic].get("max.message.bytes")
    return int(setting["value"]) if setting else None


def _offsets(admin: Any, partitions: list[Any], at: object) -> Offsets:
    return {part: found.offset for part, found in admin.list_partition_offsets(dict.fromkeys(partitions, at)).items()}

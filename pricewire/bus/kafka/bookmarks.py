"""Resuming a consumer whose offset Kafka has lost.

Brokers forget a group's offsets once it has had no member for `offsets.retention.minutes`, and drop old messages
whether they were read or not. So each partition's last handled message is saved in the database too, as a bookmark.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import structlog
from sqlalchemy import Connection, select

from pricewire.runtime import metrics
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.bus import consumer_bookmarks

log = structlog.get_logger()


class Bookmark(NamedTuple):
    position: int
    timestamp: int
    """Tells this message from one at the same offset of a topic that has been made anew."""


def load_bookmarks(connection: Connection, group: str) -> dict[int, Bookmark]:
    rows = connection.execute(select(consumer_bookmarks).filter_by(group_id=group))
    return {row.part: Bookmark(row.position, row.timestamp) for row in rows}


def save_bookmarks(connection: Connection, group: str, bookmarks: Mapping[int, Bookmark]) -> None:
    rows = [{"group_id": group, "part": part, **mark._asdict()} for part, mark in sorted(bookmarks.items())]
    upsert_rows(connection, consumer_bookmarks, rows)


def resume_forgotten(consumer: Any, name: str, partitions: Collection[Any], bookmarks: Mapping[int, Bookmark]) -> None:
    """Place a consumer on partitions for which the brokers have no offset of its group."""
    firsts, ends = consumer.beginning_offsets(list(partitions)), consumer.end_offsets(list(partitions))
    for partition in partitions:
        first, mark = firsts[partition], bookmarks.get(partition.partition)
        if mark and mark.position < first:
            resume_out_of_range(consumer, name, {partition: mark.position + 1})
        elif mark and mark.position < ends[partition] and _is_same_log(consumer, partition, mark):
            _seek(consumer, name, partition, mark.position + 1, "forgotten", "going on after the last handled message")
        else:
            _seek(consumer, name, partition, first, "forgotten", "starting with the oldest message, which may repeat")


def resume_out_of_range(consumer: Any, name: str, positions: Mapping[Any, int]) -> None:
    """Place a consumer on partitions that no longer hold the message at its position."""
    for partition, first in consumer.beginning_offsets(list(positions)).items():
        if (lost := first - positions[partition]) > 0:
            metrics.MESSAGES_EXPIRED.labels(name).inc(lost)
            log.error(
                "Kafka dropped messages before they were read",
                consumer=name,
                topic=partition.topic,
                partition=partition.partition,
                messages=lost,
                remedy="give the topic a longer retention.ms",
            )
        _seek(consumer, name, partition, first, "out of range", "going on with the oldest message that is kept")


def _is_same_log(consumer: Any, partition: Any, mark: Bookmark) -> bool:
    found = consumer.offsets_for_times({partition: mark.timestamp})[partition]
    return found is not None and found.offset <= mark.position and found.timestamp == mark.timestamp


def _seek(consumer: Any, name: str, partition: Any, offset: int, cause: str, outcome: str) -> None:
    place = {"topic": partition.topic, "partition": partition.partition, "offset": offset}
    log.warning(f"a consumer's offset in Kafka is {cause}; {outcome}", consumer=name, **place)
    metrics.OFFSET_RESETS.labels(name).inc()
    consumer.seek(partition, offset)

"""What the Kafka bus keeps in the database: the installation's name, its consumer groups, and the outbox."""

import base64
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from pricewire.bus.kafka.producer import Record
from pricewire.bus.topics import DEAD_LETTERS, TOPICS, M, Topic
from pricewire.core import clock
from pricewire.core.messages.dead_letters import DeadLetterCopy
from pricewire.storage.sql import delete_in, insert_missing, insert_rows
from pricewire.storage.tables.bus import (
    consumer_bookmarks,
    consumer_groups,
    dead_letters,
    installation,
    log,
    log_positions,
    outbox,
)

_COPIED_BYTES = 2**20
_HANDED_OVER_AT_ONCE = 2000


class Installation(NamedTuple):
    name: str
    created_at: float


class ConsumerGroup(NamedTuple):
    consumer: str
    topic: str
    group_id: str


def ensure_installation(connection: Connection) -> Installation:
    insert_missing(connection, installation, [{"id": 1, "name": secrets.token_hex(6), "created_at": clock.now()}])
    return Installation(*connection.execute(select(installation.c.name, installation.c.created_at)).one())


def load_groups(connection: Connection) -> dict[str, ConsumerGroup]:
    query = select(*consumer_groups.c[ConsumerGroup._fields]).order_by(consumer_groups.c.consumer)
    return {row.consumer: ConsumerGroup(*row) for row in connection.execute(query)}


def forget_group(connection: Connection, consumer: str) -> None:
    connection.execute(delete(consumer_groups).where(consumer_groups.c.consumer == consumer))
    drop_unused_bookmarks(connection)


def drop_unused_bookmarks(connection: Connection) -> None:
    in_use = select(consumer_groups.c.group_id)
    connection.execute(delete(consumer_bookmarks).where(consumer_bookmarks.c.group_id.not_in(in_use)))


def add_to_outbox(connection: Connection, topic: Topic[M], messages: Sequence[M]) -> None:
    rows = [{"topic": topic.name, "key": message.key, "body": topic.encode(message)} for message in messages]
    insert_rows(connection, outbox, rows)


def oldest_in_outbox(connection: Connection, limit: int) -> dict[int, Record]:
    query = select(outbox.c.id, *outbox.c[Record._fields]).order_by(outbox.c.id).limit(limit)
    return {row[0]: Record(*row[1:]) for row in connection.execute(query)}


def drop_from_outbox(connection: Connection, ids: Collection[int]) -> None:
    delete_in(connection, outbox.c.id, ids)


def count_outbox(connection: Connection) -> dict[str, int]:
    counts = connection.execute(select(outbox.c.topic, func.count()).group_by(outbox.c.topic))
    return {row[0]: row[1] for row in counts}


def keep_dead_letter(connection: Connection, letter: Mapping[str, Any]) -> None:
    """Keep it in the table, where it can be retried from, and send a copy to the dead-letter topic."""
    connection.execute(insert(dead_letters), letter)
    body = base64.b64encode(letter["body"][:_COPIED_BYTES]).decode()
    add_to_outbox(connection, DEAD_LETTERS, [DeadLetterCopy.model_validate({**letter, "body": body})])


def hand_over_log(connection: Connection) -> None:
    """Empty the embedded log of an installation that has changed to Kafka. What some consumer has yet to read goes
    to the outbox, and the others see it a second time."""
    positions = connection.execute(delete(log_positions).returning(log_positions.c.topic, log_positions.c.position))
    read_by_all: dict[str, int] = {}
    for topic, position in positions.all():
        read_by_all[topic] = min(position, read_by_all.get(topic, position))
    for topic, position in read_by_all.items():
        connection.execute(delete(log).where(log.c.topic == topic, log.c.position <= position))
    oldest = select(log.c.position).order_by(log.c.position).limit(_HANDED_OVER_AT_ONCE)
    taking = delete(log).where(log.c.position.in_(oldest)).returning(log.c.position, log.c.topic, log.c.body)
    while entries := sorted(connection.execute(taking).all()):
        rows = [{"topic": topic, "key": _key(topic, body), "body": body} for _, topic, body in entries]
        insert_rows(connection, outbox, rows)


def _key(topic: str, body: bytes) -> str:
    try:
        return str(TOPICS[topic].decode(body).key)
    except ValueError:
        return ""  # its consumers will make a dead letter of it

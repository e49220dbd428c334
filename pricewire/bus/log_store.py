"""The embedded log's SQL."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, func, select, update

from pricewire.bus.interface import ConsumerLag
from pricewire.core import clock
from pricewire.storage.sql import insert_missing, insert_rows
from pricewire.storage.tables.bus import log, log_positions, outbox

_PRUNED_AT_ONCE = 2000


def last_position(connection: Connection) -> int:
    # A pruned log may be empty, while its consumers remember how far it went.
    return max(connection.scalar(select(func.max(table.c.position))) or 0 for table in (log, log_positions))


def append(connection: Connection, topic: str, entries: Sequence[tuple[int, bytes]]) -> None:
    now = clock.now()
    insert_rows(connection, log, [{"position": at, "topic": topic, "at": now, "body": body} for at, body in entries])


def take_over_outbox(connection: Connection) -> None:
    """After a change from Kafka to the embedded log, move the messages that were never relayed into the log."""
    unsent = connection.execute(delete(outbox).returning(outbox.c.id, outbox.c.topic, outbox.c.body)).all()
    for position, (_, topic, body) in enumerate(sorted(unsent), last_position(connection) + 1):
        append(connection, topic, [(position, body)])


def entries_between(connection: Connection, topic: str, after: int, up_to: int, limit: int) -> list[tuple[int, bytes]]:
    query = select(log.c.position, log.c.body).where(log.c.topic == topic, log.c.position.between(after + 1, up_to))
    return [(row.position, row.body) for row in connection.execute(query.order_by(log.c.position).limit(limit))]


def register(connection: Connection, topic: str, consumer: str) -> int:
    insert_missing(connection, log_positions, [{"consumer": consumer, "topic": topic, "position": 0}])
    position: int = connection.execute(
        select(log_positions.c.position).where(log_positions.c.consumer == consumer)
    ).scalar_one()
    return position


def save_positions(connection: Connection, moves: Mapping[str, tuple[int, int]]) -> None:
    """Move each consumer from one position to another, unless it was rewound meanwhile."""
    for consumer, (before, position) in moves.items():
        unmoved = (log_positions.c.consumer == consumer) & (log_positions.c.position >= before)
        connection.execute(update(log_positions).where(unmoved).values(position=position))


def rewind(connection: Connection, consumer: str, to: float) -> int | None:
    topic = connection.scalar(select(log_positions.c.topic).where(log_positions.c.consumer == consumer))
    if topic is None:
        return None
    first = connection.scalar(select(func.min(log.c.position)).where(log.c.topic == topic, log.c.at >= to))
    position: int = last_position(connection) if first is None else first - 1
    connection.execute(update(log_positions).where(log_positions.c.consumer == consumer).values(position=position))
    return position


def forget(connection: Connection, consumer: str) -> bool:
    return connection.execute(delete(log_positions).where(log_positions.c.consumer == consumer)).rowcount > 0


def has_observers(connection: Connection) -> bool:
    observers = select(log_positions.c.consumer).where(log_positions.c.consumer.startswith("observer."))
    return connection.scalar(observers.limit(1)) is not None


def lags(connection: Connection, live_positions: Mapping[str, int]) -> list[ConsumerLag]:
    found = []
    for row in connection.execute(select(log_positions).order_by(log_positions.c.consumer)).all():
        unread = (log.c.topic == row.topic) & (log.c.position > live_positions.get(row.consumer, row.position))
        lag = connection.execute(select(func.count()).where(unread)).scalar_one()
        found.append(ConsumerLag(consumer=row.consumer, topic=row.topic, lag=lag))
    return found


def prune_some(connection: Connection, topic: str, before: float) -> bool:
    """Drop a few of the oldest messages that all have read, and say whether there may be more."""
    read_by_all = connection.scalar(select(func.min(log_positions.c.position)).where(log_positions.c.topic == topic))
    read = (log.c.topic == topic) & (log.c.position <= (read_by_all or 0))
    oldest = select(log.c.position).where(read).order_by(log.c.position).limit(_PRUNED_AT_ONCE)
    dropped = connection.execute(delete(log).where(log.c.position.in_(oldest), log.c.at < before))
    return dropped.rowcount == _PRUNED_AT_ONCE

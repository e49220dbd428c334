"""The bus's own tables."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from pricewire.storage.tables.base import Id, Time, metadata

# The embedded log. It needs no outbox, because messages are written in the same transaction as their changes.
log = Table(
    "log",
    metadata,
    Column("position", Id, primary_key=True, autoincrement=False),
    Column("topic", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index(None, "topic", "position"),
)

log_positions = Table(
    "log_positions",
    metadata,
    Column("consumer", Text, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
)

# Messages that are committed, and not yet in Kafka.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# One row. Its name marks our messages and groups, in case another database's use the same topics.
installation = Table(
    "installation",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("created_at", Time, nullable=False),
)

# The Kafka group that holds each consumer's position. A rewind starts a new one.
consumer_groups = Table(
    "consumer_groups",
    metadata,
    Column("consumer", Text, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("group_id", Text, nullable=False),
)

# The last message that each group has handled in each partition, for when Kafka has forgotten.
consumer_bookmarks = Table(
    "consumer_bookmarks",
    metadata,
    Column("group_id", Text, primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
    Column("timestamp", BigInteger, nullable=False),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", Id, primary_key=True),
    Column("consumer", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("cause", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("retry_asked_at", Time),
    sqlite_autoincrement=True,
)

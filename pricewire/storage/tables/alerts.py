"""What the observers write: alerts, their notifications and deliveries, and the live feed."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index


def _where_set(name: str, column: str, *columns: str) -> Index:
    return partial_index(name, f"{column} IS NOT NULL", *(columns or [column]))


alerts = Table(
    "alerts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text),
    Column("created_at", Time, nullable=False),
    # What it covers. A product's id can change, so a product is identified by one of its offers.
    Column("scope", Text, nullable=False),
    Column("offer_id", BigInteger, index=True),
    Column("group_name", Text),
    # When it fires, and where its messages go
    Column("condition", Json, nullable=False),
    Column("cooldown", Double, nullable=False),
    Column("digest", Boolean, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("notify", Json, nullable=False),
    Column("secret", Text, nullable=False),
    Column("unsubscribe_token", Text, nullable=False, unique=True),
    # Its progress. `surveyed_to` is the last offer covered so far, while a tag's or shop's offers are being added.
    Column("fired_at", Time),
    Column("digest_at", Time),
    Column("surveyed_to", BigInteger),
    Column("snoozed_until", Time),
    Column("unsubscribed_at", Time),
    Index(None, "owner", "id"),
    Index(None, "scope", "group_name"),
    _where_set("ix_alerts_digest", "digest_at"),
    _where_set("ix_alerts_survey", "surveyed_to"),
    sqlite_autoincrement=True,
)

# Each offer that an alert covers, and what the alert remembers of it.
watches = Table(
    "watches",
    metadata,
    Column("alert_id", BigInteger, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True, index=True),
    Column("sequence", BigInteger, nullable=False),
    Column("memory", Json, nullable=False),
    Column("threshold", Money),
    Column("review_at", Time),
    Column("for_digest", Json),
    Column("told_failing_since", Time),
    _where_set("ix_watches_review", "review_at"),
)

subscribers = Table(
    "subscribers",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("notify", Json, nullable=False),
    Column("secret", Text, nullable=False),
)

notifications = Table(
    "notifications",
    metadata,
    Column("id", Id, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("alert_id", BigInteger, nullable=False, index=True),
    Column("type", Text, nullable=False),
    Column("at", Time, nullable=False, index=True),
    Column("data", Json, nullable=False),
    Column("trace", Text),
    Index(None, "owner", "id"),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Id, primary_key=True),
    Column("notification_id", BigInteger, nullable=False, index=True),
    Column("alert_id", BigInteger, nullable=False, index=True),
    Column("webhook_id", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("target_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("tried_at", Time),
    Column("detail", Text),
    # The parts and recipients that an unfinished Apprise message has reached
    Column("progress", Json),
    Column("due_at", Time),
    Column("claim", Text),
    Column("claimed_until", Time),
    _where_set("ix_deliveries_due", "due_at"),
    _where_set("ix_deliveries_waiting", "due_at", "target_id", "id"),
    _where_set("ix_deliveries_claimed", "claimed_until"),
    sqlite_autoincrement=True,
)

# Addresses that people have named as targets. No alert goes to one until it is confirmed.
email_addresses = Table(
    "email_addresses",
    metadata,
    Column("target_id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("address", Text, nullable=False),
    Column("token", Text, nullable=False, unique=True),
    Column("asked_at", Time, nullable=False),
    Column("confirmed_at", Time),
)

# Webhooks that answered 410 Gone.
targets_off = Table(
    "targets_off",
    metadata,
    Column("target_id", Text, primary_key=True),
    Column("at", Time, nullable=False),
)

# The live feed: price events in one order, numbered without gaps. Kafka's partitions have no such order.
feed = Table(
    "feed",
    metadata,
    Column("position", Id, primary_key=True, autoincrement=False),
    Column("event_id", Text, nullable=False, unique=True),
    Column("at", Time, nullable=False),
    Column("type", Text, nullable=False),
    Column("shop", Text, nullable=False),
    Column("body", Text, nullable=False),
)

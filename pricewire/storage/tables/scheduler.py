"""What the scheduler writes: each offer's place in the queue, shops, crawl tasks and fetchers."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text, false

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index

# All that decides when an offer is checked next. Every offer has a row; `OfferPlan` explains the columns.
offer_plans = Table(
    "offer_plans",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("shop", Text, nullable=False),
    # What people asked for
    Column("tracked", Boolean, nullable=False, server_default=false()),
    Column("paused", Boolean, nullable=False, server_default=false()),
    Column("pinned_interval", Double),
    # Demand
    Column("views", Double, nullable=False, server_default="0"),
    Column("viewed_at", Time, nullable=False, server_default="0"),
    Column("alerts", Integer, nullable=False, server_default="0"),
    Column("alert_threshold", Money),
    # What checks have shown
    Column("sequence", BigInteger, nullable=False, server_default="0"),
    Column("checked_at", Time),
    Column("status", Text),
    Column("seen_at", Time),
    Column("seen_price", Money),
    Column("seen_availability", Text),
    Column("changes", Double, nullable=False, server_default="0"),
    Column("watched", Double, nullable=False, server_default="0"),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("lost_leases", Integer, nullable=False, server_default="0"),
    Column("page_read_at", Time),
    # Its next check
    Column("bulk_until", Time),
    Column("lane", Integer),
    Column("due_at", Time),
    Column("recheck_load", Double, nullable=False, server_default="0"),
    Column("asked_at", Time),
    Column("fresh_after", Time),
    Column("attempt", Integer, nullable=False, server_default="0"),
    Column("render", Boolean, nullable=False, server_default=false()),
    Column("trace", Text),
    partial_index("ix_offer_plans_queue", "due_at IS NOT NULL", "lane", "shop", "due_at"),
    partial_index("ix_offer_plans_failing", "failures > 0", "shop"),
    partial_index("ix_offer_plans_pinned", "pinned_interval IS NOT NULL", "shop"),
)
IS_TRACKED = offer_plans.c.tracked | (offer_plans.c.alerts > 0) | offer_plans.c.pinned_interval.is_not(None)

# What fetchers remember of an offer between its checks. Losing a row only costs a render.
fetch_cache = Table(
    "fetch_cache",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("entry", Text, nullable=False),
)

shops = Table(
    "shops",
    metadata,
    Column("name", Text, primary_key=True),
    # The operator's settings
    Column("delay", Double),
    Column("concurrency", Integer),
    Column("paused", Boolean, nullable=False, server_default=false()),
    Column("ignore_robots", Boolean, nullable=False, server_default=false()),
    Column("rule", Json),
    Column("feed", Text),
    Column("delivery", Json),
    # What was learned
    Column("robots", Json),
    Column("changes", Double, nullable=False, server_default="0"),
    Column("watched", Double, nullable=False, server_default="0"),
    Column("pace", Json),
    Column("fetches_by_via", Json),
)

# A shop's bulk sources, and where each offer is in one. Like the fetch cache, both can be learned again.
bulk_sources = Table(
    "bulk_sources",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("record", Json, nullable=False),
)

bulk_entries = Table(
    "bulk_entries",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("shop", Text, nullable=False),
    Column("source", Text, nullable=False),
    # The URL of the part that lists the offer, or the id to ask for
    Column("place", Text, nullable=False),
    Column("state", Text, nullable=False),
    # What the source said last, and the sequence number of the lease in which it first did
    Column("entry", Text),
    Column("sequence", BigInteger, nullable=False),
    Index("ix_bulk_entries_place", "shop", "source", "place"),
)

# One row: the private key that signs requests to shops.
signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("secret", Text, nullable=False),
)

crawl_tasks = Table(
    "crawl_tasks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("crawl_id", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Column("shop", Text, nullable=False),
    Column("order", Json, nullable=False),
    Column("due_at", Time, nullable=False),
    Column("attempt", Integer, nullable=False, server_default="0"),
    Column("lost_leases", Integer, nullable=False, server_default="0"),
    Index("uq_crawl_tasks_page", "crawl_id", "url", unique=True),
    Index(None, "shop", "due_at"),
    sqlite_autoincrement=True,
)

fetchers = Table(
    "fetchers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("started_at", Time, nullable=False),
    Column("seen_at", Time, nullable=False),
    Column("directive", Text, nullable=False, server_default="run"),
    Column("capacity", Integer, nullable=False),
    Column("has_browser", Boolean, nullable=False),
    Column("leased", Integer, nullable=False),
    Column("finished", BigInteger, nullable=False),
)

# One row, which `/healthz` writes to see whether it can.
health_probe = Table(
    "health_probe",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("filler", LargeBinary, nullable=False),
)

# One row: the current leader, and the state that its successor takes over.
leadership = Table(
    "leadership",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("epoch", BigInteger, nullable=False),
    Column("address", Text),
    Column("least_gain", Double),
    # What a scheduler's clock last said, and the epoch that began when it last went back
    Column("clock_reading", Json),
    Column("clock_epoch", BigInteger, nullable=False, server_default="0"),
    Column("replanned_epoch", BigInteger, nullable=False, server_default="0"),
)

"""What the crawler writes: crawls, their frontier, links and ranks."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text, false, text

from pricewire.storage.tables.base import Id, Json, Time, metadata

# Sorted by bytes, so that the URLs with one prefix are one range of the index.
_SortedUrl = Text().with_variant(Text(collation="C"), "postgresql")
_REVISITED = text("due_at IS NOT NULL")

# Whoever changes anything of a crawl locks its row first.
crawls = Table(
    "crawls",
    metadata,
    Column("id", Id, primary_key=True),
    Column("token", Text, nullable=False),
    Column("plan", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("ended_by", Text),
    Column("counts", Json, nullable=False),
    Column("rounds", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("rank_wanted", Boolean, nullable=False),
    Column("graph_changed", Boolean, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("updated_at", Time, nullable=False),
    Column("ranked_at", Time),
    sqlite_autoincrement=True,
)

crawl_pages = Table(
    "crawl_pages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("crawl_id", BigInteger, nullable=False),
    Column("url", _SortedUrl, nullable=False),
    Column("shop", Text, nullable=False),
    Column("is_sitemap", Boolean, nullable=False),
    # How it was found
    Column("depth", Integer, nullable=False),
    Column("hops", Integer, nullable=False),
    Column("drift", Integer, nullable=False),
    Column("score", Double),
    Column("shape", Text),
    # Its place in the frontier
    Column("stage", Integer, nullable=False),
    Column("priority", Double, nullable=False),
    Column("lent_at", Time),
    # What its last fetch found
    Column("sequence", BigInteger),
    Column("fetched_at", Time),
    Column("outcome", Text),
    Column("http_status", Integer),
    Column("detail", Text),
    Column("title", Text),
    Column("product", Boolean, nullable=False, server_default=false()),
    Column("words", Json),
    Column("same_as", Text),
    Column("rank", Double),
    # Revisits
    Column("digest", BigInteger),
    Column("changes", Double),
    Column("watched", Double),
    Column("due_at", Time),
    Index("uq_crawl_pages_url", "crawl_id", "url", unique=True),
    Index("ix_crawl_pages_frontier", "crawl_id", "stage", "shop", "priority", "id"),
    Index("ix_crawl_pages_due", "crawl_id", "due_at", sqlite_where=_REVISITED, postgresql_where=_REVISITED),
)

# The links of a page, as the 64-bit ids of their URLs: they are stored without a look-up, fetched yet or not.
crawl_links = Table(
    "crawl_links",
    metadata,
    Column("page_id", Id, primary_key=True, autoincrement=False),
    Column("targets", LargeBinary, nullable=False),
)

# The head of each shop's queue.
crawl_queues = Table(
    "crawl_queues",
    metadata,
    Column("crawl_id", BigInteger, primary_key=True),
    Column("shop", Text, primary_key=True),
    Column("next_priority", Double),
    Column("lent", Integer, nullable=False),
    Column("lent_priority", Double),
)

# For each family of URLs: what a suspected trap has used of its budget, or what a focused crawl has got from it.
crawl_tallies = Table(
    "crawl_tallies",
    metadata,
    Column("crawl_id", BigInteger, primary_key=True),
    Column("family", Text, primary_key=True),
    Column("pages", Integer, nullable=False),
    Column("reward", Double, nullable=False),
)

crawl_changes = Table(
    "crawl_changes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("crawl_id", BigInteger, nullable=False),
    Column("at", Time, nullable=False),
    Column("change", Text, nullable=False),
    Column("url", Text, nullable=False),
    Index(None, "crawl_id", "id"),
    sqlite_autoincrement=True,
)

# When each shop had been crawled through for the first time. What is found later is new there.
crawled_shops = Table(
    "crawled_shops",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("first_crawled_at", Time, nullable=False),
)

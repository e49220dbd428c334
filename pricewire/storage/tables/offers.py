"""Which offers exist, and what people have said about them. The scheduler writes these tables."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, false

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index

offers = Table(
    "offers",
    metadata,
    Column("id", Id, primary_key=True),
    Column("url", Text, nullable=False, unique=True),
    Column("shop", Text, nullable=False),
    Column("created_at", Time, nullable=False),
    # A crawl found it, so it is listed for everyone.
    Column("crawled", Boolean, nullable=False, server_default=false()),
    sqlite_autoincrement=True,
)

# Each offer that a person has named, in a view, an alert or an import, with what they have said about it.
list_entries = Table(
    "list_entries",
    metadata,
    Column("person", Text, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True, index=True),
    Column("added_at", Time, nullable=False),
    Column("tracked", Boolean, nullable=False, server_default=false()),
    Column("name", Text),
    Column("own_sku", Text),
    Column("own_price", Money),
    Column("own_currency", Text),
    partial_index("ix_list_entries_own_sku", "own_sku IS NOT NULL", "person", "own_sku"),
    sqlite_with_rowid=False,
)

# An operator's correction of how one offer is read.
offer_rules = Table(
    "offer_rules",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("rule", Json, nullable=False),
)

# The URLs that an offer had before it moved.
aliases = Table(
    "aliases",
    metadata,
    Column("url", Text, primary_key=True),
    Column("offer_id", BigInteger, nullable=False, index=True),
)

# The ids of offers that turned out to be another.
merges = Table(
    "merges",
    metadata,
    Column("merged_id", Id, primary_key=True, autoincrement=False),
    Column("offer_id", BigInteger, nullable=False),
)

# `tag` is as the person spelt it, and `folded` as it is compared.
list_tags = Table(
    "list_tags",
    metadata,
    Column("person", Text, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True, index=True),
    Column("folded", Text, primary_key=True),
    Column("tag", Text, nullable=False),
    Index(None, "person", "folded", "offer_id"),
    sqlite_with_rowid=False,
)

# The rows that went when a person removed an offer, by table, kept for a while so that it can be undone.
removals = Table(
    "removals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("person", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("url", Text, nullable=False),
    Column("former_id", BigInteger, nullable=False),
    Column("rows", Json, nullable=False),
    Index(None, "person", "at"),
)

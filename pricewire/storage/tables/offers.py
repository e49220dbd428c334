"""Which offers exist, and what people have said about them. The scheduler writes these tables."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index

offers = Table(
    "offers",
    metadata,
    Column("id", Id, primary_key=True),
    Column("url", Text, nullable=False, unique=True),
    Column("shop", Text, nullable=False),
    Column("created_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# A person's own name, SKU and price for an offer. Only offers that were given one have a row.
offer_labels = Table(
    "offer_labels",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("name", Text),
    Column("own_sku", Text),
    Column("own_price", Money),
    Column("own_currency", Text),
    partial_index("ix_offer_labels_own_sku", "own_sku IS NOT NULL", "own_sku"),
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

offer_tags = Table(
    "offer_tags",
    metadata,
    Column("offer_id", BigInteger, primary_key=True),
    Column("tag", Text, primary_key=True),
    Index(None, "tag", "offer_id"),
)

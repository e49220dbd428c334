"""What ingest writes: each offer's latest reading, and its history."""

from enum import StrEnum

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, false

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index


class PointChange(StrEnum):
    """What a point of history says of its shop's range. Imported points say nothing."""

    NEW = "new"
    SOLD_OUT = "sold_out"
    BACK = "back"
    REPRICED = "repriced"


readings = Table(
    "readings",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("sequence", BigInteger, nullable=False),
    # The last check, successful or not
    Column("status", Text, nullable=False),
    Column("checked_at", Time, nullable=False),
    Column("via", Text),
    Column("detail", Text),
    Column("gate", Text),
    Column("failing_since", Time),
    # The last successful check
    Column("priced_at", Time),
    # Set while that check was by a bulk source: when the page itself last showed the price
    Column("page_read_at", Time),
    Column("price", Money),
    Column("currency", Text),
    Column("currency_source", Text),
    Column("currency_sign", Text),
    Column("availability", Text),
    Column("evidence", Text),
    Column("title", Text),
    Column("gtin", Text),
    Column("sku", Text),
    Column("brand", Text),
    Column("mpn", Text),
    Column("image", Text),
    Column("list_price", Money),
    Column("seller", Text),
    Column("condition", Text),
    Column("delivery_cost", Money),
    Column("delivery_currency", Text),
    Column("variants", Json),
    # The price before this one, however long ago
    Column("previous_price", Money),
    Column("changed_at", Time),
    # Those two as they were before the price went missing, for when it comes back unchanged
    Column("last_change", Json),
    # An implausible jump that waits for a second reading
    Column("pending", Json),
    partial_index("ix_readings_gone", "status = 'gone'", "failing_since"),
)

history = Table(
    "history",
    metadata,
    Column("id", Id, primary_key=True),
    Column("offer_id", BigInteger, nullable=False),
    Column("at", Time, nullable=False),
    Column("price", Money),
    Column("currency", Text),
    Column("availability", Text),
    Column("struck", Boolean, nullable=False, server_default=false()),
    Column("change", Text),
    Index(None, "offer_id", "at"),
    partial_index("ix_history_changes", "change IS NOT NULL", "at"),
    sqlite_autoincrement=True,
)

# The currencies that a shop's pages have stated. `market` is the part of their addresses that chooses a country.
shop_currencies = Table(
    "shop_currencies",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("market", Text, primary_key=True),
    Column("currency", Text, primary_key=True),
)

# Totals that would take a scan to count.
totals = Table(
    "totals",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

"""What the observers write of people's own catalogues, and of the offers that match their items."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, Table, Text

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata, partial_index

catalogue_items = Table(
    "catalogue_items",
    metadata,
    Column("id", Id, primary_key=True),
    Column("person", Text, nullable=False),
    Column("own_sku", Text, nullable=False),
    *(Column(name, Text) for name in ("name", "brand", "gtin", "mpn", "currency")),
    *(Column(name, Money) for name in ("own_price", "cost", "map")),
    # Its position when it was last worked out, for sorting and for sums. A report's rows are worked out anew.
    Column("price_index", Double),
    Column("gap_percent", Double),
    Column("refresh_at", Time, nullable=False, index=True),
    Index("uq_catalogue_items_sku", "person", "own_sku", unique=True),
    Index(None, "person", "id"),
    sqlite_autoincrement=True,
)

item_tags = Table(
    "item_tags",
    metadata,
    Column("item_id", BigInteger, primary_key=True),
    Column("folded", Text, primary_key=True),
    Column("tag", Text, nullable=False),
    sqlite_with_rowid=False,
)

own_prices = Table(
    "own_prices",
    metadata,
    Column("item_id", BigInteger, primary_key=True),
    Column("at", Time, primary_key=True),
    Column("own_price", Money),
    Column("map", Money),
    Column("currency", Text),
)

# As `offer_keys`: an offer that shares a key with an item is a candidate for a match.
item_keys = Table(
    "item_keys",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("item_id", BigInteger, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

item_matches = Table(
    "item_matches",
    metadata,
    Column("item_id", BigInteger, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True, index=True),
    Column("person", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("reason", Text),
    # Set on a shop's best offer for the item, with how it stood when the item's position was last worked out
    Column("best_at", Text),
    Column("standing", Text),
    Column("price_index", Double),
    # Set while it is under the item's minimum advertised price
    Column("floor_broken_at", Time),
    Column("evidence_id", BigInteger),
    Column("evidence_tries", Integer),
    Column("evidence_due_at", Time),
    partial_index("ix_item_matches_rivals", "best_at IS NOT NULL", "person", "best_at", "standing", "price_index"),
    partial_index("ix_item_matches_suggested", "state = 'suggested'", "person", "score"),
    partial_index("ix_item_matches_floor", "floor_broken_at IS NOT NULL", "person", "floor_broken_at"),
    partial_index("ix_item_matches_evidence", "evidence_due_at IS NOT NULL", "evidence_due_at"),
)

evidence = Table(
    "evidence",
    metadata,
    Column("id", Id, primary_key=True),
    Column("person", Text, nullable=False, index=True),
    Column("taken_at", Time, nullable=False),
    Column("image", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

competitors = Table(
    "competitors",
    metadata,
    Column("person", Text, primary_key=True),
    Column("shop", Text, primary_key=True),
    Column("url", Text, nullable=False),
    # The last item that has been looked for with the shop's own search
    Column("searched_to", BigInteger, nullable=False),
)

catalogue_options = Table(
    "catalogue_options",
    metadata,
    Column("person", Text, primary_key=True),
    Column("options", Json, nullable=False),
)

# What an alert on a catalogue has found to hold. `offer_id` is 0 where it is about the item as a whole.
alert_findings = Table(
    "alert_findings",
    metadata,
    Column("item_id", BigInteger, primary_key=True),
    Column("alert_id", BigInteger, primary_key=True, index=True),
    Column("offer_id", BigInteger, primary_key=True),
    Column("news", Json),
    Column("told_price", Money),
    Column("told_at", Time),
    Column("due_at", Time),
    partial_index("ix_alert_findings_due", "due_at IS NOT NULL", "due_at"),
)

"""What the comparison observer writes: which offers are the same product, exchange rates, and look-ups at shops.

The full-text index, `offer_search`, differs between the databases, so only its migration declares it.
"""

from sqlalchemy import BigInteger, Boolean, Column, Date, Double, Index, Integer, LargeBinary, Table, Text, false

from pricewire.storage.tables.base import Id, Json, Money, Time, metadata

# An offer with no row is alone. A product's id is the lowest id among its offers.
product_offers = Table(
    "product_offers",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("product_id", BigInteger, nullable=False, index=True),
    # Set on the offer that was last found to be the product's cheapest.
    Column("leading_price", Money),
    Column("leading_currency", Text),
)

# What is known of pairs of offers. Products are worked out from these.
offer_links = Table(
    "offer_links",
    metadata,
    Column("low_id", BigInteger, primary_key=True),
    Column("high_id", BigInteger, primary_key=True, index=True),
    Column("kind", Text, primary_key=True),
    Column("score", Double, nullable=False),
    Column("reason", Text),
    Index(None, "kind", "score"),
)

# Decisions that hold for one person only. Each is stored in both directions; a split names the same offer twice.
personal_links = Table(
    "personal_links",
    metadata,
    Column("person", Text, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True, index=True),
    Column("other_id", BigInteger, primary_key=True),
    Column("kind", Text, nullable=False),
)

# Offers that share a key are candidates for a match. Keys and shops are hashed, to keep rows small.
offer_keys = Table(
    "offer_keys",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("shop", Integer, primary_key=True),
    Column("offer_id", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

# Each offer's rows in `offer_keys`, packed: far smaller than a second index there.
keyed_offers = Table(
    "keyed_offers",
    metadata,
    Column("offer_id", Id, primary_key=True, autoincrement=False),
    Column("shop", Integer, nullable=False),
    Column("packed_keys", LargeBinary, nullable=False),
)

exchange_rates = Table(
    "exchange_rates",
    metadata,
    Column("currency", Text, primary_key=True),
    Column("rate", Money, nullable=False),
    Column("base", Text, nullable=False),
    Column("date", Date),
)

shop_searches = Table(
    "shop_searches",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("enabled", Boolean, nullable=False, server_default=false()),
    Column("given_template", Text),
    Column("declared_template", Text),
    # Where to read a template: the shop's OpenSearch description if it has named one, else its home page.
    Column("template_source", Text),
)

# The search pages requested lately. `wish` is the `LookupQuery`; a row without one is a page read for its search URL.
lookups = Table(
    "lookups",
    metadata,
    Column("url", Text, primary_key=True),
    Column("shop", Text, nullable=False),
    Column("asked_at", Time, nullable=False),
    Column("wish", Json),
    Column("answered", Boolean, nullable=False, server_default=false()),
    Index(None, "shop", "asked_at"),
)

# The pages that look-ups led to. These cause no look-ups of their own.
lookup_finds = Table(
    "lookup_finds",
    metadata,
    Column("url", Text, primary_key=True),
    Column("found_at", Time, nullable=False),
)

"""Create the products tables."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "product_offers",
        sa.Column(
            "offer_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False
        ),
        sa.Column("product_id", sa.BigInteger(), nullable=False),
        sa.Column("leading_price", sa.Text(), nullable=True),
        sa.Column("leading_currency", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("offer_id", name="pk_product_offers"),
    )
    op.create_index("ix_product_offers_product_id", "product_offers", ["product_id"])
    op.create_table(
        "offer_links",
        sa.Column("low_id", sa.BigInteger(), nullable=False),
        sa.Column("high_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("low_id", "high_id", "kind", name="pk_offer_links"),
    )
    op.create_index("ix_offer_links_high_id", "offer_links", ["high_id"])
    op.create_index("ix_offer_links_kind_score", "offer_links", ["kind", "score"])
    op.create_table(
        "offer_keys",
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("shop", sa.Integer(), nullable=False),
        sa.Column("offer_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", "shop", "offer_id", name="pk_offer_keys"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "keyed_offers",
        sa.Column(
            "offer_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False
        ),
        sa.Column("shop", sa.Integer(), nullable=False),
        sa.Column("packed_keys", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("offer_id", name="pk_keyed_offers"),
    )
    op.create_table(
        "exchange_rates",
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("rate", sa.Text(), nullable=False),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("date", sa.Date(), nullable=True),
        sa.PrimaryKeyConstraint("currency", name="pk_exchange_rates"),
    )
    op.create_table(
        "shop_searches",
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("given_template", sa.Text(), nullable=True),
        sa.Column("declared_template", sa.Text(), nullable=True),
        sa.Column("template_source", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("shop", name="pk_shop_searches"),
    )
    op.create_table(
        "lookups",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("wish", sa.JSON(), nullable=True),
        sa.Column("answered", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("url", name="pk_lookups"),
    )
    op.create_index("ix_lookups_shop_asked_at", "lookups", ["shop", "asked_at"])
    op.create_table(
        "lookup_finds",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("found_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("url", name="pk_lookup_finds"),
    )
    # Beyond the declared tables
    if op.get_bind().dialect.name == "postgresql":
        op.execute("CREATE TABLE offer_search (rowid BIGINT PRIMARY KEY, terms TSVECTOR NOT NULL)")
        op.execute("CREATE INDEX ix_offer_search_terms ON offer_search USING GIN (terms)")
    else:
        # Titles arrive split and folded, which this tokenizer leaves as it is.
        op.execute("CREATE VIRTUAL TABLE offer_search USING fts5(terms, tokenize=ascii, detail=none, columnsize=0)")

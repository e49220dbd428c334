"""Create the scheduler tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "offers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("tracked", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("pinned_interval", sa.Double(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("own_sku", sa.Text(), nullable=True),
        sa.Column("own_price", sa.Text(), nullable=True),
        sa.Column("own_currency", sa.Text(), nullable=True),
        sa.Column("rule", sa.JSON(), nullable=True),
        sa.Column("views", sa.Double(), server_default="0", nullable=False),
        sa.Column("viewed_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("alerts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("alert_threshold", sa.Text(), nullable=True),
        sa.Column("sequence", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("seen_at", sa.Double(), nullable=True),
        sa.Column("seen_price", sa.Text(), nullable=True),
        sa.Column("seen_availability", sa.Text(), nullable=True),
        sa.Column("changes", sa.Double(), server_default="0", nullable=False),
        sa.Column("watched", sa.Double(), server_default="0", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lost_leases", sa.Integer(), server_default="0", nullable=False),
        sa.Column("memo", sa.JSON(), nullable=True),
        sa.Column("lane", sa.Integer(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("appetite", sa.Double(), server_default="0", nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=True),
        sa.Column("fresh_after", sa.Double(), nullable=True),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("render", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("trace", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_offers"),
        sa.UniqueConstraint("url", name="uq_offers_url"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_offers_failing",
        "offers",
        ["shop"],
        sqlite_where=sa.text("failures > 0"),
        postgresql_where=sa.text("failures > 0"),
    )
    op.create_index(
        "ix_offers_own_sku",
        "offers",
        ["own_sku"],
        sqlite_where=sa.text("own_sku IS NOT NULL"),
        postgresql_where=sa.text("own_sku IS NOT NULL"),
    )
    op.create_index(
        "ix_offers_pinned",
        "offers",
        ["shop"],
        sqlite_where=sa.text("pinned_interval IS NOT NULL"),
        postgresql_where=sa.text("pinned_interval IS NOT NULL"),
    )
    op.create_index(
        "ix_offers_queue",
        "offers",
        ["lane", "shop", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "aliases",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("offer_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("url", name="pk_aliases"),
    )
    op.create_index("ix_aliases_offer_id", "aliases", ["offer_id"])
    op.create_table(
        "merges",
        sa.Column(
            "merged_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False
        ),
        sa.Column("offer_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("merged_id", name="pk_merges"),
    )
    op.create_table(
        "offer_tags",
        sa.Column("offer_id", sa.BigInteger(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("offer_id", "tag", name="pk_offer_tags"),
    )
    op.create_index("ix_offer_tags_tag_offer_id", "offer_tags", ["tag", "offer_id"])
    op.create_table(
        "shops",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("delay", sa.Double(), nullable=True),
        sa.Column("concurrency", sa.Integer(), nullable=True),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("ignore_robots", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("rule", sa.JSON(), nullable=True),
        sa.Column("robots", sa.JSON(), nullable=True),
        sa.Column("changes", sa.Double(), server_default="0", nullable=False),
        sa.Column("watched", sa.Double(), server_default="0", nullable=False),
        sa.Column("pace", sa.JSON(), nullable=True),
        sa.Column("fetches_by_via", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("name", name="pk_shops"),
    )
    op.create_table(
        "crawl_tasks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("order", sa.JSON(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lost_leases", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_crawl_tasks"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_crawl_tasks_shop_due_at", "crawl_tasks", ["shop", "due_at"])
    op.create_index("uq_crawl_tasks_page", "crawl_tasks", ["crawl_id", "url"], unique=True)
    op.create_table(
        "fetchers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("directive", sa.Text(), server_default="run", nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=False),
        sa.Column("has_browser", sa.Boolean(), nullable=False),
        sa.Column("leased", sa.Integer(), nullable=False),
        sa.Column("finished", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_fetchers"),
    )
    op.create_table(
        "leadership",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("least_gain", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_leadership"),
    )

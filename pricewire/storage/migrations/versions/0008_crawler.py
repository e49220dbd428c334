"""Create the crawler tables."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "crawls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("ended_by", sa.Text(), nullable=True),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("rounds", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("rank_wanted", sa.Boolean(), nullable=False),
        sa.Column("graph_changed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("ranked_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_crawls"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_crawls_state", "crawls", ["state"])
    op.create_table(
        "crawl_pages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("is_sitemap", sa.Boolean(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("hops", sa.Integer(), nullable=False),
        sa.Column("drift", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("shape", sa.Text(), nullable=True),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.Column("lent_at", sa.Double(), nullable=True),
        sa.Column("sequence", sa.BigInteger(), nullable=True),
        sa.Column("fetched_at", sa.Double(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("http_status", sa.Integer(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("product", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=True),
        sa.Column("same_as", sa.Text(), nullable=True),
        sa.Column("rank", sa.Double(), nullable=True),
        sa.Column("digest", sa.BigInteger(), nullable=True),
        sa.Column("changes", sa.Double(), nullable=True),
        sa.Column("watched", sa.Double(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_crawl_pages"),
    )
    op.create_index(
        "ix_crawl_pages_due",
        "crawl_pages",
        ["crawl_id", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("ix_crawl_pages_frontier", "crawl_pages", ["crawl_id", "stage", "shop", "priority", "id"])
    op.create_index("uq_crawl_pages_url", "crawl_pages", ["crawl_id", "url"], unique=True)
    op.create_table(
        "crawl_links",
        sa.Column("page_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("targets", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("page_id", name="pk_crawl_links"),
    )
    op.create_table(
        "crawl_queues",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("next_priority", sa.Double(), nullable=True),
        sa.Column("lent", sa.Integer(), nullable=False),
        sa.Column("lent_priority", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("crawl_id", "shop", name="pk_crawl_queues"),
    )
    op.create_table(
        "crawl_tallies",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("pages", sa.Integer(), nullable=False),
        sa.Column("reward", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "family", name="pk_crawl_tallies"),
    )
    op.create_table(
        "crawl_changes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_crawl_changes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_crawl_changes_crawl_id_id", "crawl_changes", ["crawl_id", "id"])

"""Bulk sources with their entries, when each offer's page was last read, and the key that signs requests."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("offer_plans", sa.Column("page_read_at", sa.Double()))
    op.add_column("offer_plans", sa.Column("bulk_until", sa.Double()))
    op.add_column("readings", sa.Column("page_read_at", sa.Double()))
    op.add_column("shops", sa.Column("feed", sa.Text()))
    op.create_table(
        "bulk_sources",
        sa.Column("shop", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("record", sa.JSON(), nullable=False),
    )
    op.create_table(
        "bulk_entries",
        sa.Column(
            "offer_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=False
        ),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("shop", "source", "place", "state")),
        sa.Column("entry", sa.Text()),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_bulk_entries_place", "bulk_entries", ["shop", "source", "place"])
    op.create_table(
        "signing_keys",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("secret", sa.Text(), nullable=False),
    )

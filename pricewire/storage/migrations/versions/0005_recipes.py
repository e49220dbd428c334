"""Create the recipes tables."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "recipes",
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("shape", sa.Text(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("summary", sa.JSON(), nullable=True),
        sa.Column("learned_at", sa.Double(), nullable=False),
        sa.Column("audited_at", sa.Double(), nullable=True),
        sa.Column("unaudited_offer_id", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("shop", "shape", name="pk_recipes"),
    )

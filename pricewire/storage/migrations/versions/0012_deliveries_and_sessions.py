"""Keep how far a split message has got, and which sign-in links and sessions are spent."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("progress", sa.JSON(), nullable=True))
    op.drop_column("deliveries", "first_tried_at")
    op.create_table(
        "spent_tokens",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_spent_tokens"),
    )

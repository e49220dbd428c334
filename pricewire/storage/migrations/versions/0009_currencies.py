"""Keep what each reading's currency rests on, and the currencies that shops have stated."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("currency_source", "currency_sign", "delivery_currency", "gate"):
        op.add_column("readings", sa.Column(name, sa.Text(), nullable=True))
    op.create_table(
        "shop_currencies",
        sa.Column("shop", sa.Text(), nullable=False),
        sa.Column("market", sa.Text(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("shop", "market", "currency", name="pk_shop_currencies"),
    )

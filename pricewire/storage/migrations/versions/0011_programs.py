"""Drop the recipes that were guessed. They are a cache, and are learned again by experiment."""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("DELETE FROM recipes")
    op.drop_column("recipes", "unaudited_offer_id")

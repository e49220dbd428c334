"""Keep the clock's last reading and consumers' places in Kafka, and give the health check a row to write."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "consumer_bookmarks",
        sa.Column("group_id", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("timestamp", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("group_id", "part", name="pk_consumer_bookmarks"),
    )
    op.create_table(
        "health_probe",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("filler", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_health_probe"),
    )
    op.add_column("leadership", sa.Column("clock_reading", sa.JSON(), nullable=True))
    op.add_column("leadership", sa.Column("clock_epoch", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("leadership", sa.Column("replanned_epoch", sa.BigInteger(), nullable=False, server_default="0"))
    # The latest stored time stands in for a reading, so that offers which are dated in the future are replanned.
    latest = op.get_bind().execute(sa.text("SELECT max(checked_at), max(viewed_at), max(created_at) FROM offers")).one()
    leadership = sa.table("leadership", sa.column("clock_reading", sa.JSON()))
    op.execute(leadership.update().values(clock_reading={"at": max(at or 0 for at in latest)}))

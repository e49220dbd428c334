"""Move an offer's plan, labels, rule and cache entry out of `offers`, each to a table of its own."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_LABELS = ("name", "own_sku", "own_price", "own_currency")
_PLAN_INDEXES = {
    "queue": ("due_at IS NOT NULL", ["lane", "shop", "due_at"]),
    "failing": ("failures > 0", ["shop"]),
    "pinned": ("pinned_interval IS NOT NULL", ["shop"]),
}


def upgrade() -> None:
    plan = _plan_columns()
    _create("offer_plans", sa.Column("shop", sa.Text(), nullable=False), *plan, _zero("recheck_load", sa.Double()))
    _create("offer_labels", *(sa.Column(name, sa.Text()) for name in _LABELS))
    _create("offer_rules", sa.Column("rule", sa.JSON(), nullable=False))
    _create("fetch_cache", sa.Column("entry", sa.Text(), nullable=False))  # left empty, as it is a cache

    planned, labels = ", ".join(column.name for column in plan), ", ".join(_LABELS)
    op.execute(
        f"INSERT INTO offer_plans (offer_id, shop, recheck_load, {planned}) "
        f"SELECT id, shop, appetite, {planned} FROM offers"
    )
    op.execute(f"INSERT INTO offer_labels SELECT id, {labels} FROM offers WHERE coalesce({labels}) IS NOT NULL")
    op.execute("INSERT INTO offer_rules SELECT id, rule FROM offers WHERE CAST(rule AS TEXT) <> 'null'")

    for name, (condition, columns) in _PLAN_INDEXES.items():
        op.drop_index(f"ix_offers_{name}")
        _create_index(f"ix_offer_plans_{name}", "offer_plans", condition, columns)
    op.drop_index("ix_offers_own_sku")
    _create_index("ix_offer_labels_own_sku", "offer_labels", "own_sku IS NOT NULL", ["own_sku"])
    _drop_from_offers([*(column.name for column in plan), *_LABELS, "appetite", "rule", "memo"])


def _plan_columns() -> list[sa.Column[Any]]:
    times = ("checked_at", "seen_at", "due_at", "asked_at", "fresh_after")
    texts = ("alert_threshold", "status", "seen_price", "seen_availability", "trace")
    return [
        *(
            sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
            for name in ("tracked", "paused", "render")
        ),
        *(_zero(name, sa.Double()) for name in ("views", "viewed_at", "changes", "watched")),
        *(_zero(name, sa.Integer()) for name in ("alerts", "failures", "lost_leases", "attempt")),
        _zero("sequence", sa.BigInteger()),
        sa.Column("lane", sa.Integer()),
        *(sa.Column(name, sa.Double()) for name in ("pinned_interval", *times)),
        *(sa.Column(name, sa.Text()) for name in texts),
    ]


def _zero(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, server_default="0", nullable=False)


def _create(table: str, *columns: sa.Column[Any]) -> None:
    key = sa.Column(
        "offer_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False
    )
    op.create_table(table, key, *columns, sa.PrimaryKeyConstraint("offer_id", name=f"pk_{table}"))


def _create_index(name: str, table: str, condition: str, columns: list[str]) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))


def _drop_from_offers(columns: list[str]) -> None:
    # SQLite rebuilds the table, which would forget the ids of deleted offers and give them out again.
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    last_id = on_sqlite and op.get_bind().scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'offers'"))
    with op.batch_alter_table("offers", table_kwargs={"sqlite_autoincrement": True}) as table:
        for name in columns:
            table.drop_column(name)
    if last_id:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'offers'")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('offers', {last_id:d})")

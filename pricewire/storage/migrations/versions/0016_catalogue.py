"""People's own catalogues, offers' condition, shops' delivery, and what each point of history changed."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_SOLD_OUT = "('out_of_stock', 'discontinued')"


def upgrade() -> None:
    for table, column, kind in (
        ("readings", "condition", sa.Text()),
        ("shops", "delivery", sa.JSON()),
        ("history", "change", sa.Text()),
    ):
        op.add_column(table, sa.Column(column, kind))
    op.create_table("crawled_shops", _key("shop", sa.Text()), _given("first_crawled_at", sa.Double()))
    _create_items()
    _create_matches()
    _name_changes()
    _partial_index("ix_history_changes", "history", "change IS NOT NULL", "at")
    _partial_index("ix_readings_gone", "readings", "status = 'gone'", "failing_since")
    op.execute(
        "INSERT INTO crawled_shops SELECT shop, min(ranked_at) FROM crawl_queues JOIN crawls ON crawls.id = crawl_id "
        "WHERE ranked_at IS NOT NULL GROUP BY shop"
    )
    _adopt_own_skus()


def _create_items() -> None:
    op.create_table(
        "catalogue_items",
        _key("id", _ID),
        _given("person", sa.Text()),
        _given("own_sku", sa.Text()),
        *_optional(sa.Text(), "name", "brand", "gtin", "mpn", "currency", "own_price", "cost", "map"),
        *_optional(sa.Double(), "price_index", "gap_percent"),
        _given("refresh_at", sa.Double()),
        sqlite_autoincrement=True,
    )
    op.create_index("uq_catalogue_items_sku", "catalogue_items", ["person", "own_sku"], unique=True)
    op.create_table(
        "item_tags", _key("item_id"), _key("folded", sa.Text()), _given("tag", sa.Text()), sqlite_with_rowid=False
    )
    op.create_table(
        "own_prices", _key("item_id"), _key("at", sa.Double()), *_optional(sa.Text(), "own_price", "map", "currency")
    )
    op.create_table("item_keys", _key("key"), _key("item_id"), sqlite_with_rowid=False)
    op.create_table("catalogue_options", _key("person", sa.Text()), _given("options", sa.JSON()))
    op.create_table(
        "competitors",
        _key("person", sa.Text()),
        _key("shop", sa.Text()),
        _given("url", sa.Text()),
        _given("searched_to", sa.BigInteger()),
    )
    _index("catalogue_items", "refresh_at")
    _index("catalogue_items", "person", "id")
    _index("item_keys", "item_id")


def _create_matches() -> None:
    op.create_table(
        "item_matches",
        _key("item_id"),
        _key("offer_id"),
        _given("person", sa.Text()),
        _given("state", sa.Text()),
        _given("score", sa.Double()),
        *_optional(sa.Text(), "reason", "best_at", "standing"),
        *_optional(sa.Double(), "price_index", "floor_broken_at"),
        sa.Column("evidence_id", sa.BigInteger()),
        sa.Column("evidence_tries", sa.Integer()),
        sa.Column("evidence_due_at", sa.Double()),
    )
    op.create_table(
        "evidence",
        _key("id", _ID),
        _given("person", sa.Text()),
        _given("taken_at", sa.Double()),
        _given("image", sa.LargeBinary()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_findings",
        *map(_key, ("item_id", "alert_id", "offer_id")),
        sa.Column("news", sa.JSON()),
        sa.Column("told_price", sa.Text()),
        *_optional(sa.Double(), "told_at", "due_at"),
    )
    for table, column in (("item_matches", "offer_id"), ("evidence", "person"), ("alert_findings", "alert_id")):
        _index(table, column)
    _partial_index(
        "ix_item_matches_rivals", "item_matches", "best_at IS NOT NULL", "person", "best_at", "standing", "price_index"
    )
    _partial_index("ix_item_matches_suggested", "item_matches", "state = 'suggested'", "person", "score")
    _partial_index("ix_item_matches_floor", "item_matches", "floor_broken_at IS NOT NULL", "person", "floor_broken_at")
    _partial_index("ix_item_matches_evidence", "item_matches", "evidence_due_at IS NOT NULL", "evidence_due_at")
    _partial_index("ix_alert_findings_due", "alert_findings", "due_at IS NOT NULL", "due_at")


def _name_changes() -> None:
    sold_out = f"coalesce(availability, '') IN {_SOLD_OUT}"
    op.execute(
        "UPDATE history SET change = named.change FROM (SELECT id, CASE WHEN lag(id) OVER earlier IS NULL THEN 'new' "
        f"WHEN {sold_out} AND NOT lag({sold_out}) OVER earlier THEN 'sold_out' "
        f"WHEN NOT {sold_out} AND price IS NOT NULL AND lag({sold_out}) OVER earlier THEN 'back' "
        "WHEN price <> lag(price) OVER earlier THEN 'repriced' END AS change "
        "FROM history WHERE NOT struck WINDOW earlier AS (PARTITION BY offer_id ORDER BY at, id)) AS named "
        "WHERE named.id = history.id"
    )


def _adopt_own_skus() -> None:
    """The offers that were imported with an own SKU become items, with those offers as their rivals."""
    first = (
        "SELECT min(offer_id) FROM list_entries AS same WHERE same.person = own.person AND same.own_sku = own.own_sku"
    )
    op.execute(
        "INSERT INTO catalogue_items (person, own_sku, name, own_price, currency, refresh_at) "
        "SELECT person, own_sku, name, own_price, own_currency, 0 FROM list_entries AS own "
        f"WHERE own_sku IS NOT NULL AND offer_id = coalesce(({first} AND own_price IS NOT NULL), ({first}))"
    )
    op.execute(
        "INSERT INTO item_matches (item_id, offer_id, person, state, score) SELECT id, offer_id, person, 'linked', 1 "
        "FROM list_entries JOIN catalogue_items USING (person, own_sku)"
    )
    op.execute(
        "INSERT INTO own_prices (item_id, at, own_price, currency) SELECT id, min(added_at), items.own_price, currency "
        "FROM catalogue_items AS items JOIN list_entries USING (person, own_sku) GROUP BY id, items.own_price, currency"
    )


def _key(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


def _given(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))


def _partial_index(name: str, table: str, condition: str, *columns: str) -> None:
    op.create_index(name, table, list(columns), sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))

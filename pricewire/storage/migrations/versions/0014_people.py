"""Make a person of each key. Alerts and their offers go to their keys, and all else to the admin."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_LABELS = ("name", "own_sku", "own_price", "own_currency")
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_tables()
    _make_people()
    _fill_lists()
    _move_tags()
    _limit_group_alerts()
    _restore_last_changes()
    op.drop_table("offer_labels")
    op.drop_table("offer_tags")


def _texts(*names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text(), nullable=nullable) for name in names]


def _time(name: str, nullable: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Double(), nullable=nullable)


def _flag(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _offer(name: str = "offer_id") -> sa.Column[Any]:
    return sa.Column(name, sa.BigInteger(), nullable=False, autoincrement=False)


def _create(
    table: str, columns: list[sa.Column[Any]], key: str, unique: str = "", indexes: str = "", **options: Any
) -> None:
    """`key` and `unique` name columns, with spaces between them. `indexes` has commas between its indexes."""
    constraints = [sa.UniqueConstraint(name, name=f"uq_{table}_{name}") for name in unique.split()]
    op.create_table(table, *columns, sa.PrimaryKeyConstraint(*key.split(), name=f"pk_{table}"), *constraints, **options)
    for names in (index.split() for index in indexes.split(",") if index):
        op.create_index("_".join(["ix", table, *names]), table, names)


def _create_tables() -> None:
    optional = _texts("login", "password_hash", "time_zone", "feed_token", nullable=True)
    person = [*_texts("id", "name"), *optional, _time("created_at"), _flag("sees_all"), _flag("suspended")]
    _create("people", person, "id", "login feed_token")
    session = [*_texts("id", "digest", "person", "browser"), *_texts("key_id", nullable=True), _time("created_at")]
    _create("sessions", session, "id", "digest", "person")
    _create("invitations", [*_texts("person", "digest"), _time("expires_at")], "person", "digest")
    attempts = sa.Column("attempts", sa.Integer(), nullable=False)
    _create("sign_in_attempts", [*_texts("digest"), attempts, _time("last_at")], "digest")

    entry = [*_texts("person"), _offer(), _time("added_at"), _flag("tracked"), *_texts(*_LABELS, nullable=True)]
    _create("list_entries", entry, "person offer_id", indexes="offer_id", sqlite_with_rowid=False)
    has_sku = sa.text("own_sku IS NOT NULL")
    op.create_index(
        "ix_list_entries_own_sku", "list_entries", ["person", "own_sku"], sqlite_where=has_sku, postgresql_where=has_sku
    )
    tag = [*_texts("person"), _offer(), *_texts("folded", "tag")]
    _create("list_tags", tag, "person offer_id folded", "", "offer_id,person folded offer_id", sqlite_with_rowid=False)
    rows = sa.Column("rows", sa.JSON(), nullable=False)
    removal = [sa.Column("id", _ID), *_texts("person", "url"), _offer("former_id"), _time("at"), rows]
    _create("removals", removal, "id", indexes="person at")
    link = [*_texts("person"), _offer(), _offer("other_id"), *_texts("kind")]
    _create("personal_links", link, "person offer_id other_id", indexes="offer_id")
    address = [*_texts("target_id", "owner", "address", "token"), _time("asked_at"), _time("confirmed_at", True)]
    _create("email_addresses", address, "target_id", "token", "owner")

    op.add_column("api_keys", sa.Column("person", sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_api_keys_person", "api_keys", ["person"])
    op.add_column("offers", _flag("crawled"))
    op.add_column("readings", sa.Column("last_change", sa.JSON()))
    for name in ("snoozed_until", "unsubscribed_at"):
        op.add_column("alerts", _time(name, nullable=True))


def _make_people() -> None:
    """A person takes their key's id, by which alerts name their owners."""
    op.execute("UPDATE api_keys SET person = id")
    op.execute(
        "INSERT INTO people (id, name, created_at, suspended, sees_all) SELECT id, name, created_at, "
        "revoked_at IS NOT NULL, revoked_at IS NULL AND CAST(scopes AS TEXT) LIKE '%\"admin\"%' FROM api_keys"
    )


def _fill_lists() -> None:
    op.execute(
        "INSERT INTO list_entries (person, offer_id, added_at) SELECT owner, offer_id, min(alerts.created_at) "
        "FROM alerts JOIN offers ON offers.id = offer_id WHERE owner <> 'admin' GROUP BY owner, offer_id"
    )
    labels = ", ".join(_LABELS)
    op.execute(
        f"INSERT INTO list_entries (person, offer_id, added_at, tracked, {labels}) "
        f"SELECT 'admin', id, created_at, tracked, {labels} FROM offers JOIN offer_plans ON offer_plans.offer_id = id "
        "LEFT JOIN offer_labels ON offer_labels.offer_id = id "
        "WHERE id NOT IN (SELECT offer_id FROM list_entries) OR tracked OR paused OR pinned_interval IS NOT NULL "
        "OR offer_labels.offer_id IS NOT NULL OR id IN (SELECT offer_id FROM offer_tags) "
        "OR id IN (SELECT offer_id FROM offer_rules) "
        "OR id IN (SELECT offer_id FROM alerts WHERE owner = 'admin' AND offer_id IS NOT NULL)"
    )
    found = "SELECT url FROM crawl_pages WHERE product"
    op.execute(
        f"UPDATE offers SET crawled = true WHERE url IN ({found}) "
        f"OR id IN (SELECT offer_id FROM aliases WHERE url IN ({found}))"
    )


def _move_tags() -> None:
    """Another admin key that has an alert on a tag gets that tag too, so that its alert goes on."""
    connection = op.get_bind()
    sharing = connection.execute(
        sa.text(
            "SELECT DISTINCT owner, group_name FROM alerts JOIN people ON people.id = owner "
            "WHERE scope = 'tag' AND sees_all"
        )
    ).all()
    spellings: dict[str, str] = {}
    rows = {}
    for offer_id, tag in connection.execute(sa.text("SELECT offer_id, tag FROM offer_tags ORDER BY offer_id, tag")):
        folded = " ".join(tag.casefold().split())
        for person in ("admin", *(owner for owner, watched in sharing if watched == tag)):
            row = {"person": person, "offer_id": offer_id, "folded": folded, "tag": spellings.setdefault(folded, tag)}
            rows[person, offer_id, folded] = row
    if rows:
        inserting = "INSERT INTO list_tags (person, offer_id, folded, tag) VALUES (:person, :offer_id, :folded, :tag)"
        connection.execute(sa.text(inserting), list(rows.values()))
    op.execute(
        "INSERT INTO list_entries (person, offer_id, added_at) SELECT DISTINCT person, offer_id, created_at "
        "FROM list_tags JOIN offers ON id = offer_id WHERE person <> 'admin' ON CONFLICT DO NOTHING"
    )


def _limit_group_alerts() -> None:
    """A shopper's alert on a tag or a shop no longer covers the offers that others have tagged or brought."""
    of_shoppers = "SELECT alerts.id FROM alerts JOIN people ON people.id = owner WHERE NOT sees_all AND scope = '{}'"
    op.execute(f"DELETE FROM watches WHERE alert_id IN ({of_shoppers.format('tag')})")
    op.execute(
        f"DELETE FROM watches WHERE alert_id IN ({of_shoppers.format('shop')}) "
        "AND offer_id NOT IN (SELECT id FROM offers WHERE crawled) AND NOT EXISTS (SELECT 1 FROM list_entries "
        "JOIN alerts ON owner = person WHERE alerts.id = alert_id AND list_entries.offer_id = watches.offer_id)"
    )
    op.execute(
        "UPDATE offer_plans SET alerts = (SELECT count(*) FROM watches JOIN alerts AS made ON made.id = alert_id "
        "WHERE watches.offer_id = offer_plans.offer_id AND scope <> 'shop' AND NOT made.paused) WHERE alerts > 0"
    )


def _restore_last_changes() -> None:
    """A price that came back unchanged after a sell-out was stored as its own previous price."""
    before = (
        "FROM history WHERE history.offer_id = readings.offer_id AND NOT struck "
        "AND history.currency = readings.currency AND CAST(history.price AS NUMERIC) <> CAST(readings.price AS NUMERIC)"
    )
    op.execute(
        f"UPDATE readings SET previous_price = (SELECT history.price {before} ORDER BY at DESC LIMIT 1), "
        "changed_at = (SELECT min(later.at) FROM history AS later WHERE later.offer_id = readings.offer_id "
        f"AND NOT later.struck AND later.price IS NOT NULL AND later.at > (SELECT max(at) {before})) "
        "WHERE price = previous_price"
    )

"""Writing people's lists: which offers each has named or tracks, and their labels and tags."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core.messages.notices import OffersTagged
from pricewire.core.people import ADMIN_ID, fold_tag
from pricewire.scheduler.queue.plan import OfferPlan
from pricewire.storage.sql import IN_LIST, chunks, insert_missing, select_in, update_rows, upsert_rows
from pricewire.storage.tables.offers import list_entries, list_tags, offers

LABELS = ("name", "own_sku", "own_price", "own_currency")
_TRACKED = select(list_entries.c.offer_id).where(list_entries.c.offer_id.in_(IN_LIST), list_entries.c.tracked)


def add_to_lists(connection: Connection, entries: Iterable[tuple[str, int]], now: float) -> None:
    """List each offer for its person, unless it is listed already."""
    rows = [{"person": person, "offer_id": offer_id, "added_at": now} for person, offer_id in sorted(set(entries))]
    insert_missing(connection, list_entries, rows)


def list_crawled(
    connection: Connection, plans: Collection[OfferPlan], tracked: Collection[OfferPlan], now: float
) -> None:
    """List a crawl's offers for everyone. Those that it tracks are tracked by the admin."""
    update_rows(connection, offers, [{"id": plan.id, "crawled": True} for plan in plans])
    add_to_lists(connection, ((ADMIN_ID, plan.id) for plan in tracked), now)
    update_rows(
        connection, list_entries, [{"person": ADMIN_ID, "offer_id": plan.id, "tracked": True} for plan in tracked]
    )
    for plan in tracked:
        plan.tracked = True


def follow_lists(connection: Connection, plans: Collection[OfferPlan]) -> None:
    """Mark each plan as tracked if anyone tracks its offer."""
    tracked = {row.offer_id for row in select_in(connection, _TRACKED, [plan.id for plan in plans])}
    for plan in plans:
        plan.tracked = plan.id in tracked


def change_tags(
    connection: Connection,
    bus: Bus,
    person: str,
    *,
    cleared: Collection[int],
    removed: Collection[tuple[int, str]],
    added: Collection[tuple[int, str]],
) -> None:
    """Clear some offers' tags, then remove and add single ones. A tag keeps the spelling that it has already."""
    own = list_tags.c.person == person
    for chunk in chunks(cleared):
        connection.execute(delete(list_tags).where(own, list_tags.c.offer_id.in_(chunk)))
    if removed:
        one = (list_tags.c.offer_id == bindparam("offer")) & (list_tags.c.folded == bindparam("gone"))
        connection.execute(
            delete(list_tags).where(own, one), [{"offer": offer_id, "gone": fold_tag(tag)} for offer_id, tag in removed]
        )
    spellings: dict[str, str] = {}
    rows = []
    for offer_id, tag in added:
        if (folded := fold_tag(tag)) not in spellings:
            known = connection.scalar(select(list_tags.c.tag).where(own, list_tags.c.folded == folded).limit(1))
            spellings[folded] = known or tag
        rows.append({"person": person, "offer_id": offer_id, "folded": folded, "tag": spellings[folded]})
    insert_missing(connection, list_tags, rows)
    if changed := {*cleared, *(offer_id for offer_id, _ in (*removed, *added))}:
        bus.stage(connection, NOTICES, [OffersTagged(offer_ids=tuple(changed))])


def merge_lists(connection: Connection, merged_id: int, survivor_id: int) -> None:
    """Give each person's entry and tags for a merged offer to the survivor, whose own labels come first."""
    both = select(list_entries).where(list_entries.c.offer_id.in_([merged_id, survivor_id]))
    entries: dict[str, dict[str, Any]] = {}
    for row in sorted(connection.execute(both), key=lambda row: row.offer_id != survivor_id):
        entry = entries.setdefault(row.person, row._asdict() | {"offer_id": survivor_id})
        entry |= {name: getattr(row, name) for name in LABELS if entry[name] is None}
        entry["tracked"] |= row.tracked
    upsert_rows(connection, list_entries, list(entries.values()))
    tags = connection.execute(select(list_tags).where(list_tags.c.offer_id == merged_id))
    insert_missing(connection, list_tags, [row._asdict() | {"offer_id": survivor_id} for row in tags])
    if connection.scalar(select(offers.c.crawled).where(offers.c.id == merged_id)):
        update_rows(connection, offers, [{"id": survivor_id, "crawled": True}])

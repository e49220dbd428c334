"""The scheduler's part in removing an offer, and in undoing that."""

from sqlalchemy import Connection, delete, exists, select, true

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core import clock
from pricewire.core.messages.notices import Notice, OfferDeleted, OfferDescribed, OffersTagged
from pricewire.scheduler.offers.lists import follow_lists
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.lists import existing_people
from pricewire.storage.offers import find_offers
from pricewire.storage.removed_rows import RemovedRows
from pricewire.storage.sql import delete_in
from pricewire.storage.tables.offers import aliases, list_entries, list_tags, offer_rules, offers, removals
from pricewire.storage.tables.scheduler import bulk_entries, fetch_cache, offer_plans

UNDO_SECONDS = clock.DAY
_OF_AN_OFFER = (offer_plans, offer_rules, aliases)


def unlist_offer(removed: RemovedRows, store: PlanStore, offer_id: int, person: str | None) -> None:
    """Take an offer off one person's list, or with None off everyone's."""
    plans = store.load(removed.connection, [offer_id]).values()
    for table in (list_entries, list_tags):
        removed.take(table, table.c.offer_id == offer_id, true() if person is None else table.c.person == person)
    follow_lists(removed.connection, plans)
    store.save(removed.connection, plans, clock.now())


def is_on_a_list(connection: Connection, offer_id: int) -> bool:
    listed = offers.c.crawled | exists().where(list_entries.c.offer_id == offers.c.id)
    return bool(connection.scalar(select(listed).where(offers.c.id == offer_id)))


def delete_offer(removed: RemovedRows, bus: Bus, offer_id: int) -> None:
    for table in _OF_AN_OFFER:
        removed.take(table, table.c.offer_id == offer_id)
    removed.take(offers, offers.c.id == offer_id)
    for table in (fetch_cache, bulk_entries):
        delete_in(removed.connection, table.c.offer_id, [offer_id])
    bus.stage(removed.connection, NOTICES, [OfferDeleted(offer_id=offer_id)])


def restore_offer(removed: RemovedRows, bus: Bus, store: PlanStore, url: str, former_id: int) -> int:
    """Bring an offer back to its lists, and return its id. That is a new one if its URL has been taken since."""
    connection, now = removed.connection, clock.now()
    if not find_offers(connection, [url]) and removed.put_back(offers):
        removed.put_back(offer_plans)
    plan = store.load_or_make(connection, [url], now)[url]
    removed.renumber(former_id, plan.id)
    taken = find_offers(connection, [row["url"] for row in removed.rows_of(aliases)])
    removed.put_back(aliases, lambda row: row["url"] not in taken)
    removed.put_back(offer_rules)
    present = existing_people(connection, {row["person"] for row in removed.rows_of(list_entries)})
    # A view since the removal has made a bare entry, which must not hide the one with the person's labels.
    for row in removed.rows_of(list_entries):
        bare = ~list_entries.c.tracked & list_entries.c.name.is_(None) & list_entries.c.own_sku.is_(None)
        connection.execute(delete(list_entries).filter_by(person=row["person"], offer_id=plan.id).where(bare))
    for table in (list_entries, list_tags):
        removed.put_back(table, lambda row: row["person"] in present)
    follow_lists(connection, [plan])
    store.save(connection, [plan], now)
    notices: list[Notice] = [OffersTagged(offer_ids=(plan.id,)), OfferDescribed(offer_id=plan.id)]
    bus.stage(connection, NOTICES, notices)
    return plan.id


def forget_old_removals(connection: Connection) -> None:
    connection.execute(delete(removals).where(removals.c.at < clock.now() - UNDO_SECONDS))

"""Moving an offer to a new URL. It keeps its id and history. If the URL is another offer's, the two are merged."""

from sqlalchemy import Connection, delete, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core.messages.notices import OffersMerged
from pricewire.core.rules import Rule
from pricewire.core.urls import shop_of
from pricewire.scheduler.offers.lists import merge_lists
from pricewire.scheduler.offers.rules import load_rules, save_rules
from pricewire.scheduler.queue.plan import Lane, OfferPlan
from pricewire.scheduler.queue.store import PlanStore, add_shops
from pricewire.storage.offers import find_offers
from pricewire.storage.sql import insert_rows, upsert_rows
from pricewire.storage.tables.offers import aliases, list_entries, list_tags, merges, offer_rules, offers
from pricewire.storage.tables.scheduler import bulk_entries, fetch_cache, offer_plans, shops


def move_offer(connection: Connection, bus: Bus, store: PlanStore, offer_id: int, url: str, now: float) -> None:
    plan = store.load(connection, [offer_id]).get(offer_id)
    if plan is None or plan.url == url:
        return
    if shop_of(url) != plan.shop:
        _drop_credentials(connection, plan.id)
        connection.execute(delete(fetch_cache).where(fetch_cache.c.offer_id == plan.id))
    is_read_differently = _has_other_rule(connection, plan, url)
    other_id = find_offers(connection, [url]).get(url, plan.id)
    if other_id != plan.id:
        other = store.load(connection, [other_id])[other_id]
        _merge(connection, plan, other, now)
        if is_read_differently:
            other.request_check(Lane.ASKED, now, now, None)
            other.page_read_at = None
        bus.stage(connection, NOTICES, [OffersMerged(offer_id=other.id, merged_id=plan.id)])
        store.save(connection, [other], now)
        return
    connection.execute(delete(aliases).where(aliases.c.url == url))  # it may be moving back
    upsert_rows(connection, aliases, [{"url": plan.url, "offer_id": plan.id}])
    plan.url, plan.shop = url, shop_of(url)
    connection.execute(delete(bulk_entries).where(bulk_entries.c.offer_id == plan.id))
    add_shops(connection, [plan.shop])
    connection.execute(update(offers).where(offers.c.id == plan.id).values(url=plan.url, shop=plan.shop))
    if is_read_differently:
        plan.request_check(Lane.ASKED, now, now, None)
    store.save(connection, [plan], now)


def _has_other_rule(connection: Connection, plan: OfferPlan, url: str) -> bool:
    """Whether a rule applies at the new URL that the last reading, made at the old one, did not follow."""
    of_offer = select(offers.c.id).join(offer_rules, offer_rules.c.offer_id == offers.c.id).where(offers.c.url == url)
    of_shop = select(shops.c.name).where(
        shops.c.name == shop_of(url), shops.c.name != plan.shop, shops.c.rule.is_not(None)
    )
    return bool(connection.scalar(select(of_offer.exists() | of_shop.exists())))


def _drop_credentials(connection: Connection, offer_id: int) -> None:
    """Remove the headers and cookies from an offer's rule, as they were meant for the shop that it is leaving."""
    if rule := load_rules(connection, [offer_id]).get(offer_id):
        save_rules(connection, {offer_id: Rule(**rule.model_dump(exclude={"headers", "cookies"}, exclude_unset=True))})


def _merge(connection: Connection, merged: OfferPlan, survivor: OfferPlan, now: float) -> None:
    survivor.tracked |= merged.tracked
    survivor.pinned_interval = survivor.pinned_interval or merged.pinned_interval
    survivor.alerts += merged.alerts
    survivor.count_view(merged.views_at(now), now)
    if survivor.sequence < merged.sequence:
        survivor.checked_at, survivor.status = merged.checked_at, merged.status

    merge_lists(connection, merged.id, survivor.id)
    rules = load_rules(connection, [merged.id, survivor.id])
    save_rules(connection, {survivor.id: rules.get(survivor.id) or rules.get(merged.id)})
    for table in (list_tags, list_entries, offer_rules, offer_plans, fetch_cache, bulk_entries):
        connection.execute(delete(table).where(table.c.offer_id == merged.id))

    for table in (aliases, merges):
        connection.execute(update(table).where(table.c.offer_id == merged.id).values(offer_id=survivor.id))
    connection.execute(delete(offers).where(offers.c.id == merged.id))
    upsert_rows(connection, aliases, [{"url": merged.url, "offer_id": survivor.id}])
    insert_rows(connection, merges, [{"merged_id": merged.id, "offer_id": survivor.id}])

"""Loading and saving offers' plans, inside a write."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from operator import attrgetter

from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.bus.topics import QUEUED
from pricewire.core.settings import Settings
from pricewire.core.urls import shop_of
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import OfferPlan, RecheckPolicy
from pricewire.storage.freshness import CLOCK_EPOCH
from pricewire.storage.offers import find_offers, load_following_merges
from pricewire.storage.prepared import select_value
from pricewire.storage.sql import IN_LIST, insert_missing, insert_rows, select_in, update_rows
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import leadership, offer_plans, shops

_COLUMNS = tuple(field.name for field in dataclasses.fields(OfferPlan) if field.name in offer_plans.c)
# Locked in order of id, so that two schedulers cannot deadlock.
_PLANS = (
    select(offers.c.id, offers.c.url, *offer_plans.c[_COLUMNS], CLOCK_EPOCH)
    .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
    .where(offers.c.id.in_(IN_LIST))
    .order_by(offers.c.id)
    .with_for_update()
)
_SHOPS = select(shops.c.name, shops.c.changes, shops.c.watched).where(shops.c.name.in_(IN_LIST))
_MIN_GAIN = select(leadership.c.least_gain)
VIEW_COLUMNS = ("views", "viewed_at", "lane", "due_at", "recheck_load", "asked_at", "fresh_after", "trace")
UNSAVED = 0
"""The id of a plan whose offer has no row yet."""


class PlanStore:
    """Loads plans with their rows locked, and saves them with their next check worked out."""

    def __init__(self, settings: Settings, bus: Bus) -> None:
        self._settings = settings
        self._bus = bus

    def policy(self, connection: Connection) -> RecheckPolicy:
        return RecheckPolicy(
            shortest_interval=self._settings.recheck_min_interval,
            longest_age=self._settings.tracked_max_age,
            retry_delay=self._settings.retry_delay,
            least_gain=select_value(connection, _MIN_GAIN) or priority.LOWEST_GAIN,
        )

    def load(self, connection: Connection, offer_ids: Collection[int]) -> dict[int, OfferPlan]:
        """Plans by the ids asked for, which may be those of merged offers. Unknown ids are left out."""
        return load_following_merges(connection, offer_ids, partial(_lock_plans, connection))

    def load_or_new(self, connection: Connection, urls: Collection[str]) -> dict[str, OfferPlan]:
        """Plans by canonical URL.

        An unknown URL gets a new plan with the id `UNSAVED`, whose offer `save` will make.
        """
        known = find_offers(connection, urls)
        plans = self.load(connection, set(known.values()))
        return {url: plans[known[url]] if url in known else OfferPlan(UNSAVED, url, shop_of(url)) for url in urls}

    def load_or_make(self, connection: Connection, urls: Collection[str], now: float) -> dict[str, OfferPlan]:
        """Plans by canonical URL. The offers of unknown URLs are made at once, so that every plan has its id."""
        plans = self.load_or_new(connection, urls)
        _insert(connection, [plan for plan in plans.values() if plan.id == UNSAVED], (), now)
        return plans

    def save(
        self, connection: Connection, plans: Iterable[OfferPlan], now: float, columns: Sequence[str] = _COLUMNS
    ) -> None:
        """Reschedule the plans, write them, and wake the leader."""
        distinct = list({plan.url: plan for plan in plans}.values())
        if not distinct:
            return
        policy = self.policy(connection)
        earliest: dict[tuple[str, int], float] = {}
        for plan in distinct:
            plan.reschedule(policy, now)
            if plan.lane is not None and plan.due_at is not None:
                queue = plan.shop, int(plan.lane)
                plan.lane, earliest[queue] = queue[1], min(plan.due_at, earliest.get(queue, math.inf))
        update_rows(connection, offer_plans, _rows([plan for plan in distinct if plan.id != UNSAVED], columns))
        _insert(connection, [plan for plan in distinct if plan.id == UNSAVED], columns, now)
        if earliest:
            self._bus.signal_on_commit(connection, QUEUED, [(*queue, due_at) for queue, due_at in earliest.items()])


def add_shops(connection: Connection, names: Collection[str]) -> None:
    insert_missing(connection, shops, [{"name": name} for name in sorted(names)])


def _lock_plans(connection: Connection, offer_ids: Collection[int]) -> dict[int, OfferPlan]:
    plans = {row.id: OfferPlan(*row) for row in select_in(connection, _PLANS, sorted(offer_ids))}
    rates = {
        shop.name: priority.change_rate(shop.changes, shop.watched, priority.USUAL_CHANGE_RATE)
        for shop in select_in(connection, _SHOPS, {plan.shop for plan in plans.values()})
    }
    for plan in plans.values():
        plan.shop_change_rate = rates.get(plan.shop, priority.USUAL_CHANGE_RATE)
    return plans


def _insert(connection: Connection, drafts: Sequence[OfferPlan], columns: Sequence[str], now: float) -> None:
    """Make the drafts' offers, and give each draft its id."""
    if not drafts:
        return
    add_shops(connection, {plan.shop for plan in drafts})
    # If another scheduler has just made one of them, this fails, and the write is run again.
    insert_rows(connection, offers, [{"url": plan.url, "shop": plan.shop, "created_at": now} for plan in drafts])
    ids = find_offers(connection, [plan.url for plan in drafts])
    for plan in drafts:
        plan.id = ids[plan.url]
    insert_rows(connection, offer_plans, _rows(drafts, ("shop", *columns)))


def _rows(plans: Sequence[OfferPlan], columns: Sequence[str]) -> list[dict[str, object]]:
    names, values = ("offer_id", *columns), attrgetter("id", *columns)
    return [dict(zip(names, values(plan), strict=True)) for plan in plans]

"""Handling the commands that other services send to the scheduler."""

import itertools
from collections.abc import Sequence
from typing import cast

from sqlalchemy import Connection, bindparam, delete, func, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS, QUEUED
from pricewire.core import clock
from pricewire.core.messages.commands import (
    Command,
    DiscoverOffers,
    DropPages,
    FetchPages,
    RaiseDemand,
    Recheck,
    RecheckShape,
    SetAlertDemand,
)
from pricewire.core.messages.recipes import shape_of
from pricewire.core.urls import canonical_url, shop_of
from pricewire.scheduler.offers.lists import add_to_lists, follow_lists, list_crawled
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.store import PlanStore, add_shops
from pricewire.storage.lists import existing_people
from pricewire.storage.sql import insert_missing, update_rows
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.scheduler import crawl_tasks, offer_plans

_IDS_AT_ONCE = 250
_CHECKED = (
    select(*offers.c["id", "url", "shop"], offer_plans.c.checked_at)
    .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
    .where(offers.c.id.between(bindparam("first"), bindparam("last")))
)


def handle_commands(connection: Connection, bus: Bus, store: PlanStore, commands: Sequence[Command]) -> None:
    now = clock.now()
    # Commands about single offers come in long runs, which are worth handling together.
    for about_offers, run in itertools.groupby(commands, lambda command: isinstance(command, SetAlertDemand | Recheck)):
        if about_offers:
            _replan(connection, store, cast("list[SetAlertDemand | Recheck]", list(run)), now)
            continue
        for command in run:
            match command:
                case RecheckShape():
                    _recheck_shape(connection, bus, store, command, now)
                case DiscoverOffers():
                    _discover(connection, store, command, now)
                case RaiseDemand():
                    _promote(connection, store, command, now)
                case FetchPages():
                    _queue_pages(connection, bus, command, now)
                case DropPages():
                    connection.execute(delete(crawl_tasks).where(crawl_tasks.c.crawl_id == command.crawl_id))


def _replan(connection: Connection, store: PlanStore, commands: Sequence[SetAlertDemand | Recheck], now: float) -> None:
    plans = store.load(connection, {command.offer_id for command in commands})
    for command in commands:
        if (plan := plans.get(command.offer_id)) is None:
            continue
        if isinstance(command, SetAlertDemand):
            plan.alerts, plan.alert_threshold = command.alerts, command.threshold
        elif plan.needs_check(command.fresh_after):
            plan.request_check(Lane.WAITING if command.urgent else Lane.ASKED, command.fresh_after, now, command.trace)
            plan.render |= command.render
            plan.page_read_at = None
    store.save(connection, plans.values(), now)


def _recheck_shape(connection: Connection, bus: Bus, store: PlanStore, command: RecheckShape, now: float) -> None:
    up_to = command.after_id + _IDS_AT_ONCE
    rows = connection.execute(_CHECKED, {"first": command.after_id + 1, "last": up_to})
    rechecks = [
        Recheck(offer_id=row.id, fresh_after=command.fresh_after)
        for row in rows
        if row.shop == command.shop and row.id != command.other_than and (row.checked_at or 0) > command.checked_after
        if shape_of(row.url) == command.shape.partition(" ")[0]
    ]
    _replan(connection, store, rechecks, now)
    if following := connection.scalar(select(func.min(offers.c.id)).where(offers.c.id > up_to)):
        bus.stage(
            connection, COMMANDS, [RecheckShape(**command.model_dump(exclude={"id"}) | {"after_id": following - 1})]
        )


def _discover(connection: Connection, store: PlanStore, command: DiscoverOffers, now: float) -> None:
    plans = store.load_or_make(connection, dict.fromkeys(map(canonical_url, command.urls)), now)
    if command.people is None:
        list_crawled(connection, plans.values(), plans.values() if command.track else (), now)
    else:
        people = existing_people(connection, command.people).intersection(command.people)
        add_to_lists(connection, ((person, plan.id) for person in people for plan in plans.values()), now)
        if command.track:
            update_rows(
                connection,
                list_entries,
                [
                    {"person": person, "offer_id": plan.id, "tracked": True}
                    for person in people
                    for plan in plans.values()
                ],
            )
            follow_lists(connection, list(plans.values()))
    for plan in plans.values():
        plan.request_check(Lane.TRACKED, 0.0, now, command.trace)
    store.save(connection, plans.values(), now)


def _promote(connection: Connection, store: PlanStore, command: RaiseDemand, now: float) -> None:
    # The command may arrive before the result that would make its offer.
    plans = store.load_or_make(connection, command.demand, now)
    for url, plan in plans.items():
        plan.count_view(max(0.0, command.demand[url] - plan.views_at(now)), now)
    store.save(connection, plans.values(), now)


def _queue_pages(connection: Connection, bus: Bus, command: FetchPages, now: float) -> None:
    rows = [
        {
            "crawl_id": page.order.crawl_id,
            "url": page.url,
            "shop": shop_of(page.url),
            "order": page.order.model_dump(mode="json", exclude_defaults=True),
            "due_at": now,
        }
        for page in command.pages
    ]
    names = {shop_of(page.url) for page in command.pages}
    add_shops(connection, names)
    insert_missing(connection, crawl_tasks, rows)
    bus.signal_on_commit(connection, QUEUED, [(name, Lane.CRAWL.value, now) for name in names])

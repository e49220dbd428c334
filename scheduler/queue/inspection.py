"""Queries for operators: the next checks, the most viewed offers, the failing ones, and each offer's queue status."""

from collections.abc import Sequence

from pydantic import AwareDatetime, Field
from sqlalchemy import Connection, Select, func, select

from pricewire.core import clock
from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.scheduler.offers.rules import load_rules
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import Lane, OfferPlan
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.scheduler import crawl_tasks, offer_plans

_DETAILS = select(readings.c.offer_id, readings.c.detail).where(readings.c.offer_id.in_(IN_LIST))
_LANE_REASONS = {
    Lane.WAITING: "a person is waiting for it",
    Lane.ASKED: "it was asked for, and its last check is too old",
    Lane.TRACKED: "it is tracked, so it is checked at least daily",
    Lane.BACKGROUND: "by then its demand and change rate make a check worth its cost",
}


class QueueStatus(FrozenModel):
    """When an offer will be checked next, and why."""

    offer_id: int
    url: str
    reason: str
    lane: str | None
    next_check_at: AwareDatetime | None = Field(description="At the earliest: the shop's pace may make it later.")
    views: float = Field(description="Decayed: a view counts half after about five days.")
    alerts: int
    demand_per_day: float
    changes_per_day: float
    age: float | None = Field(description="Seconds since its last check.")
    gain: float | None = Field(description="The views that a check now would save from an outdated price.")
    tracked: bool
    paused: bool
    pinned_interval: float | None
    status: Status | None
    detail: str | None
    failures: int
    set_aside: bool
    rule: Rule | None


def queue_statuses(connection: Connection, store: PlanStore, offer_ids: Sequence[int]) -> list[QueueStatus]:
    now = clock.now()
    plans = store.load(connection, offer_ids)
    rules = load_rules(connection, offer_ids)
    details = {row.offer_id: row.detail for row in select_in(connection, _DETAILS, offer_ids)}
    return [
        _queue_status(plan, rules.get(offer_id), details.get(offer_id), now)
        for offer_id in offer_ids
        if (plan := plans.get(offer_id)) and plan.id == offer_id
    ]


def next_in_queue(connection: Connection, store: PlanStore, limit: int, shop: str | None = None) -> list[QueueStatus]:
    queued = select(offer_plans.c.offer_id).where(offer_plans.c.due_at.is_not(None))
    order = offer_plans.c.due_at > clock.now(), offer_plans.c.lane, offer_plans.c.due_at
    return _listed(connection, store, queued.order_by(*order), limit, shop)


def hottest_offers(connection: Connection, store: PlanStore, limit: int) -> list[QueueStatus]:
    # SQL preselects by undecayed views, since not every SQLite has exp().
    lately = offer_plans.c.viewed_at > clock.now() - priority.VIEW_MEMORY
    found = _listed(
        connection, store, select(offer_plans.c.offer_id).where(lately).order_by(offer_plans.c.views.desc()), 3 * limit
    )
    return sorted(found, key=lambda status: -status.views)[:limit]


def failing_offers(connection: Connection, store: PlanStore, limit: int, shop: str | None = None) -> list[QueueStatus]:
    return _listed(connection, store, _FAILING.order_by(offer_plans.c.checked_at.desc()), limit, shop)


def failing_offer_ids(connection: Connection, shop: str | None = None) -> list[int]:
    return list(connection.scalars(_FAILING.where(offer_plans.c.shop == shop) if shop else _FAILING))


def count_due(connection: Connection) -> dict[str, int]:
    """The work that is due in each lane, lent or not."""
    now = clock.now()
    due = select(offer_plans.c.lane, func.count()).where(offer_plans.c.due_at <= now).group_by(offer_plans.c.lane)
    counts = {lane: count for lane, count in connection.execute(due)}  # noqa: C416
    counts[Lane.CRAWL] = connection.execute(select(func.count()).where(crawl_tasks.c.due_at <= now)).scalar_one()
    return {lane.name.lower(): counts.get(lane, 0) for lane in Lane}


_FAILING = select(offer_plans.c.offer_id).where(offer_plans.c.failures > 0)


def _listed(
    connection: Connection, store: PlanStore, ids: Select[int], limit: int, shop: str | None = None
) -> list[QueueStatus]:
    ids = ids.where(offer_plans.c.shop == shop) if shop else ids
    return queue_statuses(connection, store, list(connection.scalars(ids.limit(limit))))


def _queue_status(plan: OfferPlan, rule: Rule | None, detail: str | None, now: float) -> QueueStatus:
    age = None if plan.checked_at is None else max(0.0, now - plan.checked_at)
    return QueueStatus(
        offer_id=plan.id,
        url=plan.url,
        reason=_reason(plan),
        lane=None if plan.lane is None else Lane(plan.lane).name.lower(),
        next_check_at=None if plan.due_at is None else clock.to_datetime(max(plan.due_at, now)),
        views=plan.views_at(now),
        alerts=plan.alerts,
        demand_per_day=plan.demand(now) * clock.DAY,
        changes_per_day=plan.change_rate * clock.DAY,
        age=age,
        gain=None if age is None else priority.gain(plan.demand(now), plan.change_rate, age),
        tracked=plan.is_tracked,
        paused=plan.paused,
        pinned_interval=plan.pinned_interval,
        status=Status(plan.status) if plan.status else None,
        detail=detail,
        failures=plan.failures,
        set_aside=plan.set_aside,
        rule=rule.without_secrets() if rule else None,
    )


def _reason(plan: OfferPlan) -> str:
    if plan.paused:
        return "it is paused"
    if plan.set_aside:
        return "it is set aside, since fetchers kept dying or hanging on it; a refresh tries it again"
    if plan.lane is None:
        return "it is not tracked, and has too little demand for a recheck; the next view will check it"
    if plan.attempt:
        return f"try {plan.attempt} failed, and it waits to be tried again"
    if plan.asked_at is None and plan.failures:
        return f"its last check ended as {plan.status}, so it is tried again later"
    if plan.asked_at is None and plan.pinned_interval is not None:
        return "its interval is pinned"
    return (
        "it has never been checked"
        if plan.lane == Lane.TRACKED and not plan.checked_at
        else _LANE_REASONS[Lane(plan.lane)]
    )

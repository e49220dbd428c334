"""The queries of the leader's periodic jobs."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import QUEUED, RESULTS
from pricewire.core import clock
from pricewire.core.messages.leases import Lease, LeasePurpose
from pricewire.core.reading import Reading, Status
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import MAX_LOST_LEASES, Lane
from pricewire.storage.tables.scheduler import crawl_tasks, leadership, offer_plans, shops

_SET_ASIDE = f"set aside: {MAX_LOST_LEASES} fetchers in a row fell silent while reading this page"


def count_lost(connection: Connection, bus: Bus, leases: Sequence[Lease]) -> None:
    """Count each expired lease against its page.

    A page that keeps killing fetchers is set aside, with a failed check.
    """
    for lease in leases:
        is_price = lease.purpose is LeasePurpose.PRICE
        table = offer_plans if is_price else crawl_tasks
        its_row = update(table).where(
            offer_plans.c.offer_id == lease.offer_id if is_price else crawl_tasks.c.id == lease.task_id
        )
        one_more = its_row.values(lost_leases=table.c.lost_leases + 1)
        if (connection.scalar(one_more.returning(table.c.lost_leases)) or 0) >= MAX_LOST_LEASES:
            connection.execute(its_row.values(due_at=clock.now() + clock.DAY))
            at = clock.to_datetime(lease.lent_at)
            reading = Reading(url=lease.url, status=Status.ERROR, detail=_SET_ASIDE, checked_at=at)
            bus.stage(connection, RESULTS, [lease.answer(reading, set_aside=True)])


def promote_overdue_tracked(connection: Connection, bus: Bus, longest_age: float, now: float) -> None:
    """Move tracked offers that have waited too long in the background lane to the tracked lane, which has no budget."""
    overdue = update(offer_plans).where(
        offer_plans.c.lane == Lane.BACKGROUND.value,
        offer_plans.c.due_at <= now,
        offer_plans.c.tracked | (offer_plans.c.alerts > 0),
        offer_plans.c.checked_at < now - 0.9 * longest_age,
    )
    if names := set(connection.scalars(overdue.values(lane=Lane.TRACKED.value).returning(offer_plans.c.shop))):
        bus.signal_on_commit(connection, QUEUED, [(name, Lane.TRACKED.value, now) for name in names])


def least_gain_for(connection: Connection, budget_per_hour: float) -> float:
    background = (offer_plans.c.lane == Lane.BACKGROUND.value) & offer_plans.c.due_at.is_not(None)
    total = connection.scalar(select(func.sum(offer_plans.c.recheck_load)).where(background))
    return priority.least_gain_within(budget_per_hour / clock.HOUR, total or 0.0)


def set_least_gain(connection: Connection, least_gain: float) -> None:
    connection.execute(update(leadership).values(least_gain=least_gain))


def earliest_due(connection: Connection) -> list[tuple[str, int, float]]:
    """For each shop and lane with work, when the first of it is due: one index probe each, not a scan."""
    firsts = [
        select(func.min(offer_plans.c.due_at)).where(
            offer_plans.c.lane == lane.value, offer_plans.c.shop == shops.c.name, offer_plans.c.due_at.is_not(None)
        )
        for lane in Lane
        if lane != Lane.CRAWL
    ]
    firsts.append(select(func.min(crawl_tasks.c.due_at)).where(crawl_tasks.c.shop == shops.c.name))
    rows = connection.execute(select(shops.c.name, *(first.scalar_subquery() for first in firsts)))
    return [(name, lane, at) for name, *times in rows for lane, at in enumerate(times) if at is not None]

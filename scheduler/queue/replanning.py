"""After the clock was set back: bringing forward the work that was planned by the old clock."""

from sqlalchemy import Connection, func, or_, select, update

from pricewire.core import clock
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.database import Database
from pricewire.storage.sql import chunks
from pricewire.storage.tables.scheduler import crawl_tasks, leadership, offer_plans

_IDS_AT_ONCE = 100_000
_PLANS_AT_ONCE = 1000


def clock_epochs(connection: Connection) -> tuple[int, int]:
    """The epoch that began when the clock last went back, and the last such epoch for which `replan` has finished."""
    row = connection.execute(select(leadership)).one()
    return row.clock_epoch, row.replanned_epoch


async def replan(database: Database, store: PlanStore, clock_epoch: int) -> None:
    """Bring forward all work that was planned by the old clock. It writes in batches, so that other writes need not
    wait.
    """
    await database.write(_bring_pages_forward)
    last_id = await database.read(lambda connection: connection.scalar(select(func.max(offer_plans.c.offer_id))))
    for first_id in range(0, (last_id or 0) + 1, _IDS_AT_ONCE):
        for offer_ids in chunks(await database.read(_dated_ahead, first_id), _PLANS_AT_ONCE):
            await database.write(_bring_offers_forward, store, list(offer_ids))
    await database.write(lambda connection: connection.execute(update(leadership).values(replanned_epoch=clock_epoch)))


def _dated_ahead(connection: Connection, first_id: int) -> list[int]:
    now = clock.now()
    dated_ahead = or_(
        *(column > now for column in offer_plans.c["checked_at", "viewed_at", "asked_at"]),
        (offer_plans.c.due_at > now) & (offer_plans.c.checked_at.is_(None) | (offer_plans.c.attempt > 0)),
    )
    stretch = offer_plans.c.offer_id.between(first_id, first_id + _IDS_AT_ONCE - 1)
    return list(connection.scalars(select(offer_plans.c.offer_id).where(stretch, dated_ahead)))


def _bring_offers_forward(connection: Connection, store: PlanStore, offer_ids: list[int]) -> None:
    plans, now = store.load(connection, offer_ids).values(), clock.now()
    for plan in plans:
        plan.redate(now)
    store.save(connection, plans, now)


def _bring_pages_forward(connection: Connection) -> None:
    now = clock.now()
    connection.execute(update(crawl_tasks).where(crawl_tasks.c.due_at > now).values(due_at=now))

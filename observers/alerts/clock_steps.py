"""Keeping cooldowns, digests and retries on time when the clock is set back.

A clock that is set ahead cannot be told from a machine that has slept, so it counts as time that has passed.
"""

from sqlalchemy import Connection, func, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.observers.alerts.delivery.queue import CLAIM_SECONDS, renew_all_claims
from pricewire.observers.alerts.evaluator import ALERT_WORK_SCHEDULED
from pricewire.observers.alerts.notifications import NOTIFIED
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import update_rows
from pricewire.storage.tables.alerts import alerts, deliveries, notifications, watches


def reschedule(connection: Connection, bus: Bus, step: float) -> None:
    """Move every deadline by the clock's `step`, which is negative.

    At a start the step is unknown, and given as 0. Then what was planned at a time still to come is due at once.
    """
    take_lock(connection, AdvisoryLock.ALERTS)
    now = clock.now()
    if step:
        _shift(connection, step)
    # Evaluate all held firings now. Each is held again if its cooldown is not over.
    connection.execute(update(watches).where(watches.c.review_at > now).values(review_at=now))
    connection.execute(update(alerts).where(alerts.c.digest_at > now + clock.DAY).values(digest_at=now))
    queued_at = select(notifications.c.at).where(notifications.c.id == deliveries.c.notification_id).scalar_subquery()
    planned_ahead = (deliveries.c.due_at > now) & (func.coalesce(deliveries.c.tried_at, queued_at) > now + clock.SKEW)
    connection.execute(update(deliveries).where(planned_ahead).values(due_at=now))
    claimed_ahead = deliveries.c.claimed_until > now + CLAIM_SECONDS + clock.SKEW
    if connection.scalar(select(deliveries.c.id).where(claimed_ahead).limit(1)):
        renew_all_claims(connection, now)
    bus.signal_on_commit(connection, ALERT_WORK_SCHEDULED, None)
    bus.signal_on_commit(connection, NOTIFIED, "")


def _shift(connection: Connection, step: float) -> None:
    for column in (alerts.c.digest_at, alerts.c.snoozed_until, deliveries.c.due_at):
        connection.execute(update(column.table).where(column.is_not(None)).values({column: column + step}))
    cooling = select(alerts.c.id).where(alerts.c.fired_at.is_not(None), alerts.c.cooldown > 0)
    rows = connection.execute(
        select(*watches.c["alert_id", "offer_id", "memory"]).where(watches.c.alert_id.in_(cooling))
    )
    shifted = [
        row._asdict() | {"memory": row.memory | {"fired_at": row.memory["fired_at"] + step}}
        for row in rows
        if "fired_at" in row.memory
    ]
    update_rows(connection, watches, shifted)

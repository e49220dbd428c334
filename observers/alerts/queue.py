"""The durable queue of deliveries. A target has one attempt under way at a time, across all processes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, delete, func, select, update

from pricewire.core import clock
from pricewire.core.engines import Lock, take_turn
from pricewire.core.messages.base import new_id
from pricewire.core.sql import insert_missing, update_rows
from pricewire.core.tables.alerts import alerts, deliveries, notifications, targets_off

CLAIM_SECONDS = 6.0
"""A claim that is not renewed ends after this long, and so a killed process's deliveries go on."""
_RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800)
_TRIES_IN_ORDER = 3
"""For so many failures of a delivery, the later ones to its target wait behind it."""
_WAITING = deliveries.c.due_at.is_not(None)
_PARCEL = (
    select(deliveries, notifications.c.type, notifications.c.at, notifications.c.data, notifications.c.trace)
    .add_columns(alerts.c.secret, alerts.c.unsubscribe_token)
    .join(notifications, notifications.c.id == deliveries.c.notification_id)
    .join(alerts, alerts.c.id == deliveries.c.alert_id)
)
_NOW: Any = bindparam("now")
_BUSY_TARGETS = select(deliveries.c.target_id).where(deliveries.c.claimed_until > _NOW).correlate(None)
_FREE_TARGETS = (
    select(deliveries.c.target_id)
    .where(deliveries.c.due_at <= _NOW, deliveries.c.target_id.not_in(_BUSY_TARGETS))
    .group_by(deliveries.c.target_id)
    .order_by(func.min(deliveries.c.due_at))
    .limit(bindparam("most"))
)
_NEXT_TIMES = select(
    *(
        select(func.min(at)).where(at > _NOW).scalar_subquery()
        for at in (deliveries.c.due_at, deliveries.c.claimed_until)
    )
)
_OLDEST = _PARCEL.where(deliveries.c.target_id == bindparam("target"), _WAITING).order_by(deliveries.c.id).limit(1)
_OLDEST_DUE = _OLDEST.where(deliveries.c.due_at <= _NOW)


@dataclass(frozen=True)
class Parcel:
    """A claimed delivery, with all that sending it takes."""

    id: int
    claim: str
    alert_id: int
    webhook_id: str
    target_id: str
    attempts: int
    first_tried_at: float | None
    type: str
    at: float
    data: dict[str, Any]
    trace: str | None
    target: str = field(repr=False)
    secret: str = field(repr=False)
    unsubscribe_token: str = field(repr=False)


@dataclass(frozen=True)
class Outcome:
    status: Literal["delivered", "failed", "gone"]
    detail: str
    """Free of secrets, and of whatever the target said."""
    retry_after: float = 0


def next_try(failures: int, first_tried_at: float, now: float, retry_after: float = 0) -> float | None:
    """Within seconds at first, hourly in the end, and not after a day has passed."""
    if now - first_tried_at >= clock.DAY:
        return None
    pause = _RETRY_SECONDS[failures - 1] if failures <= len(_RETRY_SECONDS) else clock.HOUR
    return now + max(pause, min(retry_after, clock.HOUR))


def claim_due(connection: Connection, now: float, most: int) -> tuple[list[Parcel], float | None]:
    """Claim a delivery for each free target that has one due, and say when to look again."""
    take_turn(connection, Lock.ALERTS)
    free_targets = connection.scalars(_FREE_TARGETS, {"now": now, "most": most}).all()
    claimed = [_claim_next(connection, target_id, now) for target_id in free_targets]
    times = connection.execute(_NEXT_TIMES, {"now": now}).one()
    return [parcel for parcel in claimed if parcel], min(filter(None, times), default=None)


def finish(connection: Connection, parcel: Parcel, outcome: Outcome, now: float) -> Parcel | None:
    """Record an attempt, and claim the target's next delivery if one is due."""
    take_turn(connection, Lock.ALERTS)
    mine = (deliveries.c.id == parcel.id) & (deliveries.c.claim == parcel.claim)
    if (status := connection.scalar(select(deliveries.c.status).where(mine))) is None:
        return None
    attempts, first_tried_at = parcel.attempts + 1, parcel.first_tried_at or now
    retried = outcome.status == "failed" and status == "pending" and parcel.type != "alert.test"
    due_at = next_try(attempts, first_tried_at, now, outcome.retry_after) if retried else None
    log = {"attempts": attempts, "first_tried_at": first_tried_at, "tried_at": now, "detail": outcome.detail}
    state = {"status": "pending" if due_at else outcome.status, "due_at": due_at, "claim": None, "claimed_until": None}
    update_rows(connection, deliveries, [{"id": parcel.id} | log | state])

    others = update(deliveries).where(deliveries.c.target_id == parcel.target_id, _WAITING)
    if outcome.status == "gone":
        insert_missing(connection, targets_off, [{"target_id": parcel.target_id, "at": now}])
        connection.execute(others.values(status="gone", due_at=None))
    elif outcome.status == "delivered":
        connection.execute(delete(targets_off).where(targets_off.c.target_id == parcel.target_id))
        if parcel.attempts:  # the target is back, so its backlog need not wait
            connection.execute(others.where(deliveries.c.due_at > now).values(due_at=now))
    elif due_at and (outcome.retry_after or attempts <= _TRIES_IN_ORDER):
        connection.execute(others.where(deliveries.c.due_at < due_at).values(due_at=due_at))
    return _claim_next(connection, parcel.target_id, now)


def hold_claims(connection: Connection, claims: Collection[str], until: float | None) -> None:
    """Renew claims, or with None give them up."""
    held = deliveries.c.claimed_until.is_not(None) & deliveries.c.claim.in_(claims)
    connection.execute(update(deliveries).where(held).values(claimed_until=until))


def _claim_next(connection: Connection, target_id: str, now: float) -> Parcel | None:
    if (row := connection.execute(_OLDEST_DUE, {"target": target_id, "now": now}).first()) is None:
        return None
    # An older delivery that is backing off gets one try first: order is kept, yet one that always fails blocks nothing.
    oldest = connection.execute(_OLDEST, {"target": target_id}).one()
    if oldest.id != row.id and (oldest.tried_at or 0) < row.due_at:
        row = oldest
    claim = new_id()
    update_rows(connection, deliveries, [{"id": row.id, "claim": claim, "claimed_until": now + CLAIM_SECONDS}])
    return Parcel(claim=claim, **{name: getattr(row, name) for name in Parcel.__dataclass_fields__.keys() - {"claim"}})

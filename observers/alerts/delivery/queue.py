"""The durable queue of deliveries. A target has one attempt under way at a time, across all processes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from pricewire.core import clock
from pricewire.core.messages.base import new_id
from pricewire.observers.alerts.delivery.outcomes import DeliveryOutcome
from pricewire.observers.alerts.store import REVOKED
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.prepared import select_rows
from pricewire.storage.sql import IN_LIST, delete_in, insert_missing, select_in, update_rows
from pricewire.storage.tables.alerts import alerts, deliveries, notifications, targets_off

CLAIM_SECONDS = 6.0
"""A process claims a delivery before it sends it. If the claim is not renewed for this long, another process takes
over.
"""
_RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800, *[3600] * 24)
"""A day's retries. They are counted, not timed, so that neither downtime nor a clock set ahead uses them up."""
_TRIES_IN_ORDER = 3
"""For so many failures of a delivery, the later ones to its target wait behind it."""
_MAX_BATCH = 50
_WAITING = deliveries.c.due_at.is_not(None)
_DELIVERY = (
    select(deliveries, notifications.c.type, notifications.c.at, notifications.c.data, notifications.c.trace)
    .add_columns(alerts.c.owner, alerts.c.secret, alerts.c.unsubscribe_token, REVOKED.label("revoked"))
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
    .limit(bindparam("limit"))
)
_NEXT_TIMES = select(
    *(
        select(func.min(at)).where(at > _NOW).scalar_subquery()
        for at in (deliveries.c.due_at, deliveries.c.claimed_until)
    )
)
_IN_ORDER = _DELIVERY.where(deliveries.c.target_id == bindparam("target"), _WAITING).order_by(deliveries.c.id)
_OLDEST = _IN_ORDER.limit(_MAX_BATCH)
_OLDEST_DUE = _IN_ORDER.where(deliveries.c.due_at <= _NOW).limit(1)
_CLAIMED = select(*deliveries.c["id", "claim", "status"]).where(deliveries.c.id.in_(IN_LIST))
_IS_OFF = select(targets_off).where(targets_off.c.target_id == bindparam("target"))


@dataclass(frozen=True)
class ClaimedDelivery:
    """A claimed delivery, with all that sending it takes."""

    id: int
    claim: str
    alert_id: int
    owner: str
    webhook_id: str
    target_id: str
    attempts: int
    progress: list[str] | None
    type: str
    at: float
    data: dict[str, Any]
    trace: str | None
    target: str = field(repr=False)
    secret: str = field(repr=False)
    unsubscribe_token: str = field(repr=False)


DeliveryBatch = list[ClaimedDelivery]
"""One target's next deliveries, in order, under one claim."""


def next_try(failures: int, now: float, retry_after: float = 0) -> float | None:
    """When to try again: within seconds at first, hourly in the end, and None after a day's retries."""
    if failures > len(_RETRY_SECONDS):
        return None
    return now + max(_RETRY_SECONDS[failures - 1], min(retry_after, clock.HOUR))


def claim_due(connection: Connection, now: float, limit: int) -> list[DeliveryBatch]:
    """Claim a batch for each idle target that has a delivery due."""
    take_lock(connection, AdvisoryLock.ALERTS)
    free_targets = select_rows(connection, _FREE_TARGETS, now=now, limit=limit)
    claimed = [_claim_batch(connection, target_id, now) for (target_id,) in free_targets]
    return [batch for batch in claimed if batch]


def next_due_at(connection: Connection, now: float) -> float | None:
    """When the next delivery falls due, or the next claim ends."""
    (times,) = select_rows(connection, _NEXT_TIMES, now=now)
    return min(filter(None, times), default=None)


def finish(
    connection: Connection, batch: DeliveryBatch, outcomes: Sequence[DeliveryOutcome], now: float
) -> DeliveryBatch:
    """Record the outcomes of a batch's first deliveries, release the rest, and claim the target's next batch."""
    take_lock(connection, AdvisoryLock.ALERTS)
    ours = select_in(connection, _CLAIMED, [delivery.id for delivery in batch])
    statuses = {row.id: row.status for row in ours if row.claim == batch[0].claim}
    if not statuses:
        return []
    update_rows(connection, deliveries, [{"id": each, "claim": None, "claimed_until": None} for each in statuses])
    tried = [(delivery, outcome) for delivery, outcome in zip(batch, outcomes, strict=False) if delivery.id in statuses]
    rows = [_after_attempt(delivery, outcome, statuses[delivery.id], now) for delivery, outcome in tried]
    update_rows(connection, deliveries, rows)
    if tried:
        _update_waiting(connection, *tried[-1], rows[-1]["due_at"], now)
    return _claim_batch(connection, batch[0].target_id, now)


def hold_claims(connection: Connection, claims: Collection[str], until: float | None) -> None:
    """Renew claims, or with None give them up."""
    held = deliveries.c.claimed_until.is_not(None) & deliveries.c.claim.in_(claims)
    connection.execute(update(deliveries).where(held).values(claimed_until=until))


def renew_all_claims(connection: Connection, now: float) -> None:
    """Have every process's claims end as if they had been made now. For after the clock has been set."""
    take_lock(connection, AdvisoryLock.ALERTS)
    held = update(deliveries).where(deliveries.c.claimed_until.is_not(None))
    connection.execute(held.values(claimed_until=now + CLAIM_SECONDS))


def _after_attempt(delivery: ClaimedDelivery, outcome: DeliveryOutcome, status: str, now: float) -> dict[str, Any]:
    attempts = delivery.attempts + 1
    retried = outcome.status == "failed" and not outcome.final and status == "pending" and delivery.type != "alert.test"
    due_at = next_try(attempts, now, outcome.retry_after) if retried else None
    progress = outcome.progress or delivery.progress
    log = {"attempts": attempts, "tried_at": now, "detail": outcome.detail, "progress": progress}
    return {"id": delivery.id, "status": "pending" if due_at else outcome.status, "due_at": due_at} | log


def _update_waiting(
    connection: Connection, delivery: ClaimedDelivery, outcome: DeliveryOutcome, due_at: float | None, now: float
) -> None:
    """Apply a target's latest answer to its other waiting deliveries: end them, hurry them, or delay them."""

    def change(*where: ColumnElement[bool], **values: object) -> None:
        waiting = update(deliveries).where(deliveries.c.target_id == delivery.target_id, _WAITING, *where)
        connection.execute(waiting.values(values))

    if outcome.status == "gone":
        insert_missing(connection, targets_off, [{"target_id": delivery.target_id, "at": now}])
        change(status="gone", due_at=None)
    elif outcome.status == "delivered":
        if select_rows(connection, _IS_OFF, target=delivery.target_id):
            delete_in(connection, targets_off.c.target_id, [delivery.target_id])
        if delivery.attempts:  # the target is back, so its backlog need not wait
            change(deliveries.c.due_at > now, due_at=now)
    elif due_at and (outcome.retry_after or delivery.attempts < _TRIES_IN_ORDER):
        change(deliveries.c.due_at < due_at, due_at=due_at)


def _claim_batch(connection: Connection, target_id: str, now: float) -> DeliveryBatch:
    rows = select_rows(connection, _OLDEST, target=target_id)
    if rows and rows[0].revoked:  # a target's id includes its owner, so all its deliveries are that person's
        waiting = update(deliveries).where(deliveries.c.target_id == target_id, _WAITING)
        connection.execute(waiting.values(status="cancelled", due_at=None))
        return []
    # Claim several at once, or a busy target would wait for a commit after each message.
    batch = list(takewhile(lambda row: not row.attempts and row.due_at <= now, rows))
    if rows and not batch and (due := connection.execute(_OLDEST_DUE, {"target": target_id, "now": now}).first()):
        # Try the oldest delivery once before each newer one. That keeps their order, and one that always fails blocks
        # nothing.
        batch = [rows[0] if (rows[0].tried_at or 0) < due.due_at else due]
    claim, names = new_id(), ClaimedDelivery.__dataclass_fields__.keys() - {"claim"}
    update_rows(
        connection, deliveries, [{"id": row.id, "claim": claim, "claimed_until": now + CLAIM_SECONDS} for row in batch]
    )
    return [ClaimedDelivery(claim=claim, **{name: getattr(row, name) for name in names}) for row in batch]

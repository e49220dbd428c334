"""Notifications: what an alert has told its subscriber, each with a delivery per target."""

from collections.abc import Collection, Mapping
from typing import Any

import structlog
from sqlalchemy import Connection, delete, insert, select

from pricewire.core import clock
from pricewire.core.alerts import Delivery, Notification, NotificationType, Scope
from pricewire.core.bus import Bus
from pricewire.core.bus.topics import Signal
from pricewire.core.database import after_commit
from pricewire.core.messages.base import new_id
from pricewire.core.sql import AMONG, insert_rows, select_among, update_rows
from pricewire.core.tables.alerts import alerts, deliveries, notifications, subscribers, targets_off
from pricewire.observers.alerts.store import StoredAlert
from pricewire.observers.alerts.targets import shown, target_id
from pricewire.observers.alerts.wording import compose

log = structlog.get_logger()
NOTIFIED: Signal[str] = Signal("notified")
"""The key that has a new notification."""
ATTEMPTED: Signal[int] = Signal("delivery-attempted")
"""The alert whose test message has been tried."""
_PRUNED_AT_ONCE = 1000
_INSERT = insert(notifications).returning(notifications.c.id)
_OFF = select(targets_off.c.target_id).where(targets_off.c.target_id.in_(AMONG))


def notify(
    connection: Connection,
    bus: Bus,
    alert: StoredAlert,
    kind: NotificationType,
    facts: Mapping[str, Any],
    now: float,
    trace: str | None = None,
) -> int:
    """Store a notification and queue its deliveries."""
    data = dict(facts) | {
        "alert_id": alert.id,
        "name": alert.name,
        "condition": alert.condition.condition_fields(),
        "tag": alert.group_name if alert.scope is Scope.TAG else None,
        "watched_shop": alert.group_name if alert.scope is Scope.SHOP else None,
    }
    row = {"owner": alert.owner, "alert_id": alert.id, "type": kind, "at": now, "data": data, "trace": trace}
    notification_id: int = connection.execute(_INSERT, row).scalar_one()
    targets = alert.notify or default_targets(connection, alert.owner)
    # A test is the way to find out whether a target that was switched off is back.
    off = [] if kind == "alert.test" else switched_off(connection, alert.owner, targets)
    queued = [
        {"notification_id": notification_id, "alert_id": alert.id, "webhook_id": f"msg_{new_id()}", "due_at": now}
        | {"target": target, "target_id": target_id(alert.owner, target), "status": "pending"}
        for target in targets
        if target not in off
    ]
    insert_rows(connection, deliveries, queued)
    if kind in ("alert.fired", "alert.digest"):
        update_rows(connection, alerts, [{"id": alert.id, "fired_at": now}])
    bus.signal_on_commit(connection, NOTIFIED, alert.owner)
    after_commit(connection, lambda: log.info(kind.replace(".", " "), alert=alert.id, url=data.get("url"), trace=trace))
    return notification_id


def default_targets(connection: Connection, owner: str) -> list[str]:
    return connection.scalar(select(subscribers.c.notify).where(subscribers.c.owner == owner)) or []


def switched_off(connection: Connection, owner: str, targets: Collection[str]) -> set[str]:
    by_id = {target_id(owner, target): target for target in targets}
    return {by_id[row.target_id] for row in select_among(connection, _OFF, by_id)}


def list_notifications(connection: Connection, owner: str, after: int | None, limit: int) -> list[Notification]:
    """A key's first notifications past `after`, or without it its latest; oldest first."""
    query = select(notifications).where(notifications.c.owner == owner, notifications.c.id > (after or 0))
    order = notifications.c.id.desc() if after is None else notifications.c.id.asc()
    found = []
    for row in sorted(connection.execute(query.order_by(order).limit(limit)), key=lambda row: row.id):
        title, text = compose(row.type, row.data)
        found.append(Notification(**row._asdict(), timestamp=clock.to_datetime(row.at), title=title, text=text))
    return found


def list_deliveries(
    connection: Connection, owner: str, alert_id: int, limit: int = 100, notification_id: int | None = None
) -> list[Delivery]:
    """The log of an alert's deliveries, newest first."""
    query = (
        select(deliveries, notifications.c.type, notifications.c.at)
        .join(notifications, notifications.c.id == deliveries.c.notification_id)
        .where(deliveries.c.alert_id == alert_id, notifications.c.owner == owner)
    )
    if notification_id is not None:
        query = query.where(deliveries.c.notification_id == notification_id)
    found = []
    for row in connection.execute(query.order_by(deliveries.c.id.desc()).limit(limit)):
        times = {"created_at": row.at, "tried_at": row.tried_at, "next_try_at": row.due_at}
        dates = {name: clock.to_datetime(at) for name, at in times.items()}
        found.append(Delivery.model_validate(row._asdict() | dates | {"target": shown(row.target)}))
    return found


def prune_some(connection: Connection, before: float) -> bool:
    """Drop a few old notifications with their deliveries, and say whether there may be more."""
    old = connection.scalars(select(notifications.c.id).where(notifications.c.at < before).limit(_PRUNED_AT_ONCE)).all()
    connection.execute(delete(deliveries).where(deliveries.c.notification_id.in_(old)))
    connection.execute(delete(notifications).where(notifications.c.id.in_(old)))
    return len(old) == _PRUNED_AT_ONCE

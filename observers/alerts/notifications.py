"""Notifications: what an alert has told its subscriber, each with a delivery per target."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import structlog
from sqlalchemy import Connection, delete, insert, select

from pricewire.bus import Bus
from pricewire.bus.topics import WakeUpSignal
from pricewire.core import clock
from pricewire.core.alerts import Delivery, Notification, NotificationType, Scope
from pricewire.core.errors import BadInput, NotFound
from pricewire.core.messages.base import new_id
from pricewire.core.private_urls import impersonal
from pricewire.observers.alerts.delivery.targets import listed_target, target_id
from pricewire.observers.alerts.message_text import compose
from pricewire.observers.alerts.store import StoredAlert
from pricewire.storage.lists import load_access, viewer_of
from pricewire.storage.sql import IN_LIST, delete_in, insert_rows, select_in, update_rows
from pricewire.storage.tables.alerts import alerts, deliveries, notifications, subscribers, targets_off
from pricewire.storage.transactions import after_commit

log = structlog.get_logger()
NOTIFIED: WakeUpSignal[str] = WakeUpSignal("notified")
"""The person who has a new notification."""
ATTEMPTED: WakeUpSignal[str] = WakeUpSignal("delivery-attempted")
"""The person for whom a delivery has just been tried."""
_PRUNED_AT_ONCE = 1000
_INSERT = insert(notifications).returning(notifications.c.id)
_OFF = select(targets_off.c.target_id).where(targets_off.c.target_id.in_(IN_LIST))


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
    data = _for_owner(connection, alert.owner, facts) | {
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
    _queue(connection, alert, notification_id, [target for target in targets if target not in off], now)
    if kind in ("alert.fired", "alert.digest"):
        update_rows(connection, alerts, [{"id": alert.id, "fired_at": now}])
    bus.signal_on_commit(connection, NOTIFIED, alert.owner)
    after_commit(connection, lambda: log.info(kind.replace(".", " "), alert=alert.id, url=data.get("url"), trace=trace))
    return notification_id


def redirect_waiting(connection: Connection, bus: Bus, alert: StoredAlert, targets: Sequence[str], now: float) -> None:
    """Have each of the alert's waiting messages go to `targets`, and to no other. No target gets a message twice."""
    waiting = select(deliveries.c.notification_id).where(
        deliveries.c.alert_id == alert.id, deliveries.c.due_at.is_not(None)
    )
    query = (
        select(*deliveries.c["id", "notification_id", "target", "status"], notifications.c.type)
        .join(notifications, notifications.c.id == deliveries.c.notification_id)
        .where(deliveries.c.notification_id.in_(waiting), deliveries.c.status != "cancelled")
    )
    messages = defaultdict(list)
    for row in connection.execute(query.order_by(deliveries.c.notification_id, deliveries.c.id)):
        messages[row.notification_id, row.type].append(row)
    off = switched_off(connection, alert.owner, targets)
    for (notification_id, kind), rows in messages.items():
        served = off | {row.target for row in rows}
        added = [] if kind == "alert.test" else [target for target in targets if target not in served]
        dropped = [row.id for row in rows if row.status == "pending" and row.target not in targets]
        # A moved delivery keeps its webhook id, so a receiver whose address has changed can still tell a repeat.
        moved = [
            {"id": delivery_id} | _untried(alert, target, now)
            for delivery_id, target in zip(dropped, added, strict=False)
        ]
        update_rows(connection, deliveries, moved)
        cancelled = [
            {"id": delivery_id, "status": "cancelled", "due_at": None} for delivery_id in dropped[len(moved) :]
        ]
        update_rows(connection, deliveries, cancelled)
        _queue(connection, alert, notification_id, added[len(moved) :], now)
    if messages:
        bus.signal_on_commit(connection, NOTIFIED, alert.owner)


def resend(connection: Connection, bus: Bus, alert: StoredAlert, delivery_id: int, now: float) -> int:
    """Have a message that did not arrive sent again, to the alert's present targets. Returns its notification's id."""
    row = connection.execute(select(deliveries).filter_by(id=delivery_id, alert_id=alert.id)).first()
    if row is None:
        raise NotFound(f"this alert has no delivery {delivery_id}")
    if row.status == "delivered":
        raise BadInput("this message has been delivered already")
    if not (targets := alert.notify or default_targets(connection, alert.owner)):
        raise BadInput("this alert has no target to send it to")
    if (row.claimed_until or 0) < now:  # else an attempt is under way
        update_rows(
            connection, deliveries, [_untried(alert, row.target, now) | {"id": row.id, "progress": row.progress}]
        )
    delete_in(connection, targets_off.c.target_id, [row.target_id])
    redirect_waiting(connection, bus, alert, targets, now)
    return int(row.notification_id)


def default_targets(connection: Connection, owner: str) -> list[str]:
    return connection.scalar(select(subscribers.c.notify).where(subscribers.c.owner == owner)) or []


def switched_off(connection: Connection, owner: str, targets: Collection[str]) -> set[str]:
    by_id = {target_id(owner, target): target for target in targets}
    return {by_id[row.target_id] for row in select_in(connection, _OFF, by_id)}


def list_notifications(connection: Connection, owner: str, after: int | None, limit: int) -> list[Notification]:
    """A person's first notifications past `after`, or without it its latest; oldest first."""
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
        found.append(Delivery.model_validate(row._asdict() | dates | {"target": listed_target(row.target)}))
    return found


def prune_some(connection: Connection, before: float) -> bool:
    """Drop a few old notifications with their deliveries, and say whether there may be more."""
    # A message that is still waiting looks old only because the clock was set ahead, or the server was down.
    waiting = select(deliveries.c.notification_id).where(deliveries.c.due_at.is_not(None))
    query = select(notifications.c.id).where(notifications.c.at < before, notifications.c.id.not_in(waiting))
    old = connection.scalars(query.limit(_PRUNED_AT_ONCE)).all()
    connection.execute(delete(deliveries).where(deliveries.c.notification_id.in_(old)))
    connection.execute(delete(notifications).where(notifications.c.id.in_(old)))
    return len(old) == _PRUNED_AT_ONCE


def _for_owner(connection: Connection, owner: str, facts: Mapping[str, Any]) -> dict[str, Any]:
    """The facts with the owner's own names for the offers, and without the personal parts of other people's URLs."""
    about = facts["offers"] if "offers" in facts else [facts] * ("offer_id" in facts)
    access = load_access(connection, viewer_of(connection, owner), [news["offer_id"] for news in about])

    def personal(news: Mapping[str, Any]) -> dict[str, Any]:
        offer = access.get(news["offer_id"])
        is_own_url = offer and offer.is_listed and offer.url == news["url"]
        title = (offer and offer.name) or news["title"]
        return {**news, "title": title, "url": news["url"] if is_own_url else impersonal(news["url"])}

    return (
        {**facts, "offers": list(map(personal, about))}
        if "offers" in facts
        else personal(facts)
        if about
        else dict(facts)
    )


def _queue(
    connection: Connection, alert: StoredAlert, notification_id: int, targets: Sequence[str], now: float
) -> None:
    rows = [
        {"notification_id": notification_id, "alert_id": alert.id, "webhook_id": f"msg_{new_id()}"}
        | _untried(alert, target, now)
        for target in targets
    ]
    insert_rows(connection, deliveries, rows)


def _untried(alert: StoredAlert, target: str, now: float) -> dict[str, Any]:
    """The columns of a delivery that is due now, and has not been attempted."""
    unset = dict.fromkeys(("tried_at", "detail", "progress", "claim", "claimed_until"))
    address = {"target": target, "target_id": target_id(alert.owner, target)}
    return unset | address | {"status": "pending", "attempts": 0, "due_at": now}

"""Alerts and their watches, as the observer holds them during a transaction."""

from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core.alerts import Condition, Scope
from pricewire.core.messages.commands import SetAlertDemand
from pricewire.observers.alerts.decide import AlertState
from pricewire.storage.sql import IN_LIST, chunks, select_in, upsert_rows
from pricewire.storage.tables.alerts import alerts, watches
from pricewire.storage.tables.people import people

# The owner has neither a valid key nor a password.
REVOKED = alerts.c.owner.in_(select(people.c.id).where(people.c.suspended))
ACTIVE = ~alerts.c.paused & ~REVOKED
_ALERT_COLUMNS = alerts.c.keys()
_ACTIVE_ALERTS = select(alerts).where(alerts.c.id.in_(IN_LIST), ACTIVE)
_UNREVOKED_ALERTS = select(alerts).where(alerts.c.id.in_(IN_LIST), ~REVOKED)
_WATCHES = select(watches).where(watches.c.offer_id.in_(IN_LIST))
# An alert on a whole shop adds no demand. Only the operator may have all that a shop sells checked regularly.
_DEMAND = (
    select(watches.c.offer_id, watches.c.threshold)
    .join(alerts, alerts.c.id == watches.c.alert_id)
    .where(watches.c.offer_id.in_(IN_LIST), alerts.c.scope != Scope.SHOP.value, ACTIVE)
)


@dataclass(frozen=True)
class StoredAlert:
    id: int
    owner: str
    name: str | None
    created_at: float
    scope: Scope
    offer_id: int | None
    group_name: str | None
    condition: Condition
    cooldown: float
    digest: bool
    paused: bool
    notify: list[str] = field(repr=False)
    secret: str = field(repr=False)
    unsubscribe_token: str = field(repr=False)
    fired_at: float | None
    digest_at: float | None
    surveyed_to: int | None
    """While its tag's or shop's offers are being scanned, the id of the last one so far."""
    snoozed_until: float | None
    unsubscribed_at: float | None


@dataclass
class AlertWatch:
    """One alert's state for one offer. An any-shop alert has a watch on each offer, and its main state in its own
    offer's.
    """

    alert: StoredAlert
    offer_id: int
    memory: AlertState
    sequence: int = -1
    threshold: Decimal | None = None
    review_at: float | None = None
    for_digest: dict[str, Any] | None = None


def new_watch(alert: StoredAlert, offer_id: int) -> AlertWatch:
    # Being in stock is no news until the offer has been seen sold out.
    return AlertWatch(alert, offer_id, AlertState(told_in_stock=True), threshold=alert.condition.below)


def stored_alert(row: Row[*tuple[Any, ...]]) -> StoredAlert:
    fields = dict(zip(_ALERT_COLUMNS, row, strict=True))
    fields.update(scope=Scope(fields["scope"]), condition=Condition.model_validate(fields["condition"]))
    return StoredAlert(**fields)


def load_alerts(connection: Connection, *where: ColumnElement[bool], limit: int | None = None) -> list[StoredAlert]:
    query = select(alerts).where(*where).order_by(alerts.c.id).limit(limit)
    return [stored_alert(row) for row in connection.execute(query)]


def active_alerts(connection: Connection, alert_ids: Collection[int]) -> dict[int, StoredAlert]:
    return {row.id: stored_alert(row) for row in select_in(connection, _ACTIVE_ALERTS, alert_ids)}


def watches_on(connection: Connection, offer_ids: Collection[int], *, paused_too: bool = False) -> list[AlertWatch]:
    """The watches of active alerts on these offers."""
    return with_alerts(connection, select_in(connection, _WATCHES, offer_ids), paused_too=paused_too)


def watches_of(connection: Connection, alert: StoredAlert, offer_ids: Collection[int]) -> list[AlertWatch]:
    """An alert's watch on each of these offers: the stored one, or a new one."""
    rows = select_in(connection, _WATCHES.where(watches.c.alert_id == alert.id), offer_ids)
    stored = {row.offer_id: _watch(alert, row) for row in rows}
    return [stored.get(offer_id) or new_watch(alert, offer_id) for offer_id in offer_ids]


def with_alerts(
    connection: Connection, rows: Collection[Row[*tuple[Any, ...]]], *, paused_too: bool = False
) -> list[AlertWatch]:
    found = select_in(connection, _UNREVOKED_ALERTS if paused_too else _ACTIVE_ALERTS, {row.alert_id for row in rows})
    by_id = {row.id: stored_alert(row) for row in found}
    return [_watch(by_id[row.alert_id], row) for row in rows if row.alert_id in by_id]


def is_revoked(connection: Connection, alert_id: int) -> bool:
    return connection.scalar(select(alerts.c.id).where(alerts.c.id == alert_id, REVOKED)) is not None


def watched_offers(connection: Connection, alert_id: int) -> set[int]:
    return set(connection.scalars(select(watches.c.offer_id).where(watches.c.alert_id == alert_id)))


def save_watches(connection: Connection, changed: Collection[AlertWatch]) -> None:
    plain = ("offer_id", "sequence", "threshold", "review_at", "for_digest")
    rows = [
        {"alert_id": watch.alert.id, "memory": watch.memory.model_dump(mode="json", exclude_defaults=True)}
        | {name: getattr(watch, name) for name in plain}
        for watch in changed
    ]
    upsert_rows(connection, watches, rows)


def drop_watches(connection: Connection, alert_id: int, offer_ids: Collection[int]) -> None:
    for chunk in chunks(offer_ids):
        connection.execute(delete(watches).where(watches.c.alert_id == alert_id, watches.c.offer_id.in_(chunk)))


def publish_alert_demand(connection: Connection, bus: Bus, offer_ids: Collection[int]) -> None:
    """Tell the scheduler how many alerts each offer has, and the highest price at which one would fire."""
    thresholds: dict[int, list[Decimal | None]] = {offer_id: [] for offer_id in offer_ids}
    for row in select_in(connection, _DEMAND, offer_ids):
        thresholds[row.offer_id].append(row.threshold)
    commands = [
        SetAlertDemand(offer_id=offer_id, alerts=len(found), threshold=max(filter(None, found), default=None))
        for offer_id, found in thresholds.items()
    ]
    bus.stage(connection, COMMANDS, commands)


def _watch(alert: StoredAlert, row: Row[*tuple[Any, ...]]) -> AlertWatch:
    memory = AlertState.model_validate(row.memory)
    return AlertWatch(alert, row.offer_id, memory, row.sequence, row.threshold, row.review_at, row.for_digest)

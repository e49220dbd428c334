"""Alerts as the admin sees them: every key's, each with its latest deliveries."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from pricewire.core.alerts import Alert, Delivery, Notification
from pricewire.core.errors import NotFound
from pricewire.observers.api import get_alert, list_deliveries, list_notifications
from pricewire.storage.tables.alerts import alerts, notifications
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.keys import api_keys

MAX_ALERTS = 25
_MAX_DELIVERIES = 5
_MAX_NOTIFICATIONS = 15


@dataclass(frozen=True)
class AlertView:
    alert: Alert
    offer_id: int | None
    currency: str | None
    key_name: str | None
    """None for the admin's own."""
    deliveries: list[Delivery]


def load_alert_views(connection: Connection, condition: ColumnElement[bool]) -> list[AlertView]:
    """Newest first."""
    query = (
        select(alerts.c.id, alerts.c.owner, alerts.c.offer_id, api_keys.c.name, readings.c.currency)
        .outerjoin(api_keys, api_keys.c.id == alerts.c.owner)
        .outerjoin(readings, readings.c.offer_id == alerts.c.offer_id)
    )
    views = []
    for row in connection.execute(query.where(condition).order_by(alerts.c.id.desc()).limit(MAX_ALERTS)).all():
        alert = get_alert(connection, row.owner, row.id)
        deliveries = list_deliveries(connection, row.owner, row.id, _MAX_DELIVERIES)
        views.append(AlertView(alert, row.offer_id, alert.currency or row.currency, row.name, deliveries))
    return views


def latest_notifications(connection: Connection) -> list[Notification]:
    """Newest first."""
    latest = select(notifications.c.owner).order_by(notifications.c.id.desc()).limit(_MAX_NOTIFICATIONS)
    owners = set(connection.scalars(latest))
    found = [one for owner in owners for one in list_notifications(connection, owner, None, _MAX_NOTIFICATIONS)]
    return sorted(found, key=lambda one: -one.id)[:_MAX_NOTIFICATIONS]


def owner_of(connection: Connection, alert_id: int) -> str:
    owner: str | None = connection.scalar(select(alerts.c.owner).where(alerts.c.id == alert_id))
    if owner is None:
        raise NotFound("this alert no longer exists")
    return owner

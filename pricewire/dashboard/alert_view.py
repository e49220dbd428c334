"""Alerts as the pages show them: one's own with their targets and deliveries, and for an admin others' without."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select, true

from pricewire.core.alerts import Alert, Delivery, TargetStatus
from pricewire.core.errors import NotFound
from pricewire.observers import api as observers
from pricewire.server.access import Caller
from pricewire.storage.tables.alerts import alerts
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.people import people

MAX_ALERTS = 25
_MAX_DELIVERIES = 5


@dataclass(frozen=True)
class AlertView:
    alert: Alert
    offer_id: int | None
    currency: str | None
    owner_name: str | None
    """None for the viewer's own."""
    targets: list[TargetStatus]
    deliveries: list[Delivery]

    def address_of(self, listed: str) -> str:
        return next((one.address for one in self.targets if one.target == listed), listed)


def load_alert_views(connection: Connection, caller: Caller, condition: ColumnElement[bool]) -> list[AlertView]:
    """Newest first. Only an admin is given other people's."""
    query = (
        select(*alerts.c["id", "owner", "offer_id"], people.c.name, *readings.c["currency", "title"])
        .outerjoin(people, people.c.id == alerts.c.owner)
        .outerjoin(readings, readings.c.offer_id == alerts.c.offer_id)
        .where(condition, true() if caller.is_admin else alerts.c.owner == caller.person)
    )
    views = []
    for row in connection.execute(query.order_by(alerts.c.id.desc()).limit(MAX_ALERTS)).all():
        alert = observers.get_alert(connection, row.owner, row.id)
        currency = alert.currency or row.currency
        if row.owner == caller.person:
            targets = observers.list_targets(connection, row.owner, row.id)
            deliveries = observers.list_deliveries(connection, row.owner, row.id, _MAX_DELIVERIES)
            views.append(AlertView(alert, row.offer_id, currency, None, targets, deliveries))
        else:
            without_names = alert.model_copy(update={"title": row.title, "name": None})
            views.append(AlertView(without_names, row.offer_id, currency, row.name or "Admin", [], []))
    return views


def owner_of(connection: Connection, caller: Caller, alert_id: int) -> str:
    """Whose alert it is, if the caller may pause or delete it."""
    owner: str | None = connection.scalar(select(alerts.c.owner).where(alerts.c.id == alert_id))
    if owner is None or not (caller.is_admin or owner == caller.person):
        raise NotFound("this alert no longer exists")
    return owner

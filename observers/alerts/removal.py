"""The alerts' part in removing an offer or a person, and in undoing the removal of an offer."""

from sqlalchemy import Connection, exists, select, true

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import Scope
from pricewire.observers.alerts import store
from pricewire.observers.alerts.evaluator import evaluating_alerts
from pricewire.observers.alerts.notifications import NOTIFIED
from pricewire.observers.alerts.subscriptions import delete_alert
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.lists import existing_people
from pricewire.storage.removed_rows import RemovedRows
from pricewire.storage.sql import delete_in
from pricewire.storage.tables.alerts import alerts, deliveries, email_addresses, notifications, subscribers, watches

_OF_AN_ALERT = (watches, notifications, deliveries)


def remove_alerts_on(removed: RemovedRows, bus: Bus, offer_id: int, owner: str | None) -> None:
    """Delete one person's alerts on an offer, or with None everyone's. Their tags' and shops' alerts leave it."""
    connection = removed.connection
    take_lock(connection, AdvisoryLock.ALERTS)
    owned = true() if owner is None else alerts.c.owner == owner
    alert_ids = [row["id"] for row in removed.take(alerts, alerts.c.offer_id == offer_id, owned)]
    for table in _OF_AN_ALERT if alert_ids else ():
        removed.take(table, table.c.alert_id.in_(alert_ids))
    # An any-shop alert on another offer goes on watching this one for as long as it exists.
    leaving = select(alerts.c.id).where(owned, true() if owner is None else alerts.c.scope != Scope.PRODUCT.value)
    removed.take(watches, watches.c.offer_id == offer_id, watches.c.alert_id.in_(leaving))
    store.publish_alert_demand(connection, bus, {row["offer_id"] for row in removed.rows_of(watches)})


def is_watched_by_others(connection: Connection, offer_id: int, person: str) -> bool:
    """Whether deleting the offer would change someone else's alert on its product."""
    others = select(alerts.c.id).where(alerts.c.owner != person, alerts.c.offer_id.is_not(None))
    return bool(
        connection.scalar(select(exists().where(watches.c.offer_id == offer_id, watches.c.alert_id.in_(others))))
    )


def restore_alerts(removed: RemovedRows, bus: Bus, offer_id: int) -> None:
    with evaluating_alerts(removed.connection, bus, clock.now()) as evaluator:
        connection = removed.connection
        owners = existing_people(connection, {row["owner"] for row in removed.rows_of(alerts)})
        removed.put_back(alerts, lambda row: row["owner"] in owners)
        named = {row["alert_id"] for table in _OF_AN_ALERT for row in removed.rows_of(table)}
        present = {alert.id for alert in store.load_alerts(connection, alerts.c.id.in_(named))}
        for table in _OF_AN_ALERT:
            removed.put_back(table, lambda row: row["alert_id"] in present)
        for watch in store.watches_on(connection, [offer_id]):
            evaluator.mark_demand_changed(watch.alert, {row["offer_id"] for row in removed.rows_of(watches)})
            evaluator.evaluate_stored([watch])
    bus.signal_on_commit(connection, NOTIFIED, "")


def delete_alerts_of(connection: Connection, bus: Bus, owner: str, limit: int) -> bool:
    """Delete some of a person's alerts and, with the last of them, their targets. Says whether any are left."""
    own = store.load_alerts(connection, alerts.c.owner == owner, limit=limit + 1)
    for alert in own[:limit]:
        delete_alert(connection, bus, owner, alert.id)
    if len(own) <= limit:
        for table in (subscribers, email_addresses):
            delete_in(connection, table.c.owner, [owner])
    return len(own) > limit

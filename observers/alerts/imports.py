"""Making the alerts of an import, many at once. Importing the same again changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import AlertChange, NewAlert, Scope
from pricewire.observers.alerts import store
from pricewire.observers.alerts.evaluator import evaluating_alerts
from pricewire.observers.alerts.store import StoredAlert
from pricewire.observers.alerts.subscriptions import alert_rows, changed_condition, in_currency
from pricewire.storage.sql import IN_LIST, delete_in, insert_rows, select_in, update_rows
from pricewire.storage.tables.alerts import alerts, watches
from pricewire.storage.tables.ingest import readings

TARGET_ALERT = "Imported target price"
"""An offer's alert of this name takes the target price of each later import."""

_ON_OFFERS = select(alerts).where(alerts.c.offer_id.in_(IN_LIST)).order_by(alerts.c.id)
_CURRENCIES = select(*readings.c["offer_id", "currency"]).where(readings.c.offer_id.in_(IN_LIST))


class ImportedAlert(NamedTuple):
    offer_id: int
    alert: NewAlert
    paused: bool = False


def import_alerts(connection: Connection, bus: Bus, owner: str, imported: Sequence[ImportedAlert]) -> int:
    """Make each alert, unless the owner has one on that offer with that condition. Returns how many were made or
    changed.
    """
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        offer_ids = {one.offer_id for one in imported}
        currencies = {row.offer_id: row.currency for row in select_in(connection, _CURRENCIES, offer_ids)}
        known = _own_alerts(connection, owner, offer_ids)
        on_offer = defaultdict(list)
        for alert in known:
            on_offer[alert.offer_id].append(alert)
        new: dict[object, ImportedAlert] = {}
        retargeted = {}
        for one in imported:
            wanted = in_currency(one.alert, currencies.get(one.offer_id))
            olds = on_offer[one.offer_id]
            target = next((old for old in olds if old.name == one.alert.name == TARGET_ALERT), None)
            if target and (target.condition.below, target.condition.currency) != (one.alert.below, one.alert.currency):
                change = AlertChange(below=one.alert.below, currency=one.alert.currency)
                retargeted[target.id] = {"id": target.id, "condition": changed_condition(target.condition, change)}
            elif all(in_currency(old.condition, currencies.get(one.offer_id)) != wanted for old in olds):
                new.setdefault((one.offer_id, *wanted.values()), one)
        rows = alert_rows(connection, owner, [one.alert for one in new.values()], evaluator.now)
        placed = [
            row | {"offer_id": one.offer_id, "paused": one.paused} for row, one in zip(rows, new.values(), strict=True)
        ]
        insert_rows(connection, alerts, placed)
        update_rows(connection, alerts, list(retargeted.values()))
        delete_in(connection, watches.c.alert_id, retargeted)
        untouched = {alert.id for alert in known} - retargeted.keys()
        started = [
            store.new_watch(alert, alert.offer_id or 0)
            for alert in (_own_alerts(connection, owner, offer_ids) if new or retargeted else ())
            if alert.id not in untouched and not alert.paused
        ]
        evaluator.evaluate_stored(started)
        for watch in started:
            evaluator.mark_demand_changed(watch.alert, [watch.offer_id])
    return len(new) + len(retargeted)


def _own_alerts(connection: Connection, owner: str, offer_ids: Collection[int]) -> list[StoredAlert]:
    # Given the owner in SQL, SQLite would go through all of that person's alerts.
    rows = select_in(connection, _ON_OFFERS, offer_ids)
    return [store.stored_alert(row) for row in rows if row.owner == owner and row.scope == Scope.OFFER]

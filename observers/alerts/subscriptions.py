"""Making, changing and deleting a person's alerts, as database jobs. Check targets with `check_targets` first."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import (
    CONDITION_FIELDS,
    Alert,
    AlertChange,
    Condition,
    CreatedAlert,
    NewAlert,
    SavedDefaultTargets,
    Scope,
)
from pricewire.core.errors import BadInput, PricewireError
from pricewire.core.people import fold_tag
from pricewire.observers.alerts import store
from pricewire.observers.alerts.decide import carried_over, threshold
from pricewire.observers.alerts.delivery.targets import listed_target, target_id
from pricewire.observers.alerts.evaluator import AlertEvaluator, evaluating_alerts
from pricewire.observers.alerts.listing import find_alert_by_token, get_alert, require_alert
from pricewire.observers.alerts.notifications import default_targets, notify, redirect_waiting, resend
from pricewire.observers.alerts.scheduled import scan_group
from pricewire.observers.alerts.store import StoredAlert
from pricewire.observers.catalogue.items import refresh_all
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.lists import tagged_offers
from pricewire.storage.offers import require_offer, surviving_ids
from pricewire.storage.sql import insert_missing, update_rows
from pricewire.storage.tables.alerts import alerts, deliveries, notifications, subscribers, targets_off, watches
from pricewire.storage.tables.catalogue import alert_findings
from pricewire.storage.tables.ingest import readings

_INSERT = insert(alerts).returning(alerts)
_WHEN_IT_FIRES = attrgetter("condition", "paused", "cooldown", "snoozed_until", "digest")


def create_alert(connection: Connection, bus: Bus, owner: str, new: NewAlert, quota: int | None = None) -> CreatedAlert:
    """Make an alert, which fires at once if its condition holds. The offer at its URL must be known.

    If the owner has the very same alert already, that one is returned, and resumed if it was paused.
    """
    settings = (set(new.notify), new.name, new.cooldown, new.digest)
    alike = _with_same_condition(connection, owner, new)
    same = next((old for old in alike if (set(old.notify), old.name, old.cooldown, old.digest) == settings), None)
    if same is None:
        require_alert_quota(connection, owner, quota)
    else:
        change_alert(connection, bus, owner, same.id, AlertChange(paused=False, snooze=0, notify=new.notify))
    alert = same or _add(connection, bus, owner, new)
    return CreatedAlert(**dict(get_alert(connection, owner, alert.id)), secret=alert.secret, existed=same is not None)


def require_alert_quota(connection: Connection, owner: str, limit: int | None, adding: int = 1) -> None:
    if (
        limit is not None
        and connection.execute(select(func.count()).where(alerts.c.owner == owner)).scalar_one() + adding > limit
    ):
        raise PricewireError(f"you may have {limit} alerts at most; delete some first")


def change_alert(connection: Connection, bus: Bus, owner: str, alert_id: int, change: AlertChange) -> Alert:
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        old = require_alert(connection, owner, alert_id)
        if not change.paused:
            _refuse_if_revoked(connection, alert_id)
        values = change.model_dump(include={"cooldown", "digest", "paused"}, exclude_none=True)
        values |= change.model_dump(include={"name"}, exclude_unset=True)
        values["condition"] = changed_condition(old.condition, change)
        if change.snooze is not None:
            values["snoozed_until"] = evaluator.now + change.snooze if change.snooze else None
        if change.paused is False:
            values["unsubscribed_at"] = None
        if change.notify is not None:
            values["notify"] = _switch_on(connection, owner, change.notify)
        changing = update(alerts).where(alerts.c.id == alert_id).values(values)
        alert = store.stored_alert(connection.execute(changing.returning(alerts)).one())

        targets = [] if alert.paused else alert.notify or default_targets(connection, owner)
        redirect_waiting(connection, bus, alert, targets, evaluator.now)
        if _WHEN_IT_FIRES(alert) != _WHEN_IT_FIRES(old):
            evaluator.mark_demand_changed(alert, store.watched_offers(connection, alert_id))
            if alert.condition != old.condition:
                _restart_watches(connection, alert, old.condition)
            _drop_untagged(connection, alert)
            if not alert.paused:
                _start(evaluator, alert)
    return get_alert(connection, owner, alert_id)


def pause_revoked(connection: Connection, bus: Bus) -> None:
    """Pause the alerts of people whose last key was revoked. They are silent already; this stops their checks."""
    for alert in store.load_alerts(connection, ~alerts.c.paused, store.REVOKED, limit=200):
        change_alert(connection, bus, alert.owner, alert.id, AlertChange(paused=True))


def delete_alert(connection: Connection, bus: Bus, owner: str, alert_id: int) -> None:
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        evaluator.mark_demand_changed(
            require_alert(connection, owner, alert_id), store.watched_offers(connection, alert_id)
        )
        for table in (watches, alert_findings, deliveries, notifications):
            connection.execute(delete(table).where(table.c.alert_id == alert_id))
        connection.execute(delete(alerts).where(alerts.c.id == alert_id))


def send_test_message(connection: Connection, bus: Bus, owner: str, alert_id: int) -> int:
    """Queue a test message for an alert's targets, and give its notification's id."""
    take_lock(connection, AdvisoryLock.ALERTS)
    alert = require_alert(connection, owner, alert_id)
    _refuse_if_revoked(connection, alert_id)
    return notify(connection, bus, alert, "alert.test", {}, clock.now())


def resend_message(connection: Connection, bus: Bus, owner: str, alert_id: int, delivery_id: int) -> int:
    """Queue a delivery that failed again, and give its notification's id."""
    take_lock(connection, AdvisoryLock.ALERTS)
    _refuse_if_revoked(connection, alert_id)
    return resend(connection, bus, require_alert(connection, owner, alert_id), delivery_id, clock.now())


def unsubscribe(connection: Connection, bus: Bus, token: str) -> Alert:
    """Pause the alert of an unsubscribe link, and note that for its owner."""
    owner, alert = find_alert_by_token(connection, token)
    update_rows(connection, alerts, [{"id": alert.id, "unsubscribed_at": clock.now()}])
    return change_alert(connection, bus, owner, alert.id, AlertChange(paused=True))


def set_default_targets(connection: Connection, bus: Bus, owner: str, targets: Sequence[str]) -> SavedDefaultTargets:
    take_lock(connection, AdvisoryLock.ALERTS)
    secret, kept = _owners_secret(connection, owner), _switch_on(connection, owner, targets)
    connection.execute(update(subscribers).where(subscribers.c.owner == owner).values(notify=kept))
    waiting = select(deliveries.c.alert_id).where(deliveries.c.due_at.is_not(None))
    for alert in store.load_alerts(connection, alerts.c.owner == owner, alerts.c.id.in_(waiting)):
        if not alert.notify:
            redirect_waiting(connection, bus, alert, kept, clock.now())
    return SavedDefaultTargets(notify=tuple(map(listed_target, kept)), secret=secret)


def alert_rows(connection: Connection, owner: str, new: Sequence[NewAlert], now: float) -> list[dict[str, Any]]:
    """The rows of new alerts, but for their offers. Their targets are switched on."""
    _switch_on(connection, owner, list({target for one in new for target in one.notify}))
    shared_secret = None if all(one.notify for one in new) else _owners_secret(connection, owner)
    return [
        {
            "owner": owner,
            "name": one.name,
            "created_at": now,
            "scope": one.scope.value,
            "group_name": one.tag or one.shop,
            "condition": one.condition_fields(),
            "cooldown": one.cooldown,
            "digest": one.digest,
            "paused": False,
            "notify": list(dict.fromkeys(one.notify)),
            "secret": _new_secret() if one.notify else shared_secret,
            "unsubscribe_token": secrets.token_hex(16),
        }
        for one in new
    ]


def in_currency(condition: Condition, currency: str | None) -> dict[str, Any]:
    """A condition's fields, for comparing it with another. One that names no currency is in its offer's."""
    return {name: getattr(condition, name) for name in CONDITION_FIELDS} | {"currency": condition.currency or currency}


def _add(connection: Connection, bus: Bus, owner: str, new: NewAlert) -> StoredAlert:
    new.require_fitting_delivery()
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        (row,) = alert_rows(connection, owner, [new], evaluator.now)
        row["offer_id"] = require_offer(connection, new.url) if new.url else None
        alert = store.stored_alert(connection.execute(_INSERT, row).one())
        _start(evaluator, alert)
    return alert


def _start(evaluator: AlertEvaluator, alert: StoredAlert) -> None:
    if alert.scope is Scope.CATALOGUE:
        refresh_all(evaluator.connection, evaluator.bus, alert.owner)
        return
    if alert.offer_id is None:
        scan_group(evaluator, replace(alert, surveyed_to=0))
        return
    (offer_id,) = surviving_ids(evaluator.connection, [alert.offer_id]).values()
    if offer_id == alert.offer_id:  # else the notice of the merge is on its way
        evaluator.evaluate_stored(store.watches_of(evaluator.connection, alert, [offer_id]))
        evaluator.mark_demand_changed(alert, [offer_id])


def _restart_watches(connection: Connection, alert: StoredAlert, old: Condition) -> None:
    """Reset what the alert remembers, except what still holds under its new condition."""
    kept = []
    for watch in store.watches_of(connection, alert, store.watched_offers(connection, alert.id)):
        if memory := carried_over(watch.memory, old, alert.condition):
            kept.append(replace(watch, memory=memory, threshold=threshold(alert.condition, memory)))
    for table in (watches, alert_findings):
        connection.execute(delete(table).where(table.c.alert_id == alert.id))
    store.save_watches(connection, kept)


def _drop_untagged(connection: Connection, alert: StoredAlert) -> None:
    """Offers may have lost the alert's tag while it was paused."""
    if alert.scope is Scope.TAG:
        tagged = tagged_offers(alert.owner, alert.group_name or "")
        connection.execute(delete(watches).where(watches.c.alert_id == alert.id, watches.c.offer_id.not_in(tagged)))


def _refuse_if_revoked(connection: Connection, alert_id: int) -> None:
    if store.is_revoked(connection, alert_id):
        raise BadInput("its owner's last key has been revoked, so this alert can only be deleted")


def _with_same_condition(connection: Connection, owner: str, new: NewAlert) -> list[StoredAlert]:
    """The owner's alerts that watch the same thing for the same condition."""
    take_lock(connection, AdvisoryLock.ALERTS)
    offer_id = require_offer(connection, new.url) if new.url else None
    currency = connection.scalar(select(readings.c.currency).where(readings.c.offer_id == offer_id))

    def meaning(group: str | None, condition: Condition) -> tuple[str, dict[str, Any]]:
        return fold_tag(group or ""), in_currency(condition, currency)

    mine = store.load_alerts(
        connection, alerts.c.owner == owner, alerts.c.scope == new.scope.value, alerts.c.offer_id == offer_id
    )
    return [old for old in mine if meaning(old.group_name, old.condition) == meaning(new.tag or new.shop, new)]


def changed_condition(old: Condition, change: AlertChange) -> dict[str, Any]:
    kept = {
        name: getattr(change if name in change.model_fields_set else old, name)
        for name in ("currency", "with_delivery")
    }
    new = (change if change.kinds else old).model_copy(update=kept)
    if new.is_for_catalogue != old.is_for_catalogue:
        raise BadInput("an alert on a catalogue waits for undercut or floor_broken, and no other alert does")
    new.require_fitting_delivery()
    return new.condition_fields()


def _switch_on(connection: Connection, owner: str, targets: Sequence[str]) -> list[str]:
    """Re-enable those of the targets that were switched off by a 410 answer. Returns the targets without repeats."""
    if targets:
        named = [target_id(owner, target) for target in targets]
        connection.execute(delete(targets_off).where(targets_off.c.target_id.in_(named)))
    return list(dict.fromkeys(targets))


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"


def _owners_secret(connection: Connection, owner: str) -> str:
    """Alerts that use the default targets share a secret, so that one receiver can verify them all."""
    insert_missing(connection, subscribers, [{"owner": owner, "notify": [], "secret": _new_secret()}])
    secret: str = connection.execute(select(subscribers.c.secret).where(subscribers.c.owner == owner)).scalar_one()
    return secret

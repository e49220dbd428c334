"""Making, changing and listing a key's alerts. Each function is a database job. Check targets with `check_targets`."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import (
    Alert,
    AlertChange,
    Condition,
    CreatedAlert,
    NewAlert,
    SavedDefaultTargets,
    Scope,
)
from pricewire.core.errors import BadInput, NotFound, PricewireError
from pricewire.observers.alerts import store
from pricewire.observers.alerts.decide import carried_over, threshold
from pricewire.observers.alerts.delivery.targets import redact_target, target_id
from pricewire.observers.alerts.evaluator import AlertEvaluator, evaluating_alerts
from pricewire.observers.alerts.notifications import default_targets, notify, redirect_waiting, switched_off
from pricewire.observers.alerts.scheduled import scan_group
from pricewire.observers.alerts.store import StoredAlert
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.offers import load_readings, require_offer, surviving_ids
from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.alerts import alerts, deliveries, notifications, subscribers, targets_off, watches
from pricewire.storage.tables.offers import offer_tags

_INSERT = insert(alerts).returning(alerts)


def create_alert(connection: Connection, bus: Bus, owner: str, new: NewAlert) -> CreatedAlert:
    """Make an alert, which fires at once if its condition holds. The offer at its URL must be known."""
    alert = _add(connection, bus, owner, new)
    return CreatedAlert(**dict(get_alert(connection, owner, alert.id)), secret=alert.secret)


def ensure_alert(connection: Connection, bus: Bus, owner: str, new: NewAlert) -> bool:
    """Make an alert unless the key has one on the same thing with the same condition. Says whether it did."""
    take_lock(connection, AdvisoryLock.ALERTS)
    on = alerts.c.group_name == (new.tag or new.shop)
    if new.url:
        on = alerts.c.offer_id == require_offer(connection, new.url)
    wanted = (owner, new.scope, Condition.model_validate(new.condition_fields()))
    if any((alert.owner, alert.scope, alert.condition) == wanted for alert in store.load_alerts(connection, on)):
        return False
    _add(connection, bus, owner, new)
    return True


def require_alert_quota(connection: Connection, owner: str, limit: int) -> None:
    if connection.execute(select(func.count()).where(alerts.c.owner == owner)).scalar_one() >= limit:
        raise PricewireError(f"this key has {limit} alerts, which is the most that it may; delete some first")


def get_alert(connection: Connection, owner: str, alert_id: int) -> Alert:
    return _present(connection, owner, [_require(connection, owner, alert_id)])[0]


def list_alerts(
    connection: Connection, owner: str, *, offer_ids: Sequence[int] | None = None, after: int = 0, limit: int = 1000
) -> list[Alert]:
    """A key's alerts, oldest first; with `offer_ids`, those that cover one of these offers."""
    where = [alerts.c.owner == owner, alerts.c.id > after]
    if offer_ids is not None:
        covering = select(watches.c.alert_id).where(watches.c.offer_id.in_(offer_ids))
        where.append(alerts.c.id.in_(covering) | alerts.c.offer_id.in_(offer_ids))
    return _present(connection, owner, store.load_alerts(connection, *where, limit=limit))


def change_alert(connection: Connection, bus: Bus, owner: str, alert_id: int, change: AlertChange) -> Alert:
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        old = _require(connection, owner, alert_id)
        if not change.paused:
            _refuse_if_revoked(connection, alert_id)
        values = change.model_dump(include={"cooldown", "digest", "paused"}, exclude_none=True)
        values |= change.model_dump(include={"name"}, exclude_unset=True)
        values["condition"] = _changed_condition(old.condition, change)
        if change.notify is not None:
            values["notify"] = _switch_on(connection, owner, change.notify)
        changing = update(alerts).where(alerts.c.id == alert_id).values(values)
        alert = store.stored_alert(connection.execute(changing.returning(alerts)).one())

        targets = [] if alert.paused else alert.notify or default_targets(connection, owner)
        redirect_waiting(connection, bus, alert, targets, evaluator.now)
        if (alert.condition, alert.paused, alert.cooldown) != (old.condition, old.paused, old.cooldown):
            evaluator.mark_demand_changed(alert, store.watched_offers(connection, alert_id))
            if alert.condition != old.condition:
                _restart_watches(connection, alert, old.condition)
            _drop_untagged(connection, alert)
            if not alert.paused:
                _start(evaluator, alert)
    return get_alert(connection, owner, alert_id)


def pause_revoked(connection: Connection, bus: Bus) -> None:
    """Pause the alerts of revoked keys. They have been silent since the revocation; this stops their offers' checks."""
    for alert in store.load_alerts(connection, ~alerts.c.paused, store.REVOKED, limit=200):
        change_alert(connection, bus, alert.owner, alert.id, AlertChange(paused=True))


def delete_alert(connection: Connection, bus: Bus, owner: str, alert_id: int) -> None:
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        evaluator.mark_demand_changed(_require(connection, owner, alert_id), store.watched_offers(connection, alert_id))
        for table in (watches, deliveries, notifications):
            connection.execute(delete(table).where(table.c.alert_id == alert_id))
        connection.execute(delete(alerts).where(alerts.c.id == alert_id))


def send_test_message(connection: Connection, bus: Bus, owner: str, alert_id: int) -> int:
    """Queue a test message for an alert's targets, and give its notification's id."""
    take_lock(connection, AdvisoryLock.ALERTS)
    alert = _require(connection, owner, alert_id)
    _refuse_if_revoked(connection, alert_id)
    return notify(connection, bus, alert, "alert.test", {}, clock.now())


def find_alert_by_token(connection: Connection, token: str) -> tuple[str, Alert]:
    """The owner and the alert that an unsubscribe link is for."""
    for alert in store.load_alerts(connection, alerts.c.unsubscribe_token == token):
        return alert.owner, _present(connection, alert.owner, [alert])[0]
    raise NotFound("this alert no longer exists")


def set_default_targets(connection: Connection, bus: Bus, owner: str, targets: Sequence[str]) -> SavedDefaultTargets:
    take_lock(connection, AdvisoryLock.ALERTS)
    secret, kept = _key_secret(connection, owner), _switch_on(connection, owner, targets)
    connection.execute(update(subscribers).where(subscribers.c.owner == owner).values(notify=kept))
    waiting = select(deliveries.c.alert_id).where(deliveries.c.due_at.is_not(None))
    for alert in store.load_alerts(connection, alerts.c.owner == owner, alerts.c.id.in_(waiting)):
        if not alert.notify:
            redirect_waiting(connection, bus, alert, kept, clock.now())
    return SavedDefaultTargets(notify=tuple(map(redact_target, kept)), secret=secret)


def _add(connection: Connection, bus: Bus, owner: str, new: NewAlert) -> StoredAlert:
    with evaluating_alerts(connection, bus, clock.now()) as evaluator:
        row = new.model_dump(include={"name", "cooldown", "digest"}) | {
            "owner": owner,
            "created_at": evaluator.now,
            "scope": new.scope.value,
            "offer_id": require_offer(connection, new.url) if new.url else None,
            "group_name": new.tag or new.shop,
            "condition": new.condition_fields(),
            "paused": False,
            "notify": _switch_on(connection, owner, new.notify),
            "secret": _new_secret() if new.notify else _key_secret(connection, owner),
            "unsubscribe_token": secrets.token_hex(16),
        }
        alert = store.stored_alert(connection.execute(_INSERT, row).one())
        _start(evaluator, alert)
    return alert


def _start(evaluator: AlertEvaluator, alert: StoredAlert) -> None:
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
    connection.execute(delete(watches).where(watches.c.alert_id == alert.id))
    store.save_watches(connection, kept)


def _drop_untagged(connection: Connection, alert: StoredAlert) -> None:
    """Offers may have lost the alert's tag while it was paused."""
    if alert.scope is Scope.TAG:
        tagged = select(offer_tags.c.offer_id).where(offer_tags.c.tag == alert.group_name)
        connection.execute(delete(watches).where(watches.c.alert_id == alert.id, watches.c.offer_id.not_in(tagged)))


def _refuse_if_revoked(connection: Connection, alert_id: int) -> None:
    if store.is_revoked(connection, alert_id):
        raise BadInput("the key that made this alert has been revoked, so the alert can only be deleted")


def _require(connection: Connection, owner: str, alert_id: int) -> StoredAlert:
    for alert in store.load_alerts(connection, alerts.c.id == alert_id, alerts.c.owner == owner):
        return alert
    raise NotFound(f"this key has no alert {alert_id}")


def _changed_condition(old: Condition, change: AlertChange) -> dict[str, Any]:
    currency = change.currency if "currency" in change.model_fields_set else old.currency
    return (change if change.kinds else old).model_copy(update={"currency": currency}).condition_fields()


def _switch_on(connection: Connection, owner: str, targets: Sequence[str]) -> list[str]:
    """Re-enable those of the targets that were switched off by a 410 answer. Returns the targets without repeats."""
    if targets:
        named = [target_id(owner, target) for target in targets]
        connection.execute(delete(targets_off).where(targets_off.c.target_id.in_(named)))
    return list(dict.fromkeys(targets))


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"


def _key_secret(connection: Connection, owner: str) -> str:
    """Alerts that use the default targets share a secret, so that one receiver can verify them all."""
    insert_missing(connection, subscribers, [{"owner": owner, "notify": [], "secret": _new_secret()}])
    secret: str = connection.execute(select(subscribers.c.secret).where(subscribers.c.owner == owner)).scalar_one()
    return secret


def _present(connection: Connection, owner: str, stored: Sequence[StoredAlert]) -> list[Alert]:
    survivors = surviving_ids(connection, {alert.offer_id for alert in stored if alert.offer_id})
    offers = load_readings(connection, set(survivors.values()), 0)
    defaults = default_targets(connection, owner)
    off = switched_off(connection, owner, {target for alert in stored for target in alert.notify or defaults})
    found = []
    for alert in stored:
        offer = offers.get(survivors[alert.offer_id]) if alert.offer_id else None
        found.append(
            Alert(
                **dict(alert.condition),
                **{name: getattr(alert, name) for name in ("id", "scope", "name", "cooldown", "digest", "paused")},
                url=offer.url if offer else None,
                title=offer.name or offer.title if offer else None,
                tag=alert.group_name if alert.scope is Scope.TAG else None,
                shop=alert.group_name if alert.scope is Scope.SHOP else None,
                notify=tuple(map(redact_target, alert.notify)),
                switched_off=tuple(redact_target(target) for target in alert.notify or defaults if target in off),
                created_at=clock.to_datetime(alert.created_at),
                fired_at=clock.to_datetime(alert.fired_at),
            )
        )
    return found

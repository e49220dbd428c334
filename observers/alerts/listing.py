"""A person's alerts and targets as they are shown, with whatever keeps them from working."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, func, select

from pricewire.core import clock
from pricewire.core.alerts import Alert, Scope, TargetStatus
from pricewire.core.errors import NotFound
from pricewire.core.offers import OfferReading
from pricewire.core.people import Viewer
from pricewire.observers.alerts import store
from pricewire.observers.alerts.delivery.confirmation import unconfirmed
from pricewire.observers.alerts.delivery.targets import listed_target, readable_target, target_id
from pricewire.observers.alerts.notifications import default_targets, switched_off
from pricewire.observers.alerts.store import StoredAlert
from pricewire.storage.lists import load_readings_for
from pricewire.storage.offers import surviving_ids
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.alerts import alerts, deliveries, watches
from pricewire.storage.tables.scheduler import offer_plans, shops

_LAST_TRIES = select(*deliveries.c["alert_id", "target_id", "status", "detail"]).where(
    deliveries.c.id.in_(
        select(func.max(deliveries.c.id))
        .where(deliveries.c.alert_id.in_(IN_LIST), deliveries.c.attempts > 0)
        .group_by(*deliveries.c["alert_id", "target_id"])
        .correlate(None)
    )
)
_PAUSED_OFFERS = select(offer_plans.c.offer_id).where(offer_plans.c.offer_id.in_(IN_LIST), offer_plans.c.paused)


def require_alert(connection: Connection, owner: str, alert_id: int) -> StoredAlert:
    for alert in store.load_alerts(connection, alerts.c.id == alert_id, alerts.c.owner == owner):
        return alert
    raise NotFound(f"you have no alert {alert_id}")


def get_alert(connection: Connection, owner: str, alert_id: int) -> Alert:
    return _present(connection, owner, [require_alert(connection, owner, alert_id)])[0]


def list_alerts(
    connection: Connection, owner: str, *, offer_ids: Sequence[int] | None = None, after: int = 0, limit: int = 1000
) -> list[Alert]:
    """A person's alerts, oldest first; with `offer_ids`, those that cover one of these offers."""
    where = [alerts.c.owner == owner, alerts.c.id > after]
    if offer_ids is not None:
        covering = select(watches.c.alert_id).where(watches.c.offer_id.in_(offer_ids))
        where.append(alerts.c.id.in_(covering) | alerts.c.offer_id.in_(offer_ids))
    return _present(connection, owner, store.load_alerts(connection, *where, limit=limit))


def find_alert_by_token(connection: Connection, token: str) -> tuple[str, Alert]:
    """The owner and the alert that an unsubscribe link is for."""
    for alert in store.load_alerts(connection, alerts.c.unsubscribe_token == token):
        return alert.owner, _present(connection, alert.owner, [alert])[0]
    raise NotFound("this alert no longer exists")


def list_targets(connection: Connection, owner: str, alert_id: int | None) -> list[TargetStatus]:
    """Where an alert's messages go. Without an alert, the owner's default targets."""
    alert = None if alert_id is None else require_alert(connection, owner, alert_id)
    health = _TargetHealth(connection, owner, [alert] if alert else [])
    return [
        TargetStatus(
            target=listed_target(target),
            address=readable_target(target),
            is_default=not (alert and alert.notify),
            problem=health.problem(alert_id, target),
        )
        for target in (alert and alert.notify) or health.defaults
    ]


def expand_targets(connection: Connection, owner: str, alert_id: int | None, given: Sequence[str]) -> tuple[str, ...]:
    """The given targets, with the whole of each that was given as an alert, or the defaults, list it."""
    own = [] if alert_id is None else require_alert(connection, owner, alert_id).notify
    whole = {listed_target(target): target for target in (*default_targets(connection, owner), *own)}
    return tuple(whole.get(target, target) for target in given)


class _TargetHealth:
    """What is wrong with the targets of some of one person's alerts."""

    def __init__(self, connection: Connection, owner: str, stored: Sequence[StoredAlert]) -> None:
        self._owner = owner
        self.defaults = default_targets(connection, owner)
        targets = {*self.defaults, *(target for alert in stored for target in alert.notify)}
        self.switched_off = switched_off(connection, owner, targets)
        self._unconfirmed = unconfirmed(connection, owner, targets)
        tries = select_in(connection, _LAST_TRIES, [alert.id for alert in stored])
        self._faults = {
            (row.alert_id, row.target_id): row.detail for row in tries if row.status in ("pending", "failed")
        }

    def problem(self, alert_id: int | None, target: str) -> str | None:
        if target in self._unconfirmed:
            return "is not confirmed yet: open the link that was mailed to it"
        if target in self.switched_off:
            return "is switched off, since it answered 410 Gone"
        fault = self._faults.get((alert_id, target_id(self._owner, target)))
        return f"did not take the last message: {fault}" if fault else None


def _present(connection: Connection, owner: str, stored: Sequence[StoredAlert]) -> list[Alert]:
    survivors = surviving_ids(connection, {alert.offer_id for alert in stored if alert.offer_id})
    offers = load_readings_for(connection, Viewer(owner, sees_all=True), set(survivors.values()), 0)
    paused_offers = {row.offer_id for row in select_in(connection, _PAUSED_OFFERS, offers)}
    paused_shops = set(connection.scalars(select(shops.c.name).where(shops.c.paused)))
    health, now = _TargetHealth(connection, owner, stored), clock.now()

    def problems(alert: StoredAlert, offer: OfferReading | None) -> Iterator[str]:
        if alert.unsubscribed_at:
            yield "It was paused by the unsubscribe link in one of its messages."
        if offer and offer.offer_id in paused_offers:
            yield "Checks of its offer are paused."
        elif (shop := offer.shop if offer else alert.scope is Scope.SHOP and alert.group_name) in paused_shops:
            yield f"The shop {shop} is paused, so nothing is checked there."
        elif offer and offer.status and not offer.status.succeeded:
            yield f"The last check of its offer failed ({offer.status.replace('_', ' ')})."
        for target in alert.notify or health.defaults:
            if problem := health.problem(alert.id, target):
                yield f"{listed_target(target)} {problem}."

    def shown(alert: StoredAlert) -> Alert:
        offer = offers.get(survivors[alert.offer_id]) if alert.offer_id else None
        return Alert(
            **dict(alert.condition),
            **{name: getattr(alert, name) for name in ("id", "scope", "name", "cooldown", "digest", "paused")},
            url=offer.url if offer else None,
            title=offer.name or offer.title if offer else None,
            tag=alert.group_name if alert.scope is Scope.TAG else None,
            shop=alert.group_name if alert.scope is Scope.SHOP else None,
            notify=tuple(map(listed_target, alert.notify)),
            switched_off=tuple(
                listed_target(one) for one in alert.notify or health.defaults if one in health.switched_off
            ),
            created_at=clock.to_datetime(alert.created_at),
            fired_at=clock.to_datetime(alert.fired_at),
            snoozed_until=clock.to_datetime(alert.snoozed_until) if (alert.snoozed_until or 0) > now else None,
            problems=tuple(problems(alert, offer)),
        )

    return list(map(shown, stored))

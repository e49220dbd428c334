"""A person's alerts, their default targets and what they have been told."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Query

from pricewire.core import clock
from pricewire.core.alerts import (
    Alert,
    AlertChange,
    Alerts,
    CreatedAlert,
    DefaultTargets,
    Deliveries,
    NewAlert,
    Notifications,
    SavedDefaultTargets,
    TargetStatuses,
)
from pricewire.core.messages.base import CanonicalUrl
from pricewire.observers import api as observers
from pricewire.runtime.waiting import wait_until
from pricewire.server.access import Caller, NodeDep, Shopper
from pricewire.server.node import Node
from pricewire.server.routes import links
from pricewire.storage.offers import find_offers

router = APIRouter(tags=["alerts"])
router.include_router(links.router)

AlertId = Annotated[int, Path(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Wait = Annotated[float, Query(ge=0, le=60, description="The most seconds to wait.")]


@router.post("/v1/alerts", status_code=201)
async def create_alert(node: NodeDep, caller: Shopper, new: NewAlert) -> CreatedAlert:
    """Subscribe to an offer, its product, a tag or a shop. If the condition holds already, the alert fires once.

    If you have the very same alert already, that one is returned.
    """
    new = new.model_copy(update={"notify": await _usable_targets(node, caller, None, new.notify)})
    if new.url:
        await node.scheduler.list_offer(caller.person, new.url)
    quota = None if caller.is_admin else node.settings.alerts_per_key
    return await node.database.write(observers.create_alert, node.bus, caller.person, new, quota)


@router.get("/v1/alerts")
async def list_alerts(
    node: NodeDep,
    caller: Shopper,
    url: Annotated[CanonicalUrl | None, Query(description="Only the alerts that cover this offer.")] = None,
    after: Annotated[int, Query(ge=0, lt=2**63, description="The last id of the page before.")] = 0,
    limit: Limit = 1000,
) -> Alerts:
    """Your alerts, oldest first."""
    offer_ids = list((await node.database.read(find_offers, [url])).values()) if url else None
    page = await node.database.read(observers.list_alerts, caller.person, offer_ids=offer_ids, after=after, limit=limit)
    return Alerts(alerts=page)


@router.get("/v1/alerts/defaults")
async def get_default_targets(node: NodeDep, caller: Shopper) -> DefaultTargets:
    """The targets of your alerts that have none of their own, without their secret parts."""
    stored = await node.database.read(observers.default_targets, caller.person)
    return DefaultTargets(notify=tuple(map(observers.listed_target, stored)))


@router.put("/v1/alerts/defaults")
async def set_default_targets(node: NodeDep, caller: Shopper, defaults: DefaultTargets) -> SavedDefaultTargets:
    """Replace your default targets."""
    notify = await _usable_targets(node, caller, None, defaults.notify)
    return await node.database.write(observers.set_default_targets, node.bus, caller.person, notify)


@router.get("/v1/alerts/{alert_id}")
async def get_alert(node: NodeDep, caller: Shopper, alert_id: AlertId) -> Alert:
    """One of your alerts."""
    return await node.database.read(observers.get_alert, caller.person, alert_id)


@router.patch("/v1/alerts/{alert_id}")
async def change_alert(node: NodeDep, caller: Shopper, alert_id: AlertId, change: AlertChange) -> Alert:
    """Change, snooze, pause or resume an alert."""
    if change.notify:
        change = change.model_copy(update={"notify": await _usable_targets(node, caller, alert_id, change.notify)})
    return await node.database.write(observers.change_alert, node.bus, caller.person, alert_id, change)


@router.delete("/v1/alerts/{alert_id}", status_code=204)
async def delete_alert(node: NodeDep, caller: Shopper, alert_id: AlertId) -> None:
    """Delete an alert, with its notifications."""
    await node.database.write(observers.delete_alert, node.bus, caller.person, alert_id)


@router.post("/v1/alerts/{alert_id}/test")
async def test_alert(node: NodeDep, caller: Shopper, alert_id: AlertId, wait: Wait = 20) -> Deliveries:
    """Send a test message to each of the alert's targets, once, and wait for their answers."""
    sent = await node.database.write(observers.send_test_message, node.bus, caller.person, alert_id)
    return await _first_attempts(node, caller, alert_id, sent, wait)


@router.get("/v1/alerts/{alert_id}/targets")
async def list_targets(node: NodeDep, caller: Shopper, alert_id: AlertId) -> TargetStatuses:
    """Where the alert's messages go, readable but without secrets, and what is wrong with each."""
    return TargetStatuses(targets=await node.database.read(observers.list_targets, caller.person, alert_id))


@router.post("/v1/alerts/{alert_id}/deliveries/{delivery_id}/resend")
async def resend(
    node: NodeDep, caller: Shopper, alert_id: AlertId, delivery_id: AlertId, wait: Wait = 20
) -> Deliveries:
    """Send a message that did not arrive again, to the alert's present targets, and wait for their answers."""
    sent = await node.database.write(observers.resend_message, node.bus, caller.person, alert_id, delivery_id)
    return await _first_attempts(node, caller, alert_id, sent, wait)


@router.get("/v1/alerts/{alert_id}/deliveries")
async def list_deliveries(node: NodeDep, caller: Shopper, alert_id: AlertId, limit: Limit = 100) -> Deliveries:
    """The alert's deliveries, newest first."""
    await node.database.read(observers.get_alert, caller.person, alert_id)
    log = await node.database.read(observers.list_deliveries, caller.person, alert_id, limit)
    return Deliveries(deliveries=log)


@router.get("/v1/notifications")
async def list_notifications(
    node: NodeDep,
    caller: Shopper,
    after: Annotated[int | None, Query(ge=0, lt=2**63, description="The last id seen; without it, the latest.")] = None,
    limit: Limit = 100,
    wait: Wait = 0,
) -> Notifications:
    """What your alerts have told you, oldest first. If there is nothing, wait for it."""
    deadline, notified = clock.now() + wait, asyncio.Event()
    with node.bus.listening(observers.NOTIFIED, lambda owner: notified.set() if owner == caller.person else None):
        while True:
            notified.clear()
            found = await node.database.read(observers.list_notifications, caller.person, after, limit)
            if found or clock.now() >= deadline or node.stopping.is_set():
                return Notifications(notifications=found)
            await wait_until(deadline, notified, node.stopping)


async def _first_attempts(node: Node, caller: Caller, alert_id: int, notification_id: int, wait: float) -> Deliveries:
    """A notification's deliveries, once each has been tried."""
    deadline, attempted = clock.now() + wait, asyncio.Event()
    with node.bus.listening(observers.ATTEMPTED, lambda owner: attempted.set() if owner == caller.person else None):
        while True:
            attempted.clear()
            log = await node.database.read(
                observers.list_deliveries, caller.person, alert_id, notification_id=notification_id
            )
            is_tried = all(each.status != "pending" or each.attempts for each in log)
            if is_tried or clock.now() >= deadline or node.stopping.is_set():
                return Deliveries(deliveries=log[::-1])
            await wait_until(deadline, attempted, node.stopping)


async def _usable_targets(node: Node, caller: Caller, alert_id: int | None, given: Sequence[str]) -> tuple[str, ...]:
    """The targets in full, checked. E-mail addresses that are new are sent a link to confirm them."""
    if not given:
        return ()
    targets = await node.database.read(observers.expand_targets, caller.person, alert_id, given)
    new = [target for target in targets if target in given]
    has_mail_server = node.settings.smtp_url is not None
    await asyncio.to_thread(observers.check_targets, new, admin=caller.is_admin, has_mail_server=has_mail_server)
    await observers.ask_to_confirm(node.settings, node.database, caller.person, targets)
    return targets

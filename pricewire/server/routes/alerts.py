"""A key's alerts, its default targets and what it has been told."""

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
)
from pricewire.core.messages.base import CanonicalUrl
from pricewire.observers import api as observers
from pricewire.runtime.waiting import wait_until
from pricewire.server.access import Caller, NodeDep, Shopper
from pricewire.server.routes import unsubscribe
from pricewire.storage.offers import find_offers

router = APIRouter(tags=["alerts"])
router.include_router(unsubscribe.router)

AlertId = Annotated[int, Path(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Wait = Annotated[float, Query(ge=0, le=60, description="The most seconds to wait.")]


@router.post("/v1/alerts", status_code=201)
async def create_alert(node: NodeDep, caller: Shopper, new: NewAlert) -> CreatedAlert:
    """Subscribe to an offer, its product, a tag or a shop. If the condition holds already, the alert fires once."""
    await _check_targets(caller, new.notify)
    if not caller.is_admin:
        await node.database.read(observers.require_alert_quota, caller.key_id, node.settings.alerts_per_key)
    if new.url:
        await node.scheduler.ensure_offer(new.url)
    return await node.database.write(observers.create_alert, node.bus, caller.key_id, new)


@router.get("/v1/alerts")
async def list_alerts(
    node: NodeDep,
    caller: Shopper,
    url: Annotated[CanonicalUrl | None, Query(description="Only the alerts that cover this offer.")] = None,
    after: Annotated[int, Query(ge=0, lt=2**63, description="The last id of the page before.")] = 0,
    limit: Limit = 1000,
) -> Alerts:
    """This key's alerts, oldest first."""
    offer_ids = list((await node.database.read(find_offers, [url])).values()) if url else None
    page = await node.database.read(observers.list_alerts, caller.key_id, offer_ids=offer_ids, after=after, limit=limit)
    return Alerts(alerts=page)


@router.get("/v1/alerts/defaults")
async def get_default_targets(node: NodeDep, caller: Shopper) -> DefaultTargets:
    """The targets of this key's alerts that have none of their own, without their secret parts."""
    stored = await node.database.read(observers.default_targets, caller.key_id)
    return DefaultTargets(notify=tuple(map(observers.redact_target, stored)))


@router.put("/v1/alerts/defaults")
async def set_default_targets(node: NodeDep, caller: Shopper, defaults: DefaultTargets) -> SavedDefaultTargets:
    """Replace this key's default targets."""
    await _check_targets(caller, defaults.notify)
    return await node.database.write(observers.set_default_targets, node.bus, caller.key_id, defaults.notify)


@router.get("/v1/alerts/{alert_id}")
async def get_alert(node: NodeDep, caller: Shopper, alert_id: AlertId) -> Alert:
    """One of this key's alerts."""
    return await node.database.read(observers.get_alert, caller.key_id, alert_id)


@router.patch("/v1/alerts/{alert_id}")
async def change_alert(node: NodeDep, caller: Shopper, alert_id: AlertId, change: AlertChange) -> Alert:
    """Change, pause or resume an alert."""
    await _check_targets(caller, change.notify or ())
    return await node.database.write(observers.change_alert, node.bus, caller.key_id, alert_id, change)


@router.delete("/v1/alerts/{alert_id}", status_code=204)
async def delete_alert(node: NodeDep, caller: Shopper, alert_id: AlertId) -> None:
    """Delete an alert, with its notifications."""
    await node.database.write(observers.delete_alert, node.bus, caller.key_id, alert_id)


@router.post("/v1/alerts/{alert_id}/test")
async def test_alert(node: NodeDep, caller: Shopper, alert_id: AlertId, wait: Wait = 20) -> Deliveries:
    """Send a test message to each of the alert's targets, once, and wait for their answers."""
    deadline, attempted = clock.now() + wait, asyncio.Event()
    sent = await node.database.write(observers.send_test_message, node.bus, caller.key_id, alert_id)
    with node.bus.listening(observers.ATTEMPTED, lambda which: attempted.set() if which == alert_id else None):
        while True:
            attempted.clear()
            log = await node.database.read(observers.list_deliveries, caller.key_id, alert_id, notification_id=sent)
            if all(each.status != "pending" for each in log) or clock.now() >= deadline or node.stopping.is_set():
                return Deliveries(deliveries=log[::-1])
            await wait_until(deadline, attempted, node.stopping)


@router.get("/v1/alerts/{alert_id}/deliveries")
async def list_deliveries(node: NodeDep, caller: Shopper, alert_id: AlertId, limit: Limit = 100) -> Deliveries:
    """The alert's deliveries, newest first."""
    await node.database.read(observers.get_alert, caller.key_id, alert_id)
    log = await node.database.read(observers.list_deliveries, caller.key_id, alert_id, limit)
    return Deliveries(deliveries=log)


@router.get("/v1/notifications")
async def list_notifications(
    node: NodeDep,
    caller: Shopper,
    after: Annotated[int | None, Query(ge=0, lt=2**63, description="The last id seen; without it, the latest.")] = None,
    limit: Limit = 100,
    wait: Wait = 0,
) -> Notifications:
    """What this key's alerts have told it, oldest first. If there is nothing, wait for it."""
    deadline, notified = clock.now() + wait, asyncio.Event()
    with node.bus.listening(observers.NOTIFIED, lambda key: notified.set() if key == caller.key_id else None):
        while True:
            notified.clear()
            found = await node.database.read(observers.list_notifications, caller.key_id, after, limit)
            if found or clock.now() >= deadline or node.stopping.is_set():
                return Notifications(notifications=found)
            await wait_until(deadline, notified, node.stopping)


async def _check_targets(caller: Caller, notify: Sequence[str]) -> None:
    await asyncio.to_thread(observers.check_targets, notify, admin=caller.is_admin)

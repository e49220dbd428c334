"""Making and managing alerts."""

import asyncio
from typing import Annotated, Literal

from fastapi import Form, Query, Request, Response

from pricewire.core.alerts import CONDITION_KINDS, AlertChange, DefaultTargets, NewAlert
from pricewire.core.errors import BadInput
from pricewire.dashboard.alert_view import MAX_ALERTS, latest_notifications, load_alert_views, owner_of
from pricewire.dashboard.formats import typed_amount
from pricewire.dashboard.pages.product import Offer, page_of
from pricewire.dashboard.rendering import done, locale_of, page
from pricewire.dashboard.routing import Id, Switch, Text, page_router
from pricewire.observers import api as observers
from pricewire.observers.api import default_targets
from pricewire.server.access import ADMIN, NodeDep
from pricewire.storage.tables.alerts import alerts

router = page_router()
_WITH_AMOUNT = ("below", "drop_by", "drop_percent", "lowest_in_days")
_SECRET_NOTE = "Its webhooks are signed with this secret, which is shown only now:"


@router.get("/alerts")
async def list_alerts(
    request: Request, node: NodeDep, before: Annotated[int, Query(ge=0, lt=2**63)] = 2**63 - 1
) -> Response:
    views = await node.database.read(load_alert_views, alerts.c.id < before)
    return page(
        request,
        "alerts.html",
        alerts=views,
        older=views[-1].alert.id if len(views) == MAX_ALERTS else None,
        notifications=await node.database.read(latest_notifications),
        defaults=[
            observers.redact_target(target) for target in await node.database.read(default_targets, ADMIN.key_id)
        ],
    )


@router.post("/offers/{offer_id}/alerts")
async def create_alert(
    request: Request,
    node: NodeDep,
    offer: Offer,
    kind: Text = "below",
    amount: Text = "",
    any_shop: Switch = False,
    notify: Text = "",
) -> Response:
    if kind not in CONDITION_KINDS:
        raise BadInput(f"an alert waits for one of {', '.join(CONDITION_KINDS)}")
    condition = {kind: typed_amount(amount, locale_of(request)) if kind in _WITH_AMOUNT else True}
    wanted = {"url": offer.url, "any_shop": any_shop, "notify": await _targets(notify)}
    new = NewAlert.model_validate(wanted | condition)
    alert = await node.database.write(observers.create_alert, node.bus, ADMIN.key_id, new)
    if any(map(observers.is_webhook, new.notify)):
        return done(request, page_of(offer), f"Alert set. {_SECRET_NOTE}", secret=alert.secret)
    return done(request, page_of(offer), "Alert set.")


@router.post("/alerts/defaults")
async def set_defaults(request: Request, node: NodeDep, notify: Text = "") -> Response:
    chosen = await _targets(notify)
    saved = await node.database.write(observers.set_default_targets, node.bus, ADMIN.key_id, chosen)
    if any(map(observers.is_webhook, chosen)):
        return done(request, "/alerts", f"Saved. {_SECRET_NOTE}", secret=saved.secret)
    return done(request, "/alerts", "Saved.")


@router.post("/alerts/{alert_id}/{action}")
async def control_alert(
    request: Request,
    node: NodeDep,
    alert_id: Id,
    action: Literal["pause", "resume", "test", "delete"],
    back_to_offer: Annotated[int | None, Form()] = None,
) -> Response:
    owner = await node.database.read(owner_of, alert_id)
    if action == "test":
        await node.database.write(observers.send_test_message, node.bus, owner, alert_id)
    elif action == "delete":
        await node.database.write(observers.delete_alert, node.bus, owner, alert_id)
    else:
        change = AlertChange(paused=action == "pause")
        await node.database.write(observers.change_alert, node.bus, owner, alert_id, change)
    notice = "A test message is on its way." if action == "test" else f"Alert {action}d."
    return done(request, f"/offers/{back_to_offer}" if back_to_offer else "/alerts", notice)


async def _targets(typed: str) -> tuple[str, ...]:
    chosen = DefaultTargets(notify=tuple(typed.split())).notify
    await asyncio.to_thread(observers.check_targets, chosen, admin=True)
    return chosen

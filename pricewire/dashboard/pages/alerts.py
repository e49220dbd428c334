"""Making, editing and testing alerts, and a person's default targets."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response
from sqlalchemy import true

from pricewire.core.alerts import CONDITION_KINDS, AlertChange, DefaultTargets, Delivery, NewAlert
from pricewire.core.errors import BadInput
from pricewire.dashboard.alert_view import MAX_ALERTS, load_alert_views, owner_of
from pricewire.dashboard.formats import typed_amount
from pricewire.dashboard.pages.product import OwnOffer, page_of
from pricewire.dashboard.rendering import done, locale_of, own_address, page
from pricewire.dashboard.routing import Id, RowId, Switch, Text, own_path, page_router
from pricewire.dashboard.sessions import Me
from pricewire.observers import api as observers
from pricewire.server.access import Caller, NodeDep
from pricewire.server.node import Node
from pricewire.server.people import feed_token, set_columns
from pricewire.server.routes import alerts as routes
from pricewire.storage.lists import list_own_tags
from pricewire.storage.tables.alerts import alerts

router = page_router()
_PAGE = "/alerts"
_WITH_AMOUNT = ("below", "drop_by", "drop_percent", "lowest_in_days")
_SECRET_NOTE = "Its webhooks are signed with this secret, which is shown only now:"
_MAX_NOTIFICATIONS = 15
_MAX_TAGS = 200
_SECONDS_FOR_AN_ANSWER = 20
Kept = Annotated[list[str] | None, Form(max_length=20)]


def _condition(
    request: Request, kind: Text = "below", amount: Text = "", with_delivery: Switch = False
) -> dict[str, object]:
    if kind not in CONDITION_KINDS:
        raise BadInput(f"an alert waits for one of {', '.join(CONDITION_KINDS)}")
    return {
        kind: typed_amount(amount, locale_of(request)) if kind in _WITH_AMOUNT else True,
        "with_delivery": with_delivery,
    }


def _targets(keep: Kept = None, notify: Text = "") -> list[str]:
    return [*(keep or ()), *filter(str.strip, notify.splitlines())]


TypedCondition = Annotated[dict[str, object], Depends(_condition)]
TypedTargets = Annotated[list[str], Depends(_targets)]


@router.get(_PAGE)
async def list_alerts(
    request: Request,
    node: NodeDep,
    me: Me,
    before: Annotated[int, Query(ge=0, lt=2**63)] = 2**63 - 1,
    everyone: bool = False,
) -> Response:
    whose = true() if everyone else alerts.c.owner == me.person
    views = await node.database.read(load_alert_views, me, (alerts.c.id < before) & whose)
    told = await node.database.read(observers.list_notifications, me.person, None, _MAX_NOTIFICATIONS)
    token = await node.database.read(feed_token, me.person)
    return page(
        request,
        "alerts.html",
        alerts=views,
        everyone=everyone,
        older=views[-1].alert.id if len(views) == MAX_ALERTS else None,
        notifications=told[::-1],
        defaults=await node.database.read(observers.list_targets, me.person, None),
        tags=await node.database.read(list_own_tags, me.person, _MAX_TAGS),
        feed_address=token and f"{own_address(request)}/feeds/{token}.atom",
    )


@router.post("/offers/{offer_id}/alerts")
async def alert_on_offer(
    request: Request,
    node: NodeDep,
    me: Me,
    offer: OwnOffer,
    condition: TypedCondition,
    targets: TypedTargets,
    any_shop: Switch = False,
) -> Response:
    new = NewAlert.model_validate({"url": offer.url, "any_shop": any_shop, "notify": targets} | condition)
    return await create_alert(request, node, me, new, page_of(offer))


@router.post(_PAGE)
async def alert_on_tag(
    request: Request, node: NodeDep, me: Me, condition: TypedCondition, targets: TypedTargets, tag: Text = ""
) -> Response:
    return await create_alert(
        request, node, me, NewAlert.model_validate({"tag": tag, "notify": targets} | condition), _PAGE
    )


@router.post("/alerts/defaults")
async def set_defaults(request: Request, node: NodeDep, me: Me, targets: TypedTargets, notify: Text = "") -> Response:
    saved = await routes.set_default_targets(node, me, DefaultTargets(notify=tuple(targets)))
    notice = await _with_confirmations(
        node, me, saved.notify, "Saved." if targets else "You now have no default target."
    )
    if any(map(observers.is_webhook, notify.replace(",", " ").split())):
        return done(request, _PAGE, f"{notice} {_SECRET_NOTE}", secret=saved.secret)
    return done(request, _PAGE, notice)


@router.post("/alerts/feed")
async def make_feed(request: Request, node: NodeDep, me: Me) -> Response:
    await node.database.write(set_columns, me.person, feed_token=secrets.token_urlsafe(24))
    return done(request, _PAGE, "Give the feed’s address to your reader.")


@router.post("/alerts/{alert_id}/edit")
async def edit_alert(
    request: Request,
    node: NodeDep,
    me: Me,
    alert_id: Id,
    condition: TypedCondition,
    targets: TypedTargets,
    cooldown: Annotated[float | None, Form()] = None,
    snooze: Annotated[float | None, Form()] = None,
    digest: Switch = False,
    name: Text = "",
    back: Text = _PAGE,
) -> Response:
    options = {
        "notify": targets,
        "cooldown": cooldown,
        "snooze": snooze,
        "digest": digest,
        "name": name.strip() or None,
    }
    changed = await routes.change_alert(node, me, alert_id, AlertChange.model_validate(options | condition))
    return done(request, own_path(back), await _with_confirmations(node, me, changed.notify, "Alert saved."))


@router.post("/alerts/{alert_id}/test")
async def test_alert(request: Request, node: NodeDep, me: Me, alert_id: Id, back: Text = _PAGE) -> Response:
    sent = await routes.test_alert(node, me, alert_id, _SECONDS_FOR_AN_ANSWER)
    nowhere = "This alert has no target, so nothing was sent. The test shows under “Latest messages”."
    return done(request, own_path(back), _outcome("The test", sent.deliveries) if sent.deliveries else nowhere)


@router.post("/alerts/{alert_id}/resend")
async def resend(
    request: Request, node: NodeDep, me: Me, alert_id: Id, delivery_id: Annotated[RowId, Form()], back: Text = _PAGE
) -> Response:
    sent = await routes.resend(node, me, alert_id, delivery_id, _SECONDS_FOR_AN_ANSWER)
    return done(
        request, own_path(back), _outcome("The message", [one for one in sent.deliveries if one.status != "cancelled"])
    )


@router.post("/alerts/{alert_id}/{action}")
async def control_alert(
    request: Request,
    node: NodeDep,
    me: Me,
    alert_id: Id,
    action: Literal["pause", "resume", "delete"],
    back: Text = _PAGE,
) -> Response:
    owner = await node.database.read(owner_of, me, alert_id)
    if action == "delete":
        await node.database.write(observers.delete_alert, node.bus, owner, alert_id)
    else:
        await node.database.write(
            observers.change_alert, node.bus, owner, alert_id, AlertChange(paused=action == "pause")
        )
    return done(request, own_path(back), f"Alert {action}d.")


async def create_alert(request: Request, node: Node, me: Caller, new: NewAlert, back: str) -> Response:
    alert = await routes.create_alert(node, me, new)
    if alert.existed:
        return done(request, back, "You have this very alert already, and it is on.")
    notice = await _with_confirmations(node, me, alert.notify, "Alert set.")
    if any(map(observers.is_webhook, new.notify)):
        return done(request, back, f"{notice} {_SECRET_NOTE}", secret=alert.secret)
    return done(request, back, notice)


async def _with_confirmations(node: Node, me: Caller, targets: Sequence[str], notice: str) -> str:
    waiting = await node.database.read(observers.unconfirmed, me.person, targets)
    return (
        f"{notice} To get its messages, open the link that was mailed to {', '.join(waiting)}." if waiting else notice
    )


def _outcome(what: str, deliveries: Sequence[Delivery]) -> str:
    if failed := [one for one in deliveries if one.status != "delivered"]:
        return " ".join(f"{what} has not reached {one.target}: {one.detail or 'no answer yet'}." for one in failed)
    return f"{what} was delivered."

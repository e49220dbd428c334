"""Setting up a catalogue: competitors, options and alerts, and the queue of doubtful pairs."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Form, Query, Request, Response

from pricewire.core.alerts import Label, NewAlert, Scope
from pricewire.core.catalogue import CatalogueOptions
from pricewire.core.urls import canonical_url
from pricewire.dashboard.alert_view import load_alert_views
from pricewire.dashboard.formats import typed_amount
from pricewire.dashboard.pages.alerts import TypedTargets, create_alert
from pricewire.dashboard.rendering import done, locale_of, page
from pricewire.dashboard.routing import RowId, Switch, Text, own_path, page_router
from pricewire.dashboard.sessions import Me
from pricewire.observers import api as observers
from pricewire.server.access import NodeDep
from pricewire.server.routes import catalogue as routes
from pricewire.server.routes.shops import ShopName
from pricewire.storage.tables.alerts import alerts

router = page_router()
_PAGE = "/catalogue"
_NOTICES = {"accepted": "Joined.", "rejected": "Kept apart.", "suggested": "It is back in the queue."}


@router.get(_PAGE)
async def set_up(request: Request, node: NodeDep, me: Me) -> Response:
    read = node.database.read
    own = (alerts.c.owner == me.person) & (alerts.c.scope == Scope.CATALOGUE.value)
    return page(
        request,
        "catalogue.html",
        items=await read(observers.count_items, me.person),
        rivals=await read(observers.by_rival, me.person),
        waiting=await read(observers.count_doubtful, me.person),
        options=await read(observers.load_options, me.person),
        alerts=await read(load_alert_views, me, own),
    )


@router.post("/catalogue/competitors")
async def add_competitor(request: Request, node: NodeDep, me: Me, url: Text = "") -> Response:
    await routes.add_competitor(node, me, canonical_url(url.strip() if "://" in url else f"https://{url.strip()}"))
    return done(request, _PAGE, "Looking for your products there. Those that match are tracked as they are found.")


@router.post("/catalogue/competitors/{shop}/remove")
async def remove_competitor(request: Request, node: NodeDep, me: Me, shop: ShopName) -> Response:
    await routes.remove_competitor(node, me, shop)
    return done(request, _PAGE, "No longer looking there. What has been matched stays.")


@router.post("/catalogue/options")
async def set_options(
    request: Request,
    node: NodeDep,
    me: Me,
    with_delivery: Switch = False,
    flat: Text = "",
    free_above: Text = "",
    condition: Text = "",
    sellers: Text = "",
    without_sellers: Text = "",
) -> Response:
    amounts = {"flat": flat, "free_above": free_above}
    names = {"sellers": sellers, "without_sellers": without_sellers}
    options = {
        "with_delivery": with_delivery,
        "condition": condition or None,
        "own_delivery": {
            name: typed_amount(text, locale_of(request)) for name, text in amounts.items() if text.strip()
        },
        **{name: list(filter(None, map(str.strip, text.split(";")))) for name, text in names.items()},
    }
    await routes.put_options(node, me, CatalogueOptions.model_validate(options))
    return done(request, _PAGE, "Saved.")


@router.post("/catalogue/alerts")
async def alert_on_catalogue(
    request: Request,
    node: NodeDep,
    me: Me,
    targets: TypedTargets,
    kind: Annotated[Literal["undercut", "floor_broken"], Form()],
    digest: Switch = False,
) -> Response:
    return await create_alert(
        request, node, me, NewAlert.model_validate({kind: True, "notify": targets, "digest": digest}), _PAGE
    )


@router.get("/catalogue/review")
async def review(request: Request, node: NodeDep, me: Me, skip: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
    waiting = await node.database.read(observers.count_doubtful, me.person)
    skip = skip if skip < waiting else 0
    pairs = await node.database.read(observers.doubtful_pairs, me.person, 1, skip)
    return page(
        request,
        "review.html",
        pair=next(iter(pairs), None),
        waiting=waiting,
        skip=skip,
        picture=request.app.state.pictures.address,
    )


@router.post("/catalogue/decide")
async def decide(
    request: Request,
    node: NodeDep,
    me: Me,
    own_sku: Label,
    offer_id: RowId,
    state: Literal["accepted", "rejected", "suggested"],
    back: Text = "/catalogue/review",
) -> Response:
    url = await node.database.read(observers.matched_url, me.person, own_sku, offer_id)
    await routes.decide_pair(node, me, routes.Decision(own_sku=own_sku, url=url, state=state))
    undo = "/catalogue/decide?" + urlencode({"own_sku": own_sku, "offer_id": offer_id, "state": "suggested"})
    return done(request, own_path(back), _NOTICES[state], undo="" if state == "suggested" else undo)

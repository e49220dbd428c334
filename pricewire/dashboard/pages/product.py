"""The page of an offer and its product, and what a person can do there."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response

from pricewire.core import clock
from pricewire.core.errors import NotFound, Overloaded
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.offers import OfferReading
from pricewire.core.private_urls import impersonal
from pricewire.core.urls import canonical_url
from pricewire.dashboard.pages.watch_list import pasted_url, remove_and_tell
from pricewire.dashboard.picture_files import media_type
from pricewire.dashboard.pictures import PictureCache
from pricewire.dashboard.product_view import find_offer, load_product
from pricewire.dashboard.rendering import HEADERS, done, is_scripted, page
from pricewire.dashboard.routing import Id, RowId, Text, page_router
from pricewire.dashboard.sessions import Me, is_from_elsewhere
from pricewire.observers.api import join_offers, keep_apart, split_offer
from pricewire.scheduler.api import OfferEdit, refresh_offers
from pricewire.server.access import Caller, NodeDep
from pricewire.server.editing import edit_as
from pricewire.server.node import Node
from pricewire.storage.lists import listed_among

router = page_router()
_CHECK_WAIT = 25.0
_PICTURE_HEADERS = HEADERS | {
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Content-Disposition": "attachment",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, max-age=604800",
}
_MARKS = {
    "watch": ({"tracked": True}, "It is now checked at least daily."),
    "unwatch": ({"tracked": False}, "You no longer watch it. It stays in your list, under “All”."),
    "pause": ({"paused": True}, "Checks are paused."),
    "resume": ({"paused": False}, "Checks go on."),
}


async def _offer(node: NodeDep, me: Me, offer_id: Id) -> OfferReading:
    return await node.database.read(find_offer, me.viewer, offer_id)


Offer = Annotated[OfferReading, Depends(_offer)]


async def _own_offer(node: NodeDep, me: Me, offer: Offer) -> OfferReading:
    """The offer to put on the person's list. For one that somebody else brought, that is its impersonal URL's."""
    if await node.database.read(listed_among, me.viewer, [offer.offer_id]):
        return offer
    return await _offer(node, me, await node.scheduler.list_offer(me.person, canonical_url(impersonal(offer.url))))


OwnOffer = Annotated[OfferReading, Depends(_own_offer)]


def page_of(offer: OfferReading) -> str:
    return f"/offers/{offer.offer_id}"


async def check_now(node: Node, me: Caller, offer: OfferReading) -> str:
    """Wait for a new check, and say how it went."""
    now = clock.now()
    if (await node.database.write(refresh_offers, node.scheduler.store, [offer.offer_id])).paused:
        return "It was not checked, since it or its shop is paused."
    await node.scheduler.accept(me.actor, [BrowseEvent(type="browse", url=offer.url, max_age=0)], waiting=True, at=now)
    checked = await node.waiters.reading(me.person, offer.url, now, _CHECK_WAIT)
    if checked.checked_at is None or checked.checked_at.timestamp() < now - 0.001:
        return "The check has not finished yet. This page will show it when it has."
    return "The check failed." if checked.stale else "Checked just now."


@router.get("/offers/{offer_id}")
async def product(
    request: Request, node: NodeDep, me: Me, offer: Offer, days: Annotated[int, Query(ge=0, le=36_500)] = 90
) -> Response:
    is_own = await node.database.read(listed_among, me.viewer, [offer.offer_id])
    if is_own and not is_scripted(request) and not is_from_elsewhere(request):
        with suppress(Overloaded):  # looking at it here is a view like any other
            await node.scheduler.accept(me.actor, [BrowseEvent(type="browse", url=offer.url)])
    now = clock.now()
    since = now - days * clock.DAY if days else 0
    view = await node.database.read(load_product, node.settings, node.scheduler.store, me, offer, since, now)
    picture = request.app.state.pictures.address
    return page(request, "product.html", days=days, picture=picture, is_own=is_own, **vars(view))


@router.get("/offers/{offer_id}/picture")
async def picture(request: Request, offer: Offer) -> Response:
    pictures: PictureCache = request.app.state.pictures
    body = await asyncio.to_thread(pictures.files.load, offer.image or "") if pictures.address(offer) else b""
    if (kind := await asyncio.to_thread(media_type, body)) is None:
        raise NotFound("this offer has no picture yet")
    return Response(body, media_type=kind, headers=_PICTURE_HEADERS)


@router.post("/offers/{offer_id}/check")
async def check(request: Request, node: NodeDep, me: Me, offer: OwnOffer) -> Response:
    return done(request, page_of(offer), await check_now(node, me, offer))


@router.post("/offers/{offer_id}/mark")
async def mark(
    request: Request,
    node: NodeDep,
    me: Me,
    offer: OwnOffer,
    to: Annotated[Literal["watch", "unwatch", "pause", "resume"], Form()],
) -> Response:
    changes, notice = _MARKS[to]
    await _edit(node, me, offer, **changes)
    return done(request, page_of(offer), notice)


@router.post("/offers/{offer_id}/labels")
async def label(
    request: Request, node: NodeDep, me: Me, offer: OwnOffer, name: Text = "", tags: Text = "", shown_tags: Text = ""
) -> Response:
    # Tags that were left alone stay whole, even those from an import that have a comma in them.
    retagged = {} if tags == shown_tags else {"tags": [tag for tag in tags.split(",") if tag.strip()]}
    await _edit(node, me, offer, name=name.strip() or None, **retagged)
    return done(request, page_of(offer), "Saved.")


@router.post("/offers/{offer_id}/remove")
async def remove(request: Request, node: NodeDep, me: Me, offer: Offer) -> Response:
    return await remove_and_tell(request, node, me, [offer.offer_id], "/")


@router.post("/offers/{offer_id}/same")
async def join(request: Request, node: NodeDep, me: Me, offer: Offer, url: Text = "") -> Response:
    other = pasted_url(url)
    await node.scheduler.accept(me.actor, [BrowseEvent(type="browse", url=other)], waiting=True)
    await join_offers(node.database, node.bus, me.actor, [offer.url, other])
    return done(request, page_of(offer), "Added to the comparison.")


@router.post("/offers/{offer_id}/different")
async def reject(request: Request, node: NodeDep, me: Me, offer: Offer, url: Text = "") -> Response:
    await keep_apart(node.database, node.bus, me.actor, offer.url, pasted_url(url))
    return done(request, page_of(offer), "It will not be suggested again.")


@router.post("/offers/{offer_id}/split")
async def split(request: Request, node: NodeDep, me: Me, offer: Offer, other_id: Annotated[RowId, Form()]) -> Response:
    await split_offer(node.database, node.bus, me.actor, (await _offer(node, me, other_id)).url)
    is_still_shown = await node.database.read(listed_among, me.viewer, [offer.offer_id]) or other_id != offer.offer_id
    return done(request, page_of(offer) if is_still_shown else "/", "Taken out of the comparison.")


async def _edit(node: Node, me: Caller, offer: OfferReading, **changes: object) -> None:
    await node.database.write(edit_as, node, me, [OfferEdit.model_validate({"url": offer.url} | changes)])

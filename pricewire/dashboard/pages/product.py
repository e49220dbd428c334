"""The page of an offer and its product, and what a person can do there."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response

from pricewire.core import clock
from pricewire.core.errors import NotFound, Overloaded
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.offers import OfferReading
from pricewire.dashboard.pages.watch_list import pasted_url
from pricewire.dashboard.picture_files import media_type
from pricewire.dashboard.pictures import PictureCache
from pricewire.dashboard.product_view import find_offer, load_product
from pricewire.dashboard.rendering import HEADERS, done, is_scripted, page
from pricewire.dashboard.routing import Id, Text, page_router
from pricewire.dashboard.sessions import is_from_elsewhere
from pricewire.observers.api import join_offers, keep_apart, split_offer
from pricewire.scheduler.api import OfferEdit, edit_offers, refresh_offers
from pricewire.server.access import NodeDep
from pricewire.server.node import Node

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
    "unwatch": ({"tracked": False}, "It is now checked only while it is looked at or has an alert."),
    "pause": ({"paused": True}, "Checks are paused."),
    "resume": ({"paused": False}, "Checks go on."),
}


async def _offer(node: NodeDep, offer_id: Id) -> OfferReading:
    return await node.database.read(find_offer, offer_id)


Offer = Annotated[OfferReading, Depends(_offer)]


def page_of(offer: OfferReading) -> str:
    return f"/offers/{offer.offer_id}"


async def edit(node: Node, offer: OfferReading, **changes: object) -> None:
    edits = [OfferEdit.model_validate({"url": offer.url} | changes)]
    await node.database.write(edit_offers, node.bus, node.scheduler.store, edits)


async def check_now(node: Node, offer: OfferReading) -> str:
    """Wait for a new check, and say how it went."""
    now = clock.now()
    await node.database.write(refresh_offers, node.scheduler.store, [offer.offer_id])
    await node.scheduler.accept([BrowseEvent(type="browse", url=offer.url, max_age=0)], waiting=True, at=now)
    checked = await node.waiters.reading(offer.url, now, _CHECK_WAIT)
    if checked.checked_at is None or checked.checked_at.timestamp() < now - 0.001:
        return "The check has not finished yet. This page will show it when it has."
    return "The check failed." if checked.stale else "Checked just now."


@router.get("/offers/{offer_id}")
async def product(
    request: Request, node: NodeDep, offer: Offer, days: Annotated[int, Query(ge=0, le=36_500)] = 90
) -> Response:
    if not is_scripted(request) and not is_from_elsewhere(request):
        with suppress(Overloaded):  # looking at it here is a view like any other
            await node.scheduler.accept([BrowseEvent(type="browse", url=offer.url)])
    now = clock.now()
    since = now - days * clock.DAY if days else 0
    view = await node.database.read(load_product, node.settings, node.scheduler.store, offer.url, since, now)
    return page(request, "product.html", days=days, picture=request.app.state.pictures.address, **vars(view))


@router.get("/offers/{offer_id}/picture")
async def picture(request: Request, offer: Offer) -> Response:
    pictures: PictureCache = request.app.state.pictures
    body = await asyncio.to_thread(pictures.files.load, offer.image or "") if pictures.address(offer) else b""
    if (kind := await asyncio.to_thread(media_type, body)) is None:
        raise NotFound("this offer has no picture yet")
    return Response(body, media_type=kind, headers=_PICTURE_HEADERS)


@router.post("/offers/{offer_id}/check")
async def check(request: Request, node: NodeDep, offer: Offer) -> Response:
    return done(request, page_of(offer), await check_now(node, offer))


@router.post("/offers/{offer_id}/mark")
async def mark(
    request: Request, node: NodeDep, offer: Offer, to: Annotated[Literal["watch", "unwatch", "pause", "resume"], Form()]
) -> Response:
    changes, notice = _MARKS[to]
    await edit(node, offer, **changes)
    return done(request, page_of(offer), notice)


@router.post("/offers/{offer_id}/labels")
async def label(
    request: Request, node: NodeDep, offer: Offer, name: Text = "", tags: Text = "", shown_tags: Text = ""
) -> Response:
    # Tags that were left alone stay whole, even those from an import that have a comma in them.
    retagged = {} if tags == shown_tags else {"tags": [tag for tag in tags.split(",") if tag.strip()]}
    await edit(node, offer, name=name.strip() or None, **retagged)
    return done(request, page_of(offer), "Saved.")


@router.post("/offers/{offer_id}/same")
async def join(request: Request, node: NodeDep, offer: Offer, url: Text = "") -> Response:
    other = pasted_url(url)
    await node.scheduler.accept([BrowseEvent(type="browse", url=other)], waiting=True)
    await join_offers(node.database, node.bus, [offer.url, other])
    return done(request, page_of(offer), "Added to the comparison.")


@router.post("/offers/{offer_id}/different")
async def reject(request: Request, node: NodeDep, offer: Offer, url: Text = "") -> Response:
    await keep_apart(node.database, node.bus, offer.url, pasted_url(url))
    return done(request, page_of(offer), "It will not be suggested again.")


@router.post("/offers/{offer_id}/split")
async def split(request: Request, node: NodeDep, offer: Offer, url: Text = "") -> Response:
    await split_offer(node.database, node.bus, pasted_url(url))
    return done(request, page_of(offer), "Taken out of the comparison.")

"""The watch list: adding to it, and changing many of its offers at once."""

from collections.abc import Collection
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import Form, Query, Request, Response
from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.people import Viewer
from pricewire.core.share_text import has_url, shared_url
from pricewire.dashboard.formats import counted
from pricewire.dashboard.listing import ListFilters, list_offers, select_offers
from pricewire.dashboard.rendering import done, page
from pricewire.dashboard.routing import RowId, Switch, Text, own_path, page_router
from pricewire.dashboard.sessions import Me, is_from_elsewhere
from pricewire.scheduler.api import OfferEdit
from pricewire.server.access import Caller, NodeDep
from pricewire.server.editing import edit_as
from pricewire.server.node import Node
from pricewire.server.removal import remove_offers, undo_removals
from pricewire.storage.lists import load_access
from pricewire.storage.sql import chunks

router = page_router()
# Most checks are over by then. For the others, the offer's page says that it waits.
_FIRST_CHECK_WAIT = 2.0
_MAX_CHOSEN = 10_000
_EDITED_AT_ONCE = 500
_Action = Literal["tag", "untag", "watch", "unwatch", "remove"]


@router.get("/")
async def watch_list(request: Request, node: NodeDep, me: Me, filters: Annotated[ListFilters, Query()]) -> Response:
    listing = await node.database.read(list_offers, me.viewer, filters, clock.now(), node.settings.max_age)
    picture = request.app.state.pictures.address
    return page(request, "watch_list.html", filters=filters, listing=listing, picture=picture)


@router.post("/offers")
async def watch(request: Request, node: NodeDep, me: Me, url: Text = "") -> Response:
    url, now = pasted_url(url), clock.now()
    await node.database.write(edit_as, node, me, [OfferEdit(url=url, tracked=True)])
    await node.scheduler.accept(me.actor, [BrowseEvent(type="browse", url=url)], waiting=True, at=now)
    offer = await node.waiters.reading(me.person, url, now - node.settings.max_age, _FIRST_CHECK_WAIT)
    return done(request, f"/offers/{offer.offer_id}")


@router.get("/share")
async def share(request: Request, node: NodeDep, me: Me, url: str = "", text: str = "", title: str = "") -> Response:
    """A phone's share sheet opens this. Apps put the link in any of the three."""
    if (shared := next(filter(has_url, (url, text, title)), None)) is None:
        raise BadInput("what was shared has no link in it")
    if is_from_elsewhere(request) or "Sec-Fetch-Site" not in request.headers:  # another site must not add to the list
        return page(request, "share.html", url=shared_url(shared))
    return await watch(request, node, me, shared_url(shared))


@router.post("/offers/chosen")
async def change_chosen(
    request: Request,
    node: NodeDep,
    me: Me,
    action: Annotated[_Action, Form()],
    offer: Annotated[list[RowId] | None, Form(max_length=_MAX_CHOSEN)] = None,
    all_pages: Switch = False,
    tags: Text = "",
    back: Text = "/",
) -> Response:
    """Act on the offers that are ticked, or on all that the list at `back` has."""
    back = own_path(back)
    filters = ListFilters.model_validate(dict(parse_qsl(urlsplit(back).query))) if all_pages else None
    urls = await node.database.read(_chosen_urls, me.viewer, offer or [], filters)
    if action == "remove":
        return await remove_and_tell(request, node, me, urls, back)
    named = tuple(tag for tag in tags.split(",") if tag.strip())
    if action in ("tag", "untag") and not named:
        raise BadInput("type a tag first")
    changes: dict[str, tuple[dict[str, object], str]] = {
        "tag": ({"add_tags": named}, "Tagged"),
        "untag": ({"remove_tags": named}, "Untagged"),
        "watch": ({"tracked": True}, "Watching"),
        "unwatch": ({"tracked": False}, "No longer watching"),
    }
    change, told = changes[action]
    for some in chunks(urls.values(), _EDITED_AT_ONCE):
        await node.database.write(edit_as, node, me, [OfferEdit.model_validate({"url": url, **change}) for url in some])
    return done(request, back, f"{told} {counted(len(urls), 'offer')}.")


@router.post("/offers/undo")
async def undo(
    request: Request, node: NodeDep, me: Me, at: Annotated[float, Query(allow_inf_nan=False)], back: str = "/"
) -> Response:
    restored = await undo_removals(node, me.person, None, at)
    return done(request, own_path(back), f"Brought back {counted(len(restored), 'offer')}.")


async def remove_and_tell(request: Request, node: Node, me: Caller, offer_ids: Collection[int], back: str) -> Response:
    removed = await remove_offers(node, me, offer_ids)
    if not removed.urls:
        raise BadInput("a crawl has listed that for everyone, so only an admin can remove it")
    notice = f"{'Deleted' if me.is_admin else 'Removed'} {counted(len(removed.urls), 'offer')}."
    return done(request, back, notice, undo=f"/offers/undo?{urlencode({'at': removed.at, 'back': back[:500]})}")


def _chosen_urls(
    connection: Connection, viewer: Viewer, ticked: list[int], filters: ListFilters | None
) -> dict[int, str]:
    if filters:
        ticked = list(
            connection.scalars(select_offers(connection, viewer, filters, clock.now()).limit(_MAX_CHOSEN + 1))
        )
    if len(ticked) > _MAX_CHOSEN:
        raise BadInput(f"that is more than {_MAX_CHOSEN:,} offers; narrow the list first")
    urls = {one: access.url for one, access in load_access(connection, viewer, ticked).items() if access.is_listed}
    if not urls:
        raise BadInput("tick some offers first")
    return urls


def pasted_url(text: str) -> str:
    """The canonical URL of share text, or of an address that may lack its scheme, as address bars show it."""
    if not (text := text.strip()):
        raise BadInput("paste the address of a page")
    host = text.partition("/")[0]
    lacks_scheme = "." in host.partition(":")[0] and len(host.split()) == 1 and not host.endswith(("http:", "https:"))
    return shared_url(f"https://{text}" if lacks_scheme else text)

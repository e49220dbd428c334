"""The watch list, and adding to it."""

from typing import Annotated

from fastapi import Query, Request, Response

from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.share_text import shared_url
from pricewire.dashboard.listing import ListFilters, list_offers
from pricewire.dashboard.rendering import done, page
from pricewire.dashboard.routing import Text, page_router
from pricewire.scheduler.api import OfferEdit, edit_offers
from pricewire.server.access import NodeDep

router = page_router()
# Most checks are over by then. For the others, the offer's page says that it waits.
_FIRST_CHECK_WAIT = 2.0


@router.get("/")
async def watch_list(request: Request, node: NodeDep, filters: Annotated[ListFilters, Query()]) -> Response:
    listing = await node.database.read(list_offers, filters, clock.now(), node.settings.max_age)
    picture = request.app.state.pictures.address
    return page(request, "watch_list.html", filters=filters, listing=listing, picture=picture)


@router.post("/offers")
async def watch(request: Request, node: NodeDep, url: Text = "") -> Response:
    url, now = pasted_url(url), clock.now()
    await node.scheduler.accept([BrowseEvent(type="browse", url=url)], waiting=True, at=now)
    await node.database.write(edit_offers, node.bus, node.scheduler.store, [OfferEdit(url=url, tracked=True)])
    offer = await node.waiters.reading(url, now - node.settings.max_age, _FIRST_CHECK_WAIT)
    return done(request, f"/offers/{offer.offer_id}")


def pasted_url(text: str) -> str:
    """The canonical URL of share text, or of an address that may lack its scheme, as address bars show it."""
    if not (text := text.strip()):
        raise BadInput("paste the address of a page")
    host = text.partition("/")[0]
    lacks_scheme = "." in host.partition(":")[0] and len(host.split()) == 1 and not host.endswith(("http:", "https:"))
    return shared_url(f"https://{text}" if lacks_scheme else text)

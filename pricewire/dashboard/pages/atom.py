"""An Atom feed of what a person's alerts have told them. The token in its address stands in for a key."""

from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import Request, Response

from pricewire.core import clock
from pricewire.dashboard.formats import web_link
from pricewire.dashboard.rendering import HEADERS, own_address
from pricewire.dashboard.routing import page_router
from pricewire.observers.api import list_notifications
from pricewire.server.access import NodeDep
from pricewire.server.people import feed_owner

router = page_router(public=True)
_ENTRIES = 50


@router.get("/feeds/{token}.atom")
async def atom_feed(request: Request, node: NodeDep, token: str) -> Response:
    person, address = await node.database.read(feed_owner, token), own_address(request)
    told = await node.database.read(list_notifications, person.id, None, _ENTRIES)
    updated = told[-1].timestamp if told else clock.to_datetime(0.0)
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, id=f"{address}/alerts#{person.id}", title="Pricewire alerts", updated=updated.isoformat())
    _add(SubElement(feed, "author"), name="Pricewire")
    SubElement(feed, "link", rel="self", href=address + request.url.path)
    SubElement(feed, "link", href=f"{address}/alerts")
    for one in reversed(told):
        entry = SubElement(feed, "entry")
        _add(
            entry,
            id=f"{address}/alerts#told-{one.id}",
            title=one.title,
            updated=one.timestamp.isoformat(),
            content=one.text,
        )
        SubElement(entry, "link", href=web_link(one.data.get("url")) or f"{address}/alerts")
    return Response(tostring(feed, "utf-8", xml_declaration=True), media_type="application/atom+xml", headers=HEADERS)


def _add(parent: Element, **texts: str) -> None:
    for name, text in texts.items():
        SubElement(parent, name).text = text.replace("\ufffe", "").replace("\uffff", "")  # XML has no such characters

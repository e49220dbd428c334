"""A stream that tells an open page when to ask for itself again."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import Connection

from pricewire.bus.topics import CHECKED
from pricewire.core import clock
from pricewire.core.people import Viewer
from pricewire.dashboard.pictures import PICTURE_ARRIVED
from pricewire.dashboard.rendering import HEADERS
from pricewire.dashboard.routing import RowId, page_router
from pricewire.dashboard.sessions import Me
from pricewire.observers.api import ATTEMPTED, NOTIFIED
from pricewire.runtime.waiting import wait_until
from pricewire.server.access import NodeDep
from pricewire.server.node import Node
from pricewire.server.routes.feed import EventStream
from pricewire.storage.lists import listed_among
from pricewire.storage.products import products_of

router = page_router()
_MIN_GAP = 0.25
_MAX_LOOKED_UP = 1000


@router.get("/live")
async def live(node: NodeDep, me: Me, offer: Annotated[list[RowId] | None, Query(max_length=50)] = None) -> Response:
    changes = _changes(node, me.viewer, set(offer or ()))
    return EventStream(changes, headers=HEADERS | {"X-Accel-Buffering": "no"})


async def _changes(node: Node, viewer: Viewer, offer_ids: set[int]) -> AsyncIterator[str]:
    """An event at once, for what happened while the page loaded, and then whenever there is news for this viewer.

    Without `offer_ids`, that is any offer that is listed for them.
    """
    woken = asyncio.Event()
    checked: set[int] = set()
    has_news = True

    def note_offers(some: list[int]) -> None:
        if len(checked) < _MAX_LOOKED_UP:
            checked.update(offer_ids.intersection(some) if offer_ids else some)
        if checked:
            woken.set()

    def note_message(owner: str) -> None:
        nonlocal has_news
        if owner == viewer.person:
            has_news = True
            woken.set()

    with (
        node.bus.listening(CHECKED, note_offers),
        node.bus.listening(PICTURE_ARRIVED, note_offers),
        node.bus.listening(NOTIFIED, note_message),
        node.bus.listening(ATTEMPTED, note_message),
    ):
        while not node.stopping.is_set():
            woken.clear()
            news, has_news, some = has_news, False, list(checked)
            checked.clear()
            news = news or bool(some and await node.database.read(_concerns, viewer, some))
            yield "data: changed\n\n" if news else ": still here\n\n"
            await wait_until(clock.now() + _MIN_GAP, node.stopping)
            await wait_until(None, woken, node.stopping)


def _concerns(connection: Connection, viewer: Viewer, offer_ids: list[int]) -> bool:
    return viewer.sees_all or bool(
        listed_among(connection, viewer, set().union(*products_of(connection, offer_ids, viewer.person).values()))
    )

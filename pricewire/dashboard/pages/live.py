"""A stream that tells an open page when to ask for itself again."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query, Response

from pricewire.bus.topics import CHECKED
from pricewire.core import clock
from pricewire.dashboard.pictures import PICTURE_ARRIVED
from pricewire.dashboard.rendering import HEADERS
from pricewire.dashboard.routing import page_router
from pricewire.observers.api import ATTEMPTED, NOTIFIED
from pricewire.runtime.waiting import wait_until
from pricewire.server.access import NodeDep
from pricewire.server.node import Node
from pricewire.server.routes.feed import EventStream

router = page_router()
_MIN_GAP = 0.25


@router.get("/live")
async def live(node: NodeDep, offer: Annotated[list[int] | None, Query()] = None) -> Response:
    return EventStream(_changes(node, set(offer or ())), headers=HEADERS | {"X-Accel-Buffering": "no"})


async def _changes(node: Node, offer_ids: set[int]) -> AsyncIterator[str]:
    """An event at once, for what happened while the page loaded, and then whenever these offers (or any) have news."""
    changed = asyncio.Event()
    changed.set()

    def note(checked: list[int]) -> None:
        if not offer_ids or not offer_ids.isdisjoint(checked):
            changed.set()

    with (
        node.bus.listening(CHECKED, note),
        node.bus.listening(PICTURE_ARRIVED, note),
        node.bus.listening(NOTIFIED, lambda _key: changed.set()),
        node.bus.listening(ATTEMPTED, lambda _alert: changed.set()),
    ):
        while not node.stopping.is_set():
            has_news = changed.is_set()
            changed.clear()
            yield "data: changed\n\n" if has_news else ": still here\n\n"
            await wait_until(clock.now() + _MIN_GAP, node.stopping)
            await wait_until(None, changed, node.stopping)

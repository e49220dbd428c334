"""Price events as they happen, as server-sent events."""

import json
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection, select

from pricewire.core.errors import Unavailable
from pricewire.core.urls import shop_name
from pricewire.observers.api import follow_feed, last_feed_position, visible_entries
from pricewire.server.access import ADMIN, Caller, NodeDep, Shopper
from pricewire.server.node import Node
from pricewire.storage.tables.people import api_keys

router = APIRouter(prefix="/v1", tags=["feed"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/feed", response_class=EventStream)
async def get_feed(
    node: NodeDep,
    caller: Shopper,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**63, description="Resume after this event.")] = None,
    after: Annotated[int | None, Query(ge=0, lt=2**63, description="The same; 0 gives all that is kept.")] = None,
    shop: Annotated[list[str] | None, Query(description="Only these shops' events.")] = None,
    types: Annotated[list[str] | None, Query(alias="type", description="Only events of these types.")] = None,
) -> EventStream:
    """Each price event of the offers listed for you, from now on or from a position.

    An event named `gap` says that some are no longer kept.
    """
    shops = set(map(shop_name, shop or ()))
    latest = await node.database.read(last_feed_position)
    start = next(position for position in (last_event_id, after, latest) if position is not None)
    stream = _stream(node, caller, start, latest, shops, set(types or ()))
    return EventStream(stream, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})


async def _stream(
    node: Node, caller: Caller, position: int, latest: int, shops: Collection[str], types: Collection[str]
) -> AsyncIterator[str]:
    if position > latest:  # the database was restored or replaced
        yield _gap(position, position := latest)
    # On an outage the stream just ends, and the client resumes.
    with suppress(Unavailable):
        async with aclosing(follow_feed(node.database, node.bus, position, node.stopping)) as batches:
            async for entries in batches:
                if await node.database.read(_is_revoked, caller.key_id):
                    return
                if entries and position and entries[0].position != position + 1:
                    yield _gap(position, entries[0].position - 1)
                position = entries[-1].position if entries else position
                if entries and not caller.viewer.sees_all:
                    entries = await node.database.read(visible_entries, caller.viewer, entries)
                wanted = [
                    f"id: {entry.position}\ndata: {entry.body}\n\n"
                    for entry in entries
                    if (not shops or entry.shop in shops) and (not types or entry.type in types)
                ]
                # A bare id is no event. It keeps the connection alive, and lets a client resume that has had none.
                yield "".join(wanted) or f"id: {position}\n\n"


def _gap(asked_after: int, resumed_after: int) -> str:
    return f"event: gap\ndata: {json.dumps({'asked_after': asked_after, 'resumed_after': resumed_after})}\n\n"


def _is_revoked(connection: Connection, key_id: str) -> bool:
    valid = select(api_keys.c.id).where(api_keys.c.id == key_id, api_keys.c.revoked_at.is_(None))
    return key_id != ADMIN.key_id and connection.scalar(valid) is None

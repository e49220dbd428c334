"""An offer's price and its history."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.messages.base import CanonicalUrl
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.offers import HistoryPoint, OfferReading
from pricewire.ingest.api import strike_point
from pricewire.server.access import Admin, NodeDep, Shopper
from pricewire.storage.offers import load_history, require_offer

router = APIRouter(prefix="/v1", tags=["prices"])


class History(BaseModel):
    points: list[HistoryPoint]


@router.get("/price", responses={202: {"model": OfferReading, "description": "No check has finished yet"}})
async def get_price(
    node: NodeDep,
    caller: Shopper,
    response: Response,
    url: CanonicalUrl,
    max_age: Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="Seconds; 300 by default.")] = None,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for a check that is fresh enough.")] = 0,
) -> OfferReading:
    """The offer's price. This counts as a view, and fetches the page unless its last check is recent enough."""
    now = clock.now()
    max_age = node.settings.max_age if max_age is None else max_age
    await node.scheduler.accept(
        caller.actor, [BrowseEvent(type="browse", url=url, max_age=max_age)], waiting=wait > 0, at=now
    )
    reading = await node.waiters.reading(caller.person, url, now - max_age, wait)
    if reading.status is None:
        response.status_code = 202
    return reading


@router.get("/history")
async def get_history(node: NodeDep, _caller: Shopper, url: CanonicalUrl) -> History:
    """A point for each change of price or availability, oldest first."""

    def read(connection: Connection) -> History:
        return History(points=load_history(connection, require_offer(connection, url)))

    return await node.database.read(read)


@router.delete("/history/{point_id}", status_code=204)
async def strike_history_point(node: NodeDep, _caller: Admin, point_id: Annotated[int, Path(ge=0, lt=2**63)]) -> None:
    """Strike a wrong point from an offer's history."""
    await node.database.write(strike_point, node.bus, point_id)

"""Pages that a trusted person's browser has seen, at shops that turn the server away."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.control import StoreReading
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import CanonicalUrl
from pricewire.core.offers import OfferReading
from pricewire.core.reading import Via
from pricewire.core.rules import Rule
from pricewire.core.urls import shop_of
from pricewire.extract import read_page
from pricewire.scheduler.api import ShopEdit, offer_rule, stored_edits
from pricewire.server.access import NodeDep, Trusted

router = APIRouter(prefix="/v1", tags=["pages"])
_MAX_PAGE_LENGTH = 1_000_000


class SubmittedPage(BaseModel):
    url: CanonicalUrl
    html: str = Field(
        min_length=1,
        max_length=_MAX_PAGE_LENGTH,
        description="The product's part of the page, with its structured data.",
    )


@router.post("/pages", responses={202: {"model": OfferReading, "description": "The page's reading is not stored yet"}})
async def post_page(
    node: NodeDep,
    caller: Trusted,
    response: Response,
    page: SubmittedPage,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the reading to be stored.")] = 10,
) -> OfferReading:
    """Store the price of a page as a browser shows it. An implausible jump waits for a second reading."""
    rule = await node.database.read(_rule_for, page.url)
    reading = await asyncio.to_thread(read_page, page.html, page.url, rule=rule)
    if not reading.status.succeeded:
        raise BadInput(f"the page reads as {reading.status}: {reading.detail or 'it shows no product'}")
    await node.scheduler.list_offer(caller.person, page.url)
    sent_at = clock.now()
    await node.scheduler.control.call(
        StoreReading(url=page.url, reading=reading.model_copy(update={"via": Via.EXTENSION}))
    )
    stored = await node.waiters.reading(caller.person, page.url, sent_at, wait)
    if stored.stale:
        response.status_code = 202
    return stored


def _rule_for(connection: Connection, url: str) -> Rule:
    shop = shop_of(url)
    return (offer_rule(connection, url) or Rule()).over(stored_edits(connection, [shop]).get(shop, ShopEdit()).rule)

"""Tracking, correcting and asking about offers."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from pricewire.core.control import CheckUrl
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import CanonicalUrl
from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.core.urls import shop_of
from pricewire.extract import check_rule
from pricewire.scheduler.api import (
    OfferEdit,
    QueueStatus,
    StoredRule,
    edit_offers,
    list_rules,
    pace_warnings,
    queue_statuses,
    refresh_offers,
)
from pricewire.server.access import ADMIN_ONLY, NodeDep
from pricewire.storage.offers import require_offer

router = APIRouter(prefix="/v1", tags=["offers"], dependencies=[ADMIN_ONLY])


class EditedOffers(BaseModel):
    offer_ids: dict[str, int] = Field(description="By canonical URL.")
    warnings: list[str] = Field(description="Shops whose pace cannot meet the intervals asked for.")


class QueuedCount(BaseModel):
    queued: int


class Rules(BaseModel):
    rules: list[StoredRule]


class CheckResult(BaseModel):
    reading: Reading
    explanation: dict[str, Any] | None = Field(description="Every candidate price, and why it won or lost.")


def require_usable(rule: Rule | None) -> None:
    try:
        if rule:
            check_rule(rule)
    except ValueError as error:
        raise BadInput(str(error)) from None


@router.patch("/offers")
async def patch_offers(node: NodeDep, edits: Annotated[list[OfferEdit], Body(max_length=1000)]) -> EditedOffers:
    """Track, pin, pause, name, tag or correct offers. Those that are new are made."""
    for edit in edits:
        require_usable(edit.rule)
    offer_ids = await node.database.write(edit_offers, node.bus, node.scheduler.store, edits)
    promised = {shop_of(edit.url) for edit in edits if {"tracked", "pinned_interval"} & edit.model_fields_set}
    return EditedOffers(offer_ids=offer_ids, warnings=await node.database.read(pace_warnings, node.settings, promised))


@router.post("/offers/refresh", status_code=202)
async def refresh(node: NodeDep, urls: Annotated[list[CanonicalUrl], Body(embed=True, max_length=1000)]) -> QueuedCount:
    """Check known offers again soon. This counts as no view."""

    def write(connection: Connection) -> int:
        return refresh_offers(connection, node.scheduler.store, {require_offer(connection, url) for url in urls})

    return QueuedCount(queued=await node.database.write(write))


@router.get("/rules")
async def get_rules(node: NodeDep) -> Rules:
    """Every shop's and offer's rule, with the values of headers, cookies and proxies hidden."""
    return Rules(rules=await node.database.read(list_rules))


@router.get("/why")
async def why(node: NodeDep, url: CanonicalUrl) -> QueueStatus:
    """An offer's demand, change rate, age and next check."""

    def read(connection: Connection) -> QueueStatus:
        return queue_statuses(connection, node.scheduler.store, [require_offer(connection, url)])[0]

    return await node.database.read(read)


@router.post("/check")
async def check(
    node: NodeDep, url: Annotated[CanonicalUrl, Body()], explain: Annotated[bool, Body()] = False
) -> CheckResult:
    """Fetch a page now and read it, by the stored rules. No price is stored."""
    result = await node.scheduler.control.call(CheckUrl(url=url, explain=explain))
    return CheckResult(reading=result.reading, explanation=result.explanation)

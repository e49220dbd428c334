"""Tracking, removing, correcting and asking about offers."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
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
    QueuedChecks,
    QueueStatus,
    StoredRule,
    list_rules,
    pace_warnings,
    queue_statuses,
    refresh_offers,
)
from pricewire.server.access import ADMIN_ONLY, NodeDep, Shopper
from pricewire.server.editing import edit_as
from pricewire.server.removal import RemovedOffers, remove_offers, undo_removals
from pricewire.storage.offers import require_offer

router = APIRouter(prefix="/v1", tags=["offers"])


Urls = Annotated[list[CanonicalUrl], Field(max_length=1000)]


class EditedOffers(BaseModel):
    offer_ids: dict[str, int] = Field(description="By canonical URL.")
    warnings: list[str] = Field(description="Shops whose pace cannot meet the intervals asked for.")


class RestoredOffers(BaseModel):
    urls: list[str]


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
async def patch_offers(
    node: NodeDep, caller: Shopper, edits: Annotated[list[OfferEdit], Body(max_length=1000)]
) -> EditedOffers:
    """Track, name or tag offers; an admin may pin, pause and correct them too. Those that are new are made."""
    for edit in edits:
        require_usable(edit.rule)
    offer_ids = await node.database.write(edit_as, node, caller, edits)
    promised = {shop_of(edit.url) for edit in edits if {"tracked", "pinned_interval"} & edit.model_fields_set}
    warnings = await node.database.read(pace_warnings, node.settings, promised) if caller.is_admin else []
    return EditedOffers(offer_ids=offer_ids, warnings=warnings)


@router.delete("/offers", status_code=204)
async def delete_offer(node: NodeDep, caller: Shopper, url: Annotated[Urls, Query(min_length=1)]) -> None:
    """An admin deletes the offer with its history. Anyone else takes it off their list, with their alerts on it.

    It is then deleted too if nobody else has it. `url` may be repeated.
    """
    await remove_many(node, caller, url)


@router.post("/offers/remove")
async def remove_many(node: NodeDep, caller: Shopper, urls: Annotated[Urls, Body(embed=True)]) -> RemovedOffers:
    """The same for a list of URLs. If one is unknown, none is removed."""
    offer_ids = await node.database.read(lambda connection: {require_offer(connection, url) for url in urls})
    return await remove_offers(node, caller, offer_ids)


@router.post("/offers/undo")
async def undo(node: NodeDep, caller: Shopper, urls: Annotated[Urls | None, Body(embed=True)] = None) -> RestoredOffers:
    """Bring back offers that you removed in the last day, with their history and alerts. Without `urls`, the last."""
    return RestoredOffers(urls=await undo_removals(node, caller.person, urls))


@router.post("/offers/refresh", status_code=202, dependencies=[ADMIN_ONLY])
async def refresh(node: NodeDep, urls: Annotated[Urls, Body(embed=True)]) -> QueuedChecks:
    """Check known offers again soon. This counts as no view."""

    def write(connection: Connection) -> QueuedChecks:
        return refresh_offers(connection, node.scheduler.store, {require_offer(connection, url) for url in urls})

    return await node.database.write(write)


@router.get("/rules", dependencies=[ADMIN_ONLY])
async def get_rules(node: NodeDep) -> Rules:
    """Every shop's and offer's rule, with the values of headers, cookies and proxies hidden."""
    return Rules(rules=await node.database.read(list_rules))


@router.get("/why", dependencies=[ADMIN_ONLY])
async def why(node: NodeDep, url: CanonicalUrl) -> QueueStatus:
    """An offer's demand, change rate, age and next check."""

    def read(connection: Connection) -> QueueStatus:
        return queue_statuses(connection, node.scheduler.store, [require_offer(connection, url)])[0]

    return await node.database.read(read)


@router.post("/check", dependencies=[ADMIN_ONLY])
async def check(
    node: NodeDep, url: Annotated[CanonicalUrl, Body()], explain: Annotated[bool, Body()] = False
) -> CheckResult:
    """Fetch a page now and read it, by the stored rules. No price is stored."""
    result = await node.scheduler.control.call(CheckUrl(url=url, explain=explain))
    return CheckResult(reading=result.reading, explanation=result.explanation)

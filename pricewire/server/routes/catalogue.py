"""Your own catalogue: its items, its competitors, and the pairs that wait for you."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel

from pricewire.core.alerts import Label
from pricewire.core.catalogue import CatalogueItem, CatalogueOptions
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import CanonicalUrl
from pricewire.observers import api as observers
from pricewire.server import catalogue
from pricewire.server.access import NodeDep, Shopper
from pricewire.server.catalogue import ImportedItems
from pricewire.server.routes.reports import After, Limit, page_of_items
from pricewire.server.routes.shops import ShopName

router = APIRouter(prefix="/v1/catalogue", tags=["catalogue"])
OwnSku = Annotated[Label, Query()]
_SOON = 500


class Items(BaseModel):
    items: list[CatalogueItem]
    next: int | None


class OwnPrices(BaseModel):
    prices: list[observers.OwnPrice]


class Rivals(BaseModel):
    rivals: list[observers.RivalSummary]


class DoubtfulPairs(BaseModel):
    pairs: list[observers.DoubtfulPair]
    waiting: int


class Decision(BaseModel):
    own_sku: Label
    url: CanonicalUrl
    state: Literal["accepted", "rejected", "suggested"]


@router.post("")
async def import_items(
    node: NodeDep, caller: Shopper, items: Annotated[list[CatalogueItem], Body(max_length=1000)]
) -> ImportedItems:
    """Add items or update them, by own SKU. A change of an own price is kept in its history."""
    return await catalogue.import_items(node, caller, items)


@router.get("")
async def list_items(node: NodeDep, caller: Shopper, after: After = 0, limit: Limit = 500) -> Items:
    """Your items, in the order in which they came."""
    items, following = await node.database.read(page_of_items, caller.person, after, limit)
    return Items(items=await node.database.read(observers.shown_items, items), next=following)


@router.delete("", status_code=204)
async def remove_items(node: NodeDep, caller: Shopper, own_sku: OwnSku | None = None, everything: bool = False) -> None:
    """Remove an item or, with `everything`, all. Their offers stay tracked."""
    if everything == (own_sku is not None):
        raise BadInput("give either own_sku or everything=true")
    if own_sku is not None:
        await node.database.read(observers.require_item, caller.person, own_sku)
    while await node.database.write(observers.remove_items, caller.person, None if own_sku is None else [own_sku]):
        pass


@router.get("/prices")
async def own_prices(node: NodeDep, caller: Shopper, own_sku: OwnSku) -> OwnPrices:
    """An item's own prices and floors, oldest first."""
    return OwnPrices(prices=await node.database.read(observers.own_price_history, caller.person, own_sku))


@router.get("/options")
async def get_options(node: NodeDep, caller: Shopper) -> CatalogueOptions:
    """How your reports and catalogue alerts compare."""
    return await node.database.read(observers.load_options, caller.person)


@router.put("/options")
async def put_options(node: NodeDep, caller: Shopper, options: CatalogueOptions) -> CatalogueOptions:
    """Replace those options."""
    await node.database.write(observers.save_options, node.bus, caller.person, options)
    await catalogue.catch_up(node, caller.person, _SOON)
    return options


@router.get("/competitors")
async def list_rivals(node: NodeDep, caller: Shopper) -> Rivals:
    """Your competitors, and every other shop that matches an item, with how much of the catalogue each has."""
    return Rivals(rivals=await node.database.read(observers.by_rival, caller.person))


@router.post("/competitors", status_code=201)
async def add_competitor(node: NodeDep, caller: Shopper, url: Annotated[CanonicalUrl, Body(embed=True)]) -> Rivals:
    """Find a shop's products, now and every week, and track those that match your items."""
    await node.database.write(catalogue.add_competitor, node, caller, url)
    return await list_rivals(node, caller)


@router.delete("/competitors/{shop}", status_code=204)
async def remove_competitor(node: NodeDep, caller: Shopper, shop: ShopName) -> None:
    """Stop looking for your items at a shop. What has been matched there stays."""
    await node.database.write(catalogue.remove_competitor, node, caller.person, shop)


@router.get("/matches")
async def doubtful_pairs(node: NodeDep, caller: Shopper, limit: Limit = 50) -> DoubtfulPairs:
    """The pairs of an item and an offer that wait for you, the likeliest first."""
    pairs = await node.database.read(observers.doubtful_pairs, caller.person, limit)
    return DoubtfulPairs(pairs=pairs, waiting=await node.database.read(observers.count_doubtful, caller.person))


@router.post("/matches", status_code=204)
async def decide_pair(node: NodeDep, caller: Shopper, decision: Decision) -> None:
    """Say whether a known offer is one of your items, or put the pair back in the queue."""
    if decision.state == "accepted":
        await node.scheduler.list_offer(caller.person, decision.url)
    state, limit = observers.MatchState(decision.state), node.settings.tracked_per_person
    await node.database.write(
        observers.decide_pair, node.bus, caller.person, decision.own_sku, decision.url, state, limit
    )
    await catalogue.catch_up(node, caller.person, 1)

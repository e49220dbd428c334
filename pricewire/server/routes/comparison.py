"""Comparing a product across shops, searching, and what people decide about products, rates and look-ups."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from pricewire.core import clock
from pricewire.core.delivery import OfferFilter
from pricewire.core.messages import events
from pricewire.core.messages.base import CanonicalUrl
from pricewire.core.offers import OfferReading
from pricewire.core.reading import ItemCondition
from pricewire.core.urls import canonical_url, shop_name
from pricewire.observers.api import (
    REFRESHED_MATCHES,
    ExchangeRates,
    MatchSuggestion,
    ProductComparison,
    ShopLookups,
    ShopSearch,
    compare_offers,
    join_offers,
    keep_apart,
    list_suggestions,
    load_rates,
    load_searches,
    refresh_all,
    search_offers,
    split_offer,
    store_rates,
)
from pricewire.server.access import Admin, NodeDep, Shopper
from pricewire.server.routes.reports import Sellers
from pricewire.storage.offers import require_offer

router = APIRouter(prefix="/v1", tags=["comparison"])
Limit = Annotated[int, Query(ge=1, le=1000)]


class SearchResults(BaseModel):
    offers: list[OfferReading]


class Suggestions(BaseModel):
    suggestions: list[MatchSuggestion]


class OneOffer(BaseModel):
    url: CanonicalUrl


class TwoOffers(BaseModel):
    urls: list[CanonicalUrl] = Field(min_length=2, max_length=2)


class SeveralOffers(BaseModel):
    urls: list[CanonicalUrl] = Field(min_length=2, max_length=100)


class LookupsStarted(BaseModel):
    asked: int = Field(description="How many shops are being asked.")


class ShopSearches(BaseModel):
    shops: list[ShopSearch]


class SearchSwitch(BaseModel):
    enabled: bool
    template: str | None = Field(
        None,
        max_length=2000,
        description="The search URL, with `{query}` in it. Null keeps it; empty goes back to what the shop declares.",
    )
    scheme: Literal["https", "http"] = Field("https", description="Of the home page, which may declare a template.")


@router.get("/compare")
async def compare(
    node: NodeDep,
    caller: Shopper,
    url: CanonicalUrl,
    with_delivery: bool = False,
    condition: ItemCondition | None = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
) -> ProductComparison:
    """The product's offers, this one too: by stock, then cheapest first. This fetches nothing."""
    wanted = OfferFilter(
        with_delivery=with_delivery,
        condition=condition,
        sellers=tuple(seller or ()),
        without_sellers=tuple(without_seller or ()),
    )
    return await node.database.read(compare_offers, caller.viewer, url, clock.now(), node.settings.max_age, wanted)


@router.get("/search")
async def search(
    node: NodeDep, caller: Shopper, q: Annotated[events.Query, Query()], limit: Limit = 100
) -> SearchResults:
    """The offers listed for you whose titles have all the words. This is a search, and refreshes the best matches."""
    offers = await node.database.read(search_offers, caller.viewer, q, limit, clock.now() - node.settings.max_age)
    best = tuple(offer.url for offer in offers[:REFRESHED_MATCHES])
    await node.scheduler.accept(caller.actor, [events.SearchEvent(type="search", query=q, urls=best)])
    return SearchResults(offers=offers)


@router.post("/products/merge")
async def merge(node: NodeDep, caller: Shopper, body: SeveralOffers) -> ProductComparison:
    """Say that these offers are the same product, or accept a suggestion. An admin decides for everyone."""
    await node.scheduler.accept(caller.actor, [events.BrowseEvent(type="browse", url=url) for url in body.urls])
    await join_offers(node.database, node.bus, caller.actor, body.urls)
    return await compare(node, caller, body.urls[0])


@router.post("/products/split", status_code=204)
async def split(node: NodeDep, caller: Shopper, body: OneOffer) -> None:
    """Take an offer out of its product, and keep it out."""
    await split_offer(node.database, node.bus, caller.actor, body.url)


@router.post("/products/reject", status_code=204)
async def reject(node: NodeDep, caller: Shopper, body: TwoOffers) -> None:
    """Reject a suggestion: these two offers are different products."""
    await keep_apart(node.database, node.bus, caller.actor, *body.urls)


@router.get("/products/suggestions")
async def suggestions(
    node: NodeDep, caller: Shopper, url: CanonicalUrl | None = None, limit: Limit = 50
) -> Suggestions:
    """Pairs that may be the same product, the likeliest first; with `url`, only those of that offer's product."""
    fresh_after = clock.now() - node.settings.max_age
    found = await node.database.read(
        list_suggestions, caller.viewer, url, limit, fresh_after, for_admin=caller.is_admin
    )
    return Suggestions(suggestions=found)


@router.post("/products/lookup", status_code=202)
async def look_up(node: NodeDep, caller: Shopper, body: OneOffer) -> LookupsStarted:
    """Look this offer's product up at the shops where that is switched on, unless that was done in the last day."""
    await node.database.read(require_offer, body.url)
    await node.scheduler.list_offer(caller.person, body.url)
    return LookupsStarted(asked=await ShopLookups(node.settings, node.database, node.bus).for_url(body.url))


@router.get("/lookups")
async def list_lookups(node: NodeDep, _caller: Admin) -> ShopSearches:
    """The shops whose search URL is known, or whose look-ups have been switched."""
    return ShopSearches(shops=await node.database.read(load_searches))


@router.put("/lookups/{shop}")
async def switch_lookups(node: NodeDep, _caller: Admin, shop: str, body: SearchSwitch) -> ShopSearch:
    """Switch look-ups at a shop on or off."""
    home_url = canonical_url(f"{body.scheme}://{shop_name(shop)}/")
    return await ShopLookups(node.settings, node.database, node.bus).switch(home_url, body.enabled, body.template)


@router.get("/rates")
async def get_rates(node: NodeDep, _caller: Shopper) -> ExchangeRates:
    """The exchange rates. Without any, currencies are listed apart."""
    return await node.database.read(load_rates)


@router.put("/rates")
async def put_rates(node: NodeDep, _caller: Admin, body: ExchangeRates) -> ExchangeRates:
    """Replace the whole table of exchange rates."""
    await node.database.write(store_rates, body)
    await node.database.write(refresh_all, node.bus)
    return body

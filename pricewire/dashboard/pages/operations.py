"""The operations page: how the system is doing, with an operator's commonest actions."""

from typing import Annotated, Any, Literal

from fastapi import Form, Request, Response
from sqlalchemy import Connection

from pricewire.bus.dead_letters import ask_retry, list_dead_letters
from pricewire.core import clock
from pricewire.core.control import Directive
from pricewire.core.offers import OfferReading
from pricewire.core.people import Viewer
from pricewire.core.urls import shop_name
from pricewire.crawler import api as crawler
from pricewire.crawler.api import CrawlPlan
from pricewire.dashboard.formats import counted
from pricewire.dashboard.pages.watch_list import pasted_url
from pricewire.dashboard.rendering import done, page
from pricewire.dashboard.routing import Id, Switch, Text, page_router
from pricewire.dashboard.sessions import Me
from pricewire.scheduler import api as scheduler
from pricewire.scheduler.api import (
    ShopEdit,
    ShopInfo,
    direct_fetcher,
    edit_shop,
    list_fetchers,
    list_recipes,
    list_shops,
    refresh_offers,
)
from pricewire.server.access import ADMIN, NodeDep
from pricewire.server.node import Node
from pricewire.server.routes import crawls
from pricewire.server.routes.operations import get_status, retry_failures
from pricewire.storage.lists import load_readings_for
from pricewire.storage.offers import find_offers, load_readings

router = page_router(admin=True)
_PAGE = "/operations"
_SHORT_LIST = 8
_LONG_LIST = 50
_TOP_PAGES = 25
OptionalId = Annotated[int | None, Form(ge=0, lt=2**63)]


@router.get("/operations")
async def operations(request: Request, node: NodeDep) -> Response:
    totals, consumers = await get_status(node, ADMIN), await node.bus.lags()
    return page(request, "operations.html", totals=totals, consumers=consumers, **await node.database.read(_read, node))


@router.post("/operations/retry")
async def retry(request: Request, node: NodeDep, offer_id: OptionalId = None) -> Response:
    if offer_id is None:
        queued = await retry_failures(node)
    else:
        queued = await node.database.write(refresh_offers, node.scheduler.store, [offer_id])
    told = [f"Queued {counted(queued.queued, 'check')}."] if queued.queued or not queued.paused else []
    told += [f"{counted(queued.paused, 'offer')} will not be checked while paused, or at a paused shop."] * bool(
        queued.paused
    )
    return done(request, _PAGE, " ".join(told))


@router.post("/operations/dead-letters")
async def retry_dead_letter(request: Request, node: NodeDep, letter_id: OptionalId = None) -> Response:
    await node.database.write(ask_retry, node.bus, letter_id)
    return done(request, _PAGE, "Handed to its consumer again.")


@router.post("/operations/shops")
async def pause_shop(request: Request, node: NodeDep, shop: Text, paused: Switch) -> Response:
    await node.database.write(edit_shop, node.bus, shop_name(shop), ShopEdit(paused=paused))
    return done(request, _PAGE, "The shop is paused." if paused else "The shop is asked again.")


@router.post("/operations/fetchers")
async def direct(request: Request, node: NodeDep, name: Text, directive: Annotated[Directive, Form()]) -> Response:
    await node.database.write(direct_fetcher, name, directive)
    return done(request, _PAGE, "The fetcher hears of it with its next heartbeat.")


@router.post("/crawls")
async def start_crawl(
    request: Request, node: NodeDep, seed: Text = "", max_pages: Annotated[int, Form()] = 200
) -> Response:
    crawl = await crawls.start_crawl(node, CrawlPlan(seeds=(pasted_url(seed),), max_pages=max_pages))
    return done(request, f"/crawls/{crawl.id}")


@router.get("/crawls/{crawl_id}")
async def crawl(request: Request, node: NodeDep, me: Me, crawl_id: Id, after: crawls.UrlPart = "") -> Response:
    report = await node.database.read(crawler.describe_crawl, crawl_id)
    top = await node.database.read(crawler.top_pages, crawl_id, _TOP_PAGES)
    found = await node.database.read(crawler.list_pages, crawl_id, "products", "", after, _LONG_LIST)
    products = await node.database.read(_readings_at, me.viewer, [one.url for one in found])
    last = found[-1].url if len(found) == _LONG_LIST else None
    return page(request, "crawl.html", crawl=report, top=top, products=products, last=last)


@router.post("/crawls/{crawl_id}/{action}")
async def control_crawl(
    request: Request, node: NodeDep, crawl_id: Id, action: Literal["pause", "resume", "stop"]
) -> Response:
    await crawls.control_crawl(node, crawl_id, action)
    return done(request, f"/crawls/{crawl_id}")


def _readings_at(connection: Connection, viewer: Viewer, urls: list[str]) -> list[OfferReading]:
    offer_ids = find_offers(connection, urls)
    found = load_readings_for(connection, viewer, set(offer_ids.values()), 0)
    return [found[one] for one in dict.fromkeys(offer_ids.get(url, 0) for url in urls) if one in found]


def _read(connection: Connection, node: Node) -> dict[str, Any]:
    store = node.scheduler.store
    lists = {
        "queue": scheduler.next_in_queue(connection, store, _SHORT_LIST),
        "hottest": scheduler.hottest_offers(connection, store, _SHORT_LIST),
        "failures": scheduler.failing_offers(connection, store, _LONG_LIST),
    }
    # By name, so that rows do not change places under the pointer as their queues do.
    shops = sorted(list_shops(connection, node.settings, _LONG_LIST), key=lambda shop: shop.name)
    return lists | {
        "offers": load_readings(connection, {one.offer_id for listed in lists.values() for one in listed}, 0),
        "shops": [(shop, _tiers(connection, shop)) for shop in shops],
        "fetchers": list_fetchers(connection, clock.now() - node.settings.lease_seconds),
        "dead_letters": list_dead_letters(connection, _SHORT_LIST),
        "crawls": crawler.list_crawls(connection, _SHORT_LIST),
    }


def _tiers(connection: Connection, shop: ShopInfo) -> list[str]:
    """The tiers by which a shop's pages are read: those of its recipes, or without any, the commonest so far."""
    learned = sorted({recipe.rung.value for recipe in list_recipes(connection, shop.name, _LONG_LIST)})
    return learned or sorted(shop.fetches_by_via, key=shop.fetches_by_via.__getitem__)[-1:]

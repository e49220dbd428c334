"""What the demo's dashboard opens onto: an invented past that leads up to the shops' prices of today."""

from collections.abc import Sequence
from decimal import Decimal
from random import Random
from typing import Any

from pricewire.core import clock
from pricewire.core.alerts import NewAlert
from pricewire.core.catalogue import CatalogueItem
from pricewire.core.control import StoreReading
from pricewire.core.messages.events import BrowseEvent
from pricewire.core.people import ADMIN_ACTOR, ADMIN_ID
from pricewire.core.reading import Availability, Reading, Status
from pricewire.crawler import api as crawler
from pricewire.crawler.api import CrawlPlan
from pricewire.demo.shops import Shop
from pricewire.demo.shops.catalog import Product
from pricewire.ingest.api import import_history
from pricewire.observers.api import create_alert
from pricewire.scheduler.api import OfferEdit, edit_offers
from pricewire.server.access import ADMIN
from pricewire.server.catalogue import import_items
from pricewire.server.node import Node
from pricewire.storage.offers import load_history

_DAYS = 100
_TAGS = {
    "headphones": ("audio", "wish list"),
    "speaker": ("audio",),
    "kettle": ("home",),
    "lamp": ("home", "desk"),
    "keyboard": ("desk",),
    "backpack": ("travel",),
    "camera": ("travel", "wish list"),
    "watch": ("gifts",),
}
# The first shop has no such page, so that there is a failure to look at.
_WITHDRAWN = Product("teapot", "Brindlewick Cast Iron Teapot 1.2 L", Decimal("42.00"), Decimal("42.00"))


async def seed(node: Node, shops: Sequence[Shop]) -> None:
    """Give every product a past, tags and a last price. Real checks, which are asked for here, carry on from it."""
    first, chance = shops[0], Random(7)
    first.set_stock("speaker", False)
    listed = [(first, _WITHDRAWN), *((shop, product) for shop in shops for product in shop.products.values())]
    listed[1:] = sorted(listed[1:], key=lambda pair: pair[1].slug, reverse=True)
    edits = [OfferEdit(url=shop.url(one.slug), tracked=True, tags=_TAGS.get(one.page_slug, ())) for shop, one in listed]
    for (shop, product), edit in zip(listed, edits, strict=True):
        past = invent_past(product, shop.currency, clock.now(), chance)
        offer_id = await node.scheduler.list_offer(ADMIN_ID, edit.url)
        if await node.database.read(load_history, offer_id):  # the story has read it already
            past[-1] |= {"price": product.usual_price}
        else:
            await node.scheduler.control.call(
                StoreReading(url=edit.url, reading=_last_reading(shop, product, past[-1]["price"]))
            )
        await node.database.write(import_history, offer_id, past)
    await node.database.write(edit_offers, node.bus, node.scheduler.store, ADMIN_ID, edits)
    await node.scheduler.accept(
        ADMIN_ACTOR, [BrowseEvent(type="browse", url=edit.url, max_age=0) for edit in reversed(edits)]
    )
    for alert in (
        NewAlert(url=first.url("kettle"), below=Decimal(65), any_shop=True),
        NewAlert(url=first.url("speaker"), back_in_stock=True),
    ):
        await node.database.write(create_alert, node.bus, ADMIN_ID, alert)
    await import_items(node, ADMIN, [_own_item(product, first.currency, chance) for product in first.products.values()])
    await node.database.write(
        crawler.start_crawl, node.bus, CrawlPlan(seeds=(f"{first.origin}/",), max_pages=50), clock.now()
    )


def _own_item(product: Product, currency: str, chance: Random) -> CatalogueItem:
    """The product as the viewer's own shop would list it: some dearer than the rivals, some cheaper."""
    price = int(product.usual_price * chance.randint(92, 108) / 100) + Decimal("0.95")
    return CatalogueItem(
        own_sku=f"MY-{product.slug.upper()}",
        name=product.title,
        brand=product.brand,
        gtin=product.gtin,
        own_price=price,
        currency=currency,
        cost=round(price * Decimal("0.68"), 2),
        map=int(price * Decimal("0.94")),
        tags=_TAGS.get(product.page_slug, ())[:1],
    )


def invent_past(product: Product, currency: str, now: float, chance: Random) -> list[dict[str, Any]]:
    """Prices near the usual one that each hold for some days, often with a spell of being sold out."""
    points: list[dict[str, Any]] = []
    at, sold_out_at = now - _DAYS * clock.DAY, chance.randint(3, 8) if chance.random() < 0.6 else None
    while at < now - 2 * clock.DAY:
        price = int(product.usual_price * chance.randint(92, 114) / 100) + product.usual_price % 1
        state = {"price": price, "availability": Availability.IN_STOCK.value}
        if len(points) == sold_out_at:
            state = {"price": points[-1]["price"], "availability": Availability.OUT_OF_STOCK.value}
        points.append({"at": at, "currency": currency, **state})
        at += chance.uniform(3, 11) * clock.DAY
    return points


def _last_reading(shop: Shop, product: Product, price: Decimal) -> Reading:
    return Reading(
        status=Status.OK,
        price=price,
        currency=shop.currency,
        availability=Availability.IN_STOCK if product.in_stock else Availability.OUT_OF_STOCK,
        title=product.title,
        brand=product.brand,
        gtin=product.gtin,
        image=shop.origin + product.image,
        evidence="demo data",
    )

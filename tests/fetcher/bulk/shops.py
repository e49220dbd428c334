"""Shops that list many prices in one reply, each in its own way. What the source says can be made to differ."""

import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass
from xml.sax.saxutils import escape

from aiohttp import web

from tests.fetcher.shops import html, serving


@dataclass(frozen=True)
class Item:
    number: int
    cents: int
    in_stock: bool = True

    @property
    def price(self):
        return f"{self.cents / 100:.2f}"

    @property
    def sku(self):
        return f"J-{1000 + self.number}"


class CatalogueShop:
    """As it stands, it has product pages and no source."""

    head = crumbs = ""
    robots = "User-agent: *\nAllow: /\n"

    def __init__(self, size):
        self.items = {number: Item(number, 1000 + number * 37 % 9000, number % 7 > 0) for number in range(1, size + 1)}
        self.requests = []
        self.listed = lambda: list(self.items.values())
        """What the source goes by."""
        self.currency = "USD"
        self.tamper = lambda response: response

    @asynccontextmanager
    async def open(self):
        async with serving(self.handle) as self.origin:
            self.name = self.origin.removeprefix("http://")
            yield self

    def url(self, number):
        return f"{self.origin}/products/item-{number}"

    def urls(self):
        return list(map(self.url, self.items))

    def change(self, number, by=-100, in_stock=True):
        self.items[number] = Item(number, self.items[number].cents + by, in_stock)

    async def handle(self, request):
        self.requests.append(request.path_qs)
        if request.path == "/robots.txt":
            return web.Response(text=self.robots)
        if found := re.fullmatch(r"/products/item-(\d+)", request.path):
            item = self.items.get(int(found[1]))
            return html(self.page(item)) if item else web.Response(status=404)
        answer = await self.source(request)
        return web.Response(status=404) if answer is None else self.tamper(answer)

    async def source(self, request):
        return html(f"<html><head>{self.head}</head><body><h1>Welcome</h1>") if request.path == "/" else None

    def page(self, item):
        return (
            f'<!doctype html><html lang="en-US"><head><title>Item {item.number}</title>{self.head}</head><body>'
            f"{self.crumbs}<main><h1>Kettle number {item.number}</h1>{self.buy_box(item)}<p>SKU: {item.sku}</p></main>"
        )

    def buy_box(self, item):
        stock = "<p>In stock</p><button>Add to cart</button>" if item.in_stock else "<p>Sold out</p>"
        return f'<p class="price">USD {item.price}</p>{stock}'

    def part(self, request, size):
        number = int(request.query.get("page", 1))
        return self.listed()[(number - 1) * size : number * size]


class ShopifyLike(CatalogueShop):
    head = '<meta name="shopify-digital-wallet" content="/1/digital_wallets/dialog">'

    async def source(self, request):
        if request.path != "/products.json":
            return await super().source(request)
        products = [
            {
                "id": item.number,
                "handle": f"item-{item.number}",
                "variants": [{"id": 9000 + item.number, "price": item.price, "available": item.in_stock}],
            }
            for item in self.part(request, min(250, int(request.query.get("limit", 30))))
        ]
        return web.json_response({"products": products})


class WooLike(CatalogueShop):
    head = '<meta name="generator" content="WooCommerce 10.9">'

    async def source(self, request):
        if request.path != "/wp-json/wc/store/v1/products":
            return await super().source(request)
        size = min(100, int(request.query.get("per_page", 10)))
        products = [
            {
                "permalink": self.url(item.number),
                "prices": {"price": str(item.cents), "currency_code": self.currency, "currency_minor_unit": 2},
                "is_in_stock": item.in_stock,
            }
            for item in self.part(request, size)
        ]
        return web.json_response(products, headers={"X-WP-TotalPages": str(-(-len(self.listed()) // size))})


class WithListings(CatalogueShop):
    crumbs = '<nav class="breadcrumb"><a href="/">Home</a> <a href="/kitchen">Kitchen</a></nav>'
    shows_stock = True

    async def source(self, request):
        if request.path != "/kitchen":
            return await super().source(request)
        number = int(request.query.get("page", 1))
        cards = "".join(
            f'<li><a href="/brands/acme">Acme</a><h3><a href="/products/item-{item.number}">Kettle</a></h3>'
            f"<del>$199.00</del> <span><b>$</b>{item.price}</span>"
            f"{'<p>In stock</p>' * item.in_stock or '<p>Sold out</p>' if self.shows_stock else ''}</li>"
            for item in self.part(request, 48)
        )
        more = f'<a rel="next" href="/kitchen?page={number + 1}">Next</a>' * (number * 48 < len(self.listed()))
        return html(f"<html><body><h1>Kitchen</h1><p>Free delivery over $50</p><ul>{cards}</ul>{more}")


class WithFeed(CatalogueShop):
    async def source(self, request):
        items = "".join(
            f"<item><g:id>{item.sku}</g:id><link>{escape(self.url(item.number))}?utm_source=google</link>"
            f"<g:price>199.00 USD</g:price><g:sale_price>{item.price} {self.currency}</g:sale_price>"
            f"<g:availability>{'in stock' if item.in_stock else 'out_of_stock'}</g:availability></item>"
            for item in self.listed()
        )
        feed = f'<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel>{items}</channel></rss>'
        return web.Response(text=feed, content_type="application/xml") if request.path == "/feed.xml" else None


class WithUcp(CatalogueShop):
    async def source(self, request):
        if request.path == "/.well-known/ucp":
            services = {"dev.ucp.shopping": [{"transport": "rest", "endpoint": f"{self.origin}/ucp"}]}
            capabilities = {"dev.ucp.shopping.catalog.lookup": [{"version": "2026-04-08"}]}
            return web.json_response({"ucp": {"services": services, "capabilities": capabilities}})
        if len(ids := (await request.json())["ids"]) > 20:
            return web.json_response({"code": "request_too_large"}, status=400)
        variants = [
            {
                "id": f"variant-{item.number}",
                "inputs": [{"id": item.sku, "match": "exact"}],
                "price": {"amount": item.cents, "currency": self.currency},
                "availability": {"available": item.in_stock},
            }
            for item in self.listed()
            if item.sku in ids
        ]
        return web.json_response({"products": [{"id": "p", "variants": [variant]} for variant in variants]})


class TakingIds(CatalogueShop):
    """Its pages ask for their price, from an endpoint that answers the first `most` ids of a list."""

    most = 50

    def buy_box(self, item):
        return f"""<p class="price"></p><p id="stock"></p><script>
            fetch("/api/prices?skuIds={item.sku}").then(reply => reply.json()).then(([offer]) => {{
              document.querySelector(".price").textContent = "USD " + offer.p;
              document.querySelector("#stock").textContent = offer.inStock ? "In stock" : "Sold out";
            }})</script>"""

    async def source(self, request):
        if request.path != "/api/prices":
            return None
        by_sku = {item.sku: item for item in self.listed()}
        items = filter(None, map(by_sku.get, request.query["skuIds"].split(",")[: self.most]))
        offers = [{"id": item.sku, "p": item.price, "inStock": item.in_stock} for item in items]
        return web.Response(text=json.dumps(offers), content_type="application/json")

"""What the shops have in common: a catalogue that can be changed while it is served, and the plain pages."""

import re
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import ClassVar, NamedTuple
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pricewire.demo.shops.catalog import CURRENCY, Product

_LOGGED_REQUESTS = 10_000
_PRODUCTS_PER_PAGE = 24
_CENT = Decimal("0.01")
_FOLDER = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)


class LoggedRequest(NamedTuple):
    at: float
    """From `time.monotonic`."""
    method: str
    path: str
    """With the query."""


class PriceMove(NamedTuple):
    shop: "Shop"
    slug: str
    previous_price: Decimal
    price: Decimal


class Shop(ABC):
    name: ClassVar[str]
    tagline: ClassVar[str]
    kind: ClassVar[str]
    product_path: ClassVar[str]
    currency: ClassVar[str] = CURRENCY
    origin: str

    def __init__(self, products: Iterable[Product]) -> None:
        self.products = {product.slug: product for product in products}
        self.requests: deque[LoggedRequest] = deque(maxlen=_LOGGED_REQUESTS)

    @property
    def slugs(self) -> list[str]:
        return list(self.products)

    def path(self, slug: str) -> str:
        return self.product_path.format(slug=quote(slug, safe=""))

    def url(self, slug: str) -> str:
        return self.origin + self.path(slug)

    def price(self, slug: str) -> Decimal:
        return self.products[slug].price

    def set_price(self, slug: str, price: Decimal) -> None:
        self.products[slug].price = _whole_cents(price)

    def set_stock(self, slug: str, in_stock: bool) -> None:
        self.products[slug].in_stock = in_stock

    def add_product(
        self,
        slug: str,
        title: str,
        price: Decimal,
        *,
        brand: str | None = None,
        gtin: str | None = None,
        in_stock: bool = True,
    ) -> str:
        """Put a product on sale, and return its URL."""
        if slug in self.products:
            raise ValueError(f"{self.name} already sells {slug!r}")
        price = _whole_cents(price)
        self.products[slug] = Product(slug, title, price, price, brand, gtin, in_stock=in_stock)
        return self.url(slug)

    def drift(self, rng: Random) -> list[PriceMove]:
        """Move a third of the prices, each to between 85% and 110% of its usual price."""
        moves = []
        for product in rng.sample(list(self.products.values()), len(self.products) // 3):
            price = int(product.usual_price * rng.randint(85, 110) / 100) + Decimal("0.99")
            if price != product.price:
                moves.append(PriceMove(self, product.slug, product.price, price))
                product.price = price
        return moves

    def find(self, query: str) -> list[Product]:
        """The products whose title or GTIN has every word of the query."""
        words = re.findall(r"\w+", query.casefold())
        return [
            product
            for product in self.products.values()
            if all(word in f"{product.title} {(product.gtin or '').zfill(14)}".casefold() for word in words)
        ]

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        application = web.Application(middlewares=[self._log])
        application.add_routes(
            [
                web.get("/", self.listing_page),
                web.get("/search", self.listing_page),
                web.get("/cart", self.cart_page),
                web.get(self.product_path, self.product_page),
                web.get("/robots.txt", self._robots),
                web.get("/{name:sitemap|opensearch}.xml", self._xml),
                web.static("/assets", _FOLDER / "assets"),
                *self.api_routes(),
            ]
        )
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()

    def api_routes(self) -> list[web.RouteDef]:
        return []

    @abstractmethod
    async def product_page(self, request: web.Request) -> web.Response: ...

    async def listing_page(self, request: web.Request) -> web.Response:
        query = request.query.get("q", "")
        return self.render("listing.html", query=query, products=self.first_page(query))

    async def cart_page(self, request: web.Request) -> web.Response:
        return self.render("cart.html", product=self.products.get(request.query.get("add", "")))

    def first_page(self, query: str) -> list[Product]:
        return self.find(query)[:_PRODUCTS_PER_PAGE]

    def requested_product(self, request: web.Request) -> Product:
        product = self.products.get(request.match_info["slug"])
        if product is None:
            raise web.HTTPNotFound(text=self.render("missing.html").text, content_type="text/html")
        return product

    def render(self, template: str, content_type: str = "text/html", **values: object) -> web.Response:
        text = _TEMPLATES.get_template(template).render(shop=self, **values)
        return web.Response(text=text, content_type=content_type, headers={"Cache-Control": "no-cache"})

    @web.middleware
    async def _log(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests.append(LoggedRequest(time.monotonic(), request.method, request.path_qs))
        return await handler(request)

    async def _robots(self, request: web.Request) -> web.Response:
        return web.Response(text=f"User-agent: *\nDisallow: /cart\n\nSitemap: {self.origin}/sitemap.xml\n")

    async def _xml(self, request: web.Request) -> web.Response:
        return self.render(f"{request.match_info['name']}.xml.txt", "application/xml")


def _whole_cents(price: Decimal) -> Decimal:
    if not price.is_finite() or price < 0 or price != price.quantize(_CENT):
        raise ValueError(f"A shop's price must be a whole number of cents, not {price}")
    return price.quantize(_CENT)

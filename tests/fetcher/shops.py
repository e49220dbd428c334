"""A small shop on a loopback port. Subclasses differ in how the price gets onto the page."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal

from aiohttp import web

NAMES = ("kettle", "desk-lamp", "toaster", "tent", "wool-blanket", "scale", "stool", "vase", "radio", "drill", "fan")
OFFER = "json('/api/offers/' + location.pathname.slice(3))"
SHOW = """
const box = document.querySelector('.product');
const money = cents => '$' + (cents / 100).toFixed(2);
const json = (url, options) => fetch(url, options).then(reply => reply.json());
const post = (url, body) => json(url, {method: 'POST', headers: {'Content-Type': 'application/json'},
                                       body: JSON.stringify(body)});
function show(cents, available = true, listed = 0) {
  box.querySelector('.price').innerHTML =
    `<span>${money(cents)}</span>` + (listed > cents ? ` <s>${money(listed)}</s>` : '');
  box.querySelector('.stock').textContent = available ? 'In stock' : 'Sold out';
  box.querySelector('button').disabled = !available;
}
"""


@dataclass
class Product:
    id: int
    slug: str
    cents: int
    listed: int = 0
    in_stock: bool = True

    @property
    def title(self):
        return "Norrby " + self.slug.replace("-", " ").title()

    @property
    def price(self):
        return Decimal(self.cents).scaleb(-2)

    @property
    def stock(self):
        return "In stock" if self.in_stock else "Sold out"


@asynccontextmanager
async def serving(handler, host="127.0.0.1"):
    """The origin of a server that answers everything with `handler`."""
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, 0).start()
        yield f"http://{host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def html(text, **options):
    return web.Response(text=text, content_type="text/html", **options)


class Shop:
    """As it stands, a static shop."""

    robots = ""
    script = ""
    currency = "USD"

    def __init__(self):
        self.products = [Product(4100 + 7 * n, slug, 2499 + 1130 * n) for n, slug in enumerate(NAMES)]
        self.requests = []
        self.overrides = {}

    def url(self, product):
        return f"{self.origin}/p/{product.slug}"

    def find(self, key):
        for product in self.products:
            if str(key) in (str(product.id), product.slug):
                return product
        raise web.HTTPNotFound

    def truth(self, product):
        return product.price, self.currency, "in_stock" if product.in_stock else "out_of_stock"

    def hits(self, start):
        return sum(request.path.startswith(start) for request in self.requests)

    def head(self, product):
        return ""

    def offer(self, product):
        return f"${product.price}", product.stock

    def attributes(self, product):
        return ""

    def extra(self, product):
        return ""

    def page(self, product, request):
        price, stock = self.offer(product)
        return html(f"""<!doctype html><html lang="en-US"><head><title>{product.title} | Shop</title>
{self.head(product)}</head><body><header><a href="/">Shop</a></header>
<main><div class="product" {self.attributes(product)}><h1>{product.title}</h1>
<p class="price">{price}</p><p class="stock">{stock}</p>
<button {"disabled" if stock == "Sold out" else ""}>Add to cart</button>{self.extra(product)}</div></main>
{'<script src="/app.js"></script>' if self.script else ""}</body></html>""")

    async def api(self, request):
        raise web.HTTPNotFound

    async def handle(self, request):
        self.requests.append(request)
        if request.path in self.overrides:
            return await self.overrides[request.path](request)
        if request.path == "/robots.txt":
            return web.Response(text=self.robots)
        if request.path == "/app.js":
            return web.Response(text=SHOW + self.script, content_type="text/javascript")
        if request.path.startswith("/p/"):
            return self.page(self.find(request.path[3:]), request)
        answer = await self.api(request)
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

    @asynccontextmanager
    async def open(self):
        async with serving(self.handle) as self.origin:
            yield self


class Ajax(Shop):
    """GET by the slug in the URL, in cents."""

    script = "json('/api/offers/' + location.pathname.slice(3)).then(o => show(o.cents, o.inStock));"

    def offer(self, product):
        return "", ""

    def asked(self, request):
        return self.find(request.path.rpartition("/")[2])

    def reply(self, product):
        return {"cents": product.cents, "inStock": product.in_stock}

    async def api(self, request):
        return self.reply(self.asked(request))


def json_ld(product, price):
    offer = {"@type": "Offer", "price": str(price), "priceCurrency": "USD"}
    data = {"@context": "https://schema.org", "@type": "Product", "name": product.title, "offers": offer}
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'

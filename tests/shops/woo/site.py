"""Serves a store with the pages, variation requests and Store API that WooCommerce has."""

import hashlib
import random
from pathlib import Path

import jinja2
from aiohttp import web
from babel.numbers import format_decimal

HERE = Path(__file__).parent
PAGE_SIZE = 8
ROBOTS = "User-agent: *\nDisallow: /wp-admin/\nDisallow: /*?add-to-cart=\n"
STYLES = ["blocks", "navigation", "gallery", "breadcrumbs", "notices", "layout", "small-screen", "lightbox", "theme"]
SCRIPTS = ["dom", "compat", "overlay", "cookies", "zoom", "slider", "tabs", "mini-cart", "attribution", "variations"]


class Site:
    def __init__(self, store, origin):
        self.store, self.settings, self.origin, self.random = store, store.settings, origin, random.Random(1)
        loader = jinja2.FileSystemLoader(HERE / "templates")
        self.templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        self.templates.globals |= {"shop": self.settings, "origin": origin, "styles": STYLES, "scripts": SCRIPTS}
        self.templates.filters |= {"number": self._number, "net": self._net}
        self.parts = self.templates.globals["parts"] = self.templates.get_template("parts.html").module

    def app(self):
        app = web.Application()
        app.add_routes(
            [
                web.get("/", self.listing),
                web.get(r"/shop/page/{page:\d+}/", self.listing),
                web.post("/", self.get_variation),
                web.get("/product/{slug}/", self.product),
                web.get("/wp-content/{name:.+}", self.asset),
                web.get("/wp-json/wc/store/v1/products", self.store_api),
                web.get("/robots.txt", self.robots),
            ]
        )
        return app

    def image(self, post):
        return f"{self.origin}/wp-content/uploads/{post.slug}.svg"

    async def listing(self, request):
        page, posts = int(request.match_info.get("page", 1)), list(self.store.products.values())
        shown = posts[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return self._page("listing.html", posts=shown, next_page=page * PAGE_SIZE < len(posts) and page + 1)

    async def product(self, request):
        if not (post := self.store.products.get(request.match_info["slug"])):
            raise web.HTTPNotFound
        return self._page(
            "product.html",
            post=post,
            image=self.image(post),
            chosen=post.attributes | dict(request.query),
            variations=post.type == "variable" and post.inline and list(map(self._variation, post.children)),
            structured=post.prices and self._structured(post),
            related=self.random.sample([other for other in self.store.products.values() if other is not post], 4),
        )

    async def get_variation(self, request):
        if request.query.get("wc-ajax") != "get_variation":
            raise web.HTTPNotFound
        form = dict(await request.post())
        parents = [post for post in self.store.products.values() if str(post.id) == form.get("product_id")]
        found = parents and parents[0].variation(form)
        return web.json_response(self._variation(found) if found else False)

    async def store_api(self, request):
        query = request.query
        posts = [post for post in self.store.posts() if bool(post.parent) == (query.get("type") == "variation")]
        for name, key in {"include": "id", "slug": "slug", "sku": "sku"}.items():
            if wanted := ",".join([*query.getall(name, ()), *query.getall(f"{name}[]", ())]):
                posts = [post for post in posts if str(getattr(post, key)) in wanted.split(",")]
        size, page = int(query.get("per_page", 10)), int(query.get("page", 1))
        headers = {"X-WP-Total": str(len(posts)), "X-WP-TotalPages": str(-(-len(posts) // size))}
        return web.json_response(list(map(self._api_entry, posts[(page - 1) * size : page * size])), headers=headers)

    async def asset(self, request):
        name = Path(request.match_info["name"])
        if name.name in ("variations.js", "theme.css"):
            text = (HERE / name.name).read_text()
        else:
            text = '<svg xmlns="http://www.w3.org/2000/svg"/>' if name.suffix == ".svg" else f"/* {name} */"
        # As a web server sends files by default: with validators, and no Cache-Control.
        headers = {
            "ETag": f'"{hashlib.sha1(text.encode()).hexdigest()}"',
            "Last-Modified": "Mon, 02 Mar 2026 09:00:00 GMT",
        }
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        kind = {".js": "text/javascript", ".css": "text/css"}.get(name.suffix, "image/svg+xml")
        return web.Response(text=text, content_type=kind, headers=headers)

    async def robots(self, request):
        return web.Response(text=ROBOTS)

    def _page(self, template, **values):
        text = self.templates.get_template(template).render(nonce=self.random.randbytes(6).hex(), **values)
        link = f'<{self.origin}/wp-json/>; rel="https://api.w.org/"'
        return web.Response(text=text, content_type="text/html", headers={"Link": link})

    def _number(self, amount):
        return format_decimal(amount, "#,##0.00", locale=self.settings.locale)

    def _net(self, amount):
        return round(amount / (1 + self.settings.tax_rate), 2)

    def _variation(self, post):
        # Where all variations cost the same, the product's price is the only one that is shown.
        own_price = len(post.parent.prices) > 1 or post.list_price
        return {
            "attributes": post.attributes,
            "availability_html": str(self.parts.stock(post)),
            "backorders_allowed": post.backorders,
            "display_price": float(post.price),
            "display_regular_price": float(post.list_price or post.price),
            "is_in_stock": post.buyable,
            "is_purchasable": True,
            "max_qty": post.stock or "",
            "min_qty": 1,
            "price_html": f'<span class="price">{self.parts.price(post)}</span>' if own_price else "",
            "sku": post.sku,
            "variation_id": post.id,
            "variation_is_active": True,
            "variation_is_visible": True,
        }

    def _structured(self, post):
        low, high = str(self._net(post.prices[0])), str(self._net(post.prices[-1]))
        if low == high or post.type == "grouped":
            offer = {"@type": "Offer", "price": low}
        else:
            offer = {"@type": "AggregateOffer", "lowPrice": low, "highPrice": high, "offerCount": len(post.children)}
        stock = "BackOrder" if post.backorders else "InStock" if post.buyable else "OutOfStock"
        offer |= {
            "priceCurrency": self.settings.currency,
            "availability": f"https://schema.org/{stock}",
            "url": self.origin + post.path,
            "seller": {"@type": "Organization", "name": self.settings.name, "url": self.origin},
        }
        return {
            "@context": "https://schema.org/",
            "@type": "Product",
            "name": post.name,
            "url": self.origin + post.path,
            "image": self.image(post),
            "sku": post.sku,
            "offers": [offer],
        } | ({"gtin": post.gtin} if post.gtin else {})

    def _api_entry(self, post):
        cents = [str(int(price * 100)) for price in post.prices] or ["0"]
        return {
            "id": post.id,
            "name": post.name,
            "slug": post.slug,
            "parent": post.parent.id if post.parent else 0,
            "type": post.type,
            "permalink": self.origin + post.path,
            "sku": post.sku,
            "on_sale": bool(post.list_price),
            "prices": {
                "price": cents[0],
                "regular_price": str(int(post.list_price * 100)) if post.list_price else cents[0],
                "sale_price": cents[0],
                "price_range": {"min_amount": cents[0], "max_amount": cents[-1]} if len(cents) > 1 else None,
                "currency_code": self.settings.currency,
                "currency_symbol": self.settings.symbol,
                "currency_minor_unit": 2,
            },
            "has_options": post.type == "variable",
            "is_purchasable": bool(post.prices),
            "is_in_stock": post.buyable or not post.prices,
            "is_on_backorder": post.backorders,
        }

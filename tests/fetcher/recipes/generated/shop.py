"""A generated shop as an HTTP server."""

import json
import secrets
import time
import zlib
from collections import Counter
from copy import deepcopy
from email.utils import formatdate
from random import Random
from urllib.parse import quote

from aiohttp import web

from tests.fetcher.recipes.generated.catalog import draw_catalog, truth
from tests.fetcher.recipes.generated.facts import decoys, facts_in
from tests.fetcher.recipes.generated.page import product_page, product_path, recommendations
from tests.fetcher.recipes.generated.script import storefront_script

BRIEF_CACHING = 2
_SCRIPT_CACHING = {
    "no-store": "no-store",
    "no-cache": "no-cache",
    "brief": f"max-age={BRIEF_CACHING}",
    "versioned": "max-age=31536000, immutable",
}
_FROZEN_DATE = "Mon, 03 Mar 2025 09:00:00 GMT"


class Shop:
    def __init__(self, design, random):
        self.design = design
        self.catalog = draw_catalog(random, design)
        self.products = list(self.catalog.products.values())
        self.sessions = {}
        """The catalog as it was when each session began."""
        self.retired_apis = []
        """The catalog as it was when each earlier version of the API was left running."""
        self.clock_offset = 0
        self.requests = Counter()
        self.navigations = 0
        """Pages that a browser has asked for."""
        self.after_next_price = None
        """Called once, as soon as the source of the price has been served."""
        self._noise = Random(random.random())

    def now(self):
        return time.time() + self.clock_offset

    def path(self, product):
        by_url = self.design.has_priced_variants and self.design.variant == "url"
        return product_path(product) + (f"?variant={product.default_id}" if by_url else "")

    def truth(self, product):
        return truth(self.design, self.catalog, product, self.now())

    def noiseless_page(self, product):
        if product.removed:
            return None
        return product_page(self.design, self.catalog, product, self._script_tags(), now=self.now())

    async def handle(self, request):
        self.requests[request.path] += 1
        self.navigations += request.headers.get("Sec-Fetch-Mode") == "navigate"
        match request.path.split("/")[1:]:
            case ["products", slug]:
                response = self._page(request, self.catalog.products[int(slug.rpartition("-")[2])])
            case ["assets", name]:
                caching = _SCRIPT_CACHING[self.design.script_caching]
                response = self._respond(request, self.scripts()[name], "text/javascript", caching)
            case ["api", "session"]:
                response = web.json_response({"token": self._new_session()})
            case ["api", "related"]:
                product = self.catalog.products[int(request.query["id"])]
                items = recommendations(self.design, self.catalog, product, self._noise)
                response = web.json_response({"items": items})
            case ["api", version, path]:
                body = json.loads(await request.text() or "{}")
                query = {"path": path, **request.query, **body.get("variables", body)}
                response = self._reply(request, int(version[1:]), query)
            case ["collect"]:
                response = web.Response(status=204)
            case _:
                response = web.Response(status=404, text="Not found")
        response.headers["Date"] = formatdate(self.now(), usegmt=True)
        return response

    def _page(self, request, product):
        design = self.design
        if product.removed:
            return web.Response(status=404, text="<h1>Page not found</h1>", content_type="text/html")
        token = request.cookies.get("sid")
        if design.session in ("cookie", "page token") and token not in self.sessions:
            token = self._new_session()
        tags = self._script_tags()
        page = product_page(design, self.catalog, product, tags, now=self.now(), random=self._noise, token=token)
        response = self._respond(request, page, "text/html")
        if design.session == "cookie":
            response.set_cookie("sid", token, httponly=True)
        if "cookie" in design.sources:
            response.set_cookie("view", quote(json.dumps(self._facts("cookie", self.catalog, product)), safe=""))
        self._served("text", "meta", "attribute", "input", "json", "variable", "cookie")
        return response

    def scripts(self):
        scripts = {}
        if "script" in self.design.sources:
            facts = {p.number: facts_in("script", self.design, self.catalog, p, now=0) for p in self.products}
            scripts["data.js"] = f"window.shopData = {json.dumps(facts)};"
        return scripts | {"app.js": storefront_script(self.design, self.catalog, len(self.retired_apis))}

    def _script_tags(self):
        def tag(name, code):
            if name == "app.js" and self.design.code == "inline":
                return f"<script>{code}</script>"
            version = f"?v={zlib.crc32(code.encode()):x}" if self.design.script_caching == "versioned" else ""
            return f'<script src="/assets/{name}{version}"></script>'

        return "\n".join(tag(name, code) for name, code in self.scripts().items())

    def _reply(self, request, version, query):
        design, catalog = self.design, self._catalog_for(request, version)
        if catalog is None:
            return web.json_response({"error": "the session has expired"}, status=401)
        source = {"offer": "reply", "catalog": "catalog reply"}.get(query["path"], "second reply")
        headers = {}
        if source == "catalog reply":
            data = [{"id": number, **self._facts(source, catalog, p)} for number, p in catalog.products.items()]
        else:
            product, variant_id = catalog.products[int(query["id"])], query.get("variant")
            data = {"id": product.number, **self._facts(source, catalog, product, variant_id)}
            if source == "reply":
                data = decoys(design, catalog, product) | data
            if source == "reply" and "header" in design.sources:
                headers["X-Offer"] = json.dumps(self._facts("header", catalog, product, variant_id))
        body = {"data": data}
        if "request id" in design.noises:
            body["trace"] = f"{self._noise.getrandbits(64):016x}"
        if "clock" in design.noises:
            body["generated"] = round(self.now(), 3)
        if "callback" in query:
            response = self._respond(request, f"{query['callback']}({json.dumps(body)});", "text/javascript")
        else:
            response = self._respond(request, json.dumps(body), "application/json")
        response.headers.update(headers)
        self._served(source, *(["header"] if headers else ()))
        return response

    def _catalog_for(self, request, version):
        """The catalog as this request may see it, or None if the request is refused."""
        design = self.design
        if version < len(self.retired_apis):
            return self.retired_apis[version]
        if design.session == "none":
            return self.catalog
        token = request.headers.get("X-Session") or request.query.get("token") or request.cookies.get("sid")
        if token in self.sessions:
            return self.sessions[token] if design.stale_session == "sticky" else self.catalog
        if design.stale_session in ("refusal", "sticky"):
            return None
        fallback = deepcopy(self.catalog)
        if design.stale_session == "default currency":
            fallback.currency = "USD"
        for product in fallback.products.values():
            for variant in product.variants:
                variant.cents += variant.cents // 500 * 100
        return fallback

    def _new_session(self):
        token = secrets.token_hex(16)
        self.sessions[token] = deepcopy(self.catalog) if self.design.stale_session == "sticky" else None
        return token

    def _facts(self, source, catalog, product, variant_id=None):
        now, random = self.now(), self._noise
        return facts_in(source, self.design, catalog, product, now=now, random=random, variant_id=variant_id)

    def _served(self, *sources):
        if self.after_next_price and self.design.price in sources:
            callback, self.after_next_price = self.after_next_price, None
            callback()

    def _respond(self, request, text, content_type, caching="no-cache"):
        headers, unchanged = {"Cache-Control": caching}, False
        if self.design.validator == "frozen date":
            headers["Last-Modified"] = _FROZEN_DATE
            unchanged = request.headers.get("If-Modified-Since") == _FROZEN_DATE
        elif self.design.validator != "none":
            headers["ETag"] = f'"{zlib.crc32((text if self.design.validator == "honest" else request.path).encode())}"'
            unchanged = request.headers.get("If-None-Match") == headers["ETag"]
        if unchanged and request.method == "GET":
            return web.Response(status=304, headers=headers)
        return web.Response(text=text, content_type=content_type, headers=headers)

"""A small real site whose pages a test writes, and which remembers what it was asked for."""

import asyncio
import inspect
import json
from contextlib import asynccontextmanager

from aiohttp import web

from tests.support import eventually


def page(*hrefs, body="", head=""):
    links = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return f"<!doctype html><html><head><title>A page</title>{head}</head><body>{links}{body}</body></html>"


def product(name, price, *hrefs, head="", body=""):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "USD", "availability": "https://schema.org/InStock"}
    data = json.dumps({"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offer})
    shown = f'<h1>{name}</h1><p class="price">${price}</p><button>Add to cart</button>'
    return page(*hrefs, head=f'<script type="application/ld+json">{data}</script>{head}', body=shown + body)


def redirect(location, status=301):
    return lambda request: web.Response(status=status, headers={"Location": location})


def file(body, content_type="text/plain", **options):
    return lambda request: web.Response(body=body, content_type=content_type, **options)


class Site:
    """`pages` maps a path, with its query or for any query, to HTML or to a function of the request."""

    def __init__(self, pages, fallback):
        self.pages, self.fallback = dict(pages), fallback
        self.requests = []
        self.origin = None

    def url(self, path="/"):
        return self.origin + path

    @property
    def fetched(self):
        return [path for path in self.requests if "robots.txt" not in path and "sitemap" not in path]

    async def handle(self, request):
        self.requests.append(request.raw_path if request.method == "GET" else f"{request.method} {request.raw_path}")
        answer = self.pages.get(request.raw_path) or self.pages.get(request.path)
        if answer is None and request.path not in ("/robots.txt", "/sitemap.xml"):
            answer = self.fallback
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str):
            return web.Response(text=answer, content_type="text/html")
        return web.Response(status=404) if answer is None else answer


@asynccontextmanager
async def open_site(pages=(), fallback=None):
    site = Site(pages, fallback)
    runner = web.ServerRunner(web.Server(site.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    site.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield site
    finally:
        await runner.cleanup()


class Crawl:
    """A crawl on a running Pricewire."""

    def __init__(self, api, report):
        self.api, self.report, self.path = api, report, f"/v1/crawls/{report['id']}"

    @classmethod
    async def start(cls, api, *seeds, **plan):
        return cls(api, await api.post("/v1/crawls", {"seeds": seeds, **plan}))

    async def until(self, condition):
        async def met():
            await asyncio.sleep(0.03)
            self.report = await self.api.get(self.path)
            return condition(self.report)

        await eventually(met, 150)
        return self

    async def pages(self, **query):
        """By path."""
        found = (await self.api.get(f"{self.path}/pages", limit=10_000, **query))["pages"]
        return {"/" + page["url"].split("/", 3)[3]: page for page in found}


async def crawl(api, *seeds, **plan):
    return await (await Crawl.start(api, *seeds, **plan)).until(lambda report: report["state"] == "done")


async def price_of(api, url):
    async def stored():
        answer = await api.request("GET", "/v1/history", url=url)
        return answer.status == 200 and answer.body["points"]

    return (await eventually(stored))[-1]["price"]

"""What a shop with many scripts and styles is asked for, when it is rendered again."""

from random import Random
from typing import NamedTuple

from aiohttp import web

from benchmarks.fetching.generated import OpenShop
from benchmarks.fetching.plan import Plan
from benchmarks.harness import BenchmarkError
from tests.fetcher.recipes.generated.catalog import Product
from tests.fetcher.recipes.generated.checking import Listeners, pricewire_api
from tests.fetcher.recipes.generated.design import draw_design
from tests.fetcher.recipes.generated.shop import Shop
from tests.support.server import Client

_DESIGN = {
    **dict.fromkeys(("price", "stock", "currency", "discount"), ("reply",)),
    **dict.fromkeys(("variants", "session", "validator"), ("none",)),
    "discount_form": ("promotions",),
    "transport": ("get",),
    "code": ("inline",),
}


class Requests(NamedTuple):
    pages: int
    data: int
    files: int


class ShopWithFiles(Shop):
    """Its pages load scripts and style sheets by turns, each of which may be kept for a day."""

    def __init__(self, files: int) -> None:
        random = Random(0)
        super().__init__(draw_design(random, _DESIGN), random)
        self.design.noises = ["token"]
        self._tags = "".join(
            f'<link rel="stylesheet" href="/static/{n}.css">' if n % 2 else f'<script src="/static/{n}.js"></script>'
            for n in range(files)
        )

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if not request.path.startswith("/static/"):
            response: web.Response = await super().handle(request)
            if response.content_type == "text/html" and response.text:
                response.text = response.text.replace("</head>", f"{self._tags}</head>")
            return response
        self.requests[request.path] += 1
        number, _, kind = request.path.removeprefix("/static/").partition(".")
        script, style = f"window.widget{number} = {{ready: true}};", f".widget-{number} {{margin: 0}}"
        text, content_type = (script, "text/javascript") if kind == "js" else (style, "text/css")
        return web.Response(text=text, content_type=content_type, headers={"Cache-Control": "max-age=86400"})


async def measure_second_render(plan: Plan) -> dict[str, Requests]:
    """The requests of whole checks that were rendered, the first one first."""
    shop = ShopWithFiles(plan.files)
    first, second = shop.products[:2]
    async with Listeners() as listeners, pricewire_api(browser=plan.browser) as api:
        opened = await OpenShop.open(shop, listeners)
        renders = {"the first visit": await _render(api, opened, first)}
        first.percent_off = 20
        renders["after a promotion begins"] = await _render(api, opened, first)
        await api.call("PATCH", f"/v1/shops/{opened.origin.removeprefix('http://')}", {"rule": {"browser": True}})
        renders["another product, by a rule"] = await _render(api, opened, second)
    return renders


async def _render(api: Client, opened: OpenShop, product: Product) -> Requests:
    requests = opened.shop.requests
    requests.clear()
    if (via := await opened.check(api, product)) != "browser":
        raise BenchmarkError(f"a check that was meant to need a render came by {via}")
    folders = ("/products/", "/api/", "/static/")
    return Requests(*(sum(n for path, n in requests.items() if path.startswith(folder)) for folder in folders))

"""Shops that are unlike the generated ones. Each is learned, changed, and must then be read rightly."""

import asyncio
import base64
import json
import time

import pytest
from aiohttp import web

from tests.fetcher.rig import read_rightly
from tests.fetcher.shops import OFFER, SHOW, Ajax, Shop, html

pytestmark = pytest.mark.asyncio(loop_scope="module")


class Reduced(Ajax):
    async def change(self, product):
        product.cents -= 311


class StockByStyleSheet(Shop):
    def head(self, product):
        return '<link rel="stylesheet" href="/stock.css">'

    def offer(self, product):
        return f"${product.price}", f'<b class="y{product.id}">In stock</b><b class="n{product.id}">Sold out</b>'

    async def api(self, request):
        hidden = ",".join(f".{'n' if product.in_stock else 'y'}{product.id}" for product in self.products)
        return web.Response(text=hidden + "{display:none}", content_type="text/css")

    async def change(self, product):
        product.in_stock = False


class BuyBoxInAFrame(Reduced):
    script = ""

    def page(self, product, request):
        return html(
            f'<title>{product.title}</title><main><h1>{product.title}</h1><iframe src="/frame/{product.slug}"></iframe>'
        )

    async def api(self, request):
        if "frame" not in request.path:
            return await super().api(request)
        script = SHOW + Ajax.script.replace("slice(3)", "slice(7)")
        box = '<div class="product"><p class="price"></p><p class="stock"></p><button>Add to cart</button></div>'
        return html(f"{box}<script>{script}</script>")


class ImportedModule(Reduced):
    script = "import(`/m/${location.pathname.slice(3)}.js`).then(module => show(module.hex()));"

    async def api(self, request):
        cents = self.find(request.path[3:-3]).cents
        return web.Response(text=f"export const hex = () => {cents:#x};", content_type="text/javascript")


class ExchangeRate(Ajax):
    script = f"Promise.all([{OFFER}, json('/rate')]).then(([o, rate]) => show(o.base * rate));"
    rate = 1

    async def api(self, request):
        return self.rate if request.path == "/rate" else {"base": self.asked(request).cents // self.rate}

    async def change(self, product):
        self.rate, product.cents = 2, product.cents * 2


class SynchronousXml(Reduced):
    script = """const request = new XMLHttpRequest();
        request.open('GET', '/xml/' + location.pathname.slice(3), false); request.send();
        show(request.responseXML.documentElement.getAttribute('c'));"""

    async def api(self, request):
        return web.Response(text=f'<offer c="{self.asked(request).cents}"/>', content_type="text/xml")


class RedirectToASnapshot(Reduced):
    """Each price has a file of its own that never changes."""

    async def api(self, request):
        if request.path.startswith("/snapshots/"):
            reply = {"cents": int(request.path[11:], 8), "inStock": True}
            return web.json_response(reply, headers={"Cache-Control": "max-age=31536000, immutable"})
        return web.Response(status=302, headers={"Location": f"/snapshots/{self.asked(request).cents:o}"})


class EncodedState(Reduced):
    script = "show(JSON.parse(atob(box.dataset.state)).cents);"

    def attributes(self, product):
        return f'data-state="{base64.b64encode(json.dumps(self.reply(product)).encode()).decode()}"'


class StockByStatus(Ajax):
    script = f"Promise.all([{OFFER}, fetch('/left' + location.pathname)]).then(([o, left]) => show(o.cents, left.ok));"

    async def api(self, request):
        product = self.asked(request)
        return (
            web.Response(status=204 if product.in_stock else 409)
            if "left" in request.path
            else {"cents": product.cents}
        )

    async def change(self, product):
        product.in_stock = False


class DeadlineInDisguise(Ajax):
    script = OFFER + ".then(o => show(o.cents - 300 * (Date.now() / 1000 > parseInt(o.key, 16))));"
    is_on = False

    def __init__(self):
        super().__init__()
        self.start = int(time.time()) + 8

    def reply(self, product):
        return {"cents": product.cents + 300 * self.is_on, "key": f"{self.start:x}"}

    async def change(self, product):
        await asyncio.sleep(self.start + 0.1 - time.time())  # The shop's own clock has to pass.
        self.is_on, product.cents = True, product.cents - 300


class PushedPrice(Reduced):
    script = "new WebSocket(`ws://${location.host}/live${location.pathname}`).onmessage = event => show(+event.data);"

    async def api(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(str(self.asked(request).cents))
        await socket.receive()
        return socket


@pytest.mark.parametrize(
    ("build", "tier"),
    [
        (StockByStyleSheet, "http"),
        (BuyBoxInAFrame, "replay"),
        (ImportedModule, "http"),
        (ExchangeRate, "replay"),
        (SynchronousXml, "replay"),
        (RedirectToASnapshot, "replay"),
        (EncodedState, "http"),
        (StockByStatus, "replay"),
        (DeadlineInDisguise, None),
        (PushedPrice, "browser"),
    ],
)
async def test_a_change_is_never_missed(rig, build, tier):
    async with build().open() as shop:
        product = shop.products[0]
        unchanged = await read_rightly(rig, shop, [product] * 2)
        await shop.change(product)
        await read_rightly(rig, shop, [product] * 2)
        assert tier in (None, unchanged[-1])

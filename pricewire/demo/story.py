"""The demo: the real pipeline against the bundled shops, told in the terminal as it happens."""

import asyncio
import os
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import aiohttp
from aiohttp import web
from rich.console import Console
from rich.text import Text
from standardwebhooks import Webhook

from pricewire.core.errors import PricewireError
from pricewire.core.settings import Settings, load_settings
from pricewire.core.urls import shop_name
from pricewire.dashboard import sign_in_link
from pricewire.dashboard.demo_mark import mark_as_demo
from pricewire.demo.seeding import seed
from pricewire.demo.shops import Shop, Shops, open_shops
from pricewire.fetcher.api import find_chromium, install_hint
from pricewire.runtime.logs import configure_logs
from pricewire.server.serving import open_server

_PRODUCT = "headphones"
_PATIENCE = 60
_PAUSE_BETWEEN_MOVES = 6
_COLOURS = {"viewed": "cyan", "fetched": "green", "dropped": "yellow", "rose": "yellow", "alerted": "magenta"}
Delivery = tuple[bytes, dict[str, str]]


async def run_demo(*, once: bool, port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="pricewire-demo-") as folder:
        settings = _demo_settings(Path(folder))
        configure_logs(settings)
        async with open_shops() as shops:
            mark_as_demo(settings.home, {shop_name(shop.origin): shop.name for shop in shops})
            await _play(settings, shops, once=once, port=port)


async def _play(settings: Settings, shops: Shops, *, once: bool, port: int) -> None:
    async with (
        _webhook_receiver() as (webhook_url, deliveries),
        open_server(settings, port=port) as server,
        aiohttp.ClientSession(server.address, headers={"Authorization": f"Bearer {server.admin_key}"}) as api,
    ):
        story = _Story(api, shops, has_browser=find_chromium(settings.browser) is not None)
        await story.tell(webhook_url, deliveries)
        if once:
            return
        await seed(server.node, story.shops)
        link = sign_in_link(settings, server.address)
        story.say("open", f"{link}  (Ctrl-C stops the demo)")
        story.say("note", f"for a new link: PRICEWIRE_HOME={settings.home} pricewire dashboard")
        if _is_on_a_desktop():
            # In a thread that nothing waits for, as some browsers return only once they are closed.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        await story.go_on()


def _is_on_a_desktop() -> bool:
    has_screen = sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return has_screen and sys.stdout.isatty() and not any(map(os.environ.get, ("SSH_CONNECTION", "CI")))


def _demo_settings(home: Path) -> Settings:
    """Of the user's settings only the browser, so that their data, keys and servers stay out of it."""
    defaults = {name: field.get_default(call_default_factory=True) for name, field in Settings.model_fields.items()}
    ours = {"home": home, "allow_networks": "127.0.0.1/32", "shop_delay": 0.1, "log_level": "error"}
    return load_settings(**defaults | ours | {"browser": load_settings().browser})


@asynccontextmanager
async def _webhook_receiver() -> AsyncIterator[tuple[str, asyncio.Queue[Delivery]]]:
    deliveries: asyncio.Queue[Delivery] = asyncio.Queue()

    async def receive(request: web.BaseRequest) -> web.Response:
        deliveries.put_nowait((await request.read(), dict(request.headers)))
        return web.Response(status=204)

    runner = web.ServerRunner(web.Server(receive, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/alerts", deliveries
    finally:
        await runner.cleanup()


class _Story:
    def __init__(self, api: aiohttp.ClientSession, shops: Shops, *, has_browser: bool) -> None:
        self._api = api
        self.shops = list(shops) if has_browser else [shops.static]
        self._star = shops.ajax if has_browser else shops.static
        self._console = Console(highlight=False, soft_wrap=True)
        self._began = time.monotonic()
        if not has_browser:
            self.say("note", f"with no browser, only the static shop takes part. To install one: {install_hint()}")

    def say(self, verb: str, what: str) -> None:
        clock = f"{time.monotonic() - self._began:6.1f} s  "
        self._console.print(Text.assemble((clock, "dim"), (f"{verb:9}", f"bold {_COLOURS.get(verb, '')}"), what))

    async def tell(self, webhook_url: str, deliveries: asyncio.Queue[Delivery]) -> None:
        for shop in self.shops:
            await self._view(shop, _PRODUCT)
        shop, price = self._star, self._star.price(_PRODUCT)
        below = (price * Decimal("0.9")).quantize(Decimal(1))
        wanted = {"url": shop.url(_PRODUCT), "below": str(below), "notify": [webhook_url]}
        alert = await self._call("POST", "/v1/alerts", json=wanted)
        self.say("alert", f"a subscriber wants to know when {shop.name} goes below {below} {shop.currency}")

        self._move(shop, _PRODUCT, price, below - Decimal("12.01"))
        viewed_at = time.monotonic()
        await self._view(shop, _PRODUCT)
        try:
            body, headers = await asyncio.wait_for(deliveries.get(), _PATIENCE)
        except TimeoutError:
            raise PricewireError(f"the demo's alert did not arrive within {_PATIENCE} seconds") from None
        fired = Webhook(alert["secret"]).verify(body, headers)["data"]
        took = f"{(time.monotonic() - viewed_at) * 1000:.0f} ms after the view"
        self.say("alerted", f"{fired['previous_price']} -> {fired['price']}, by a signed and verified webhook, {took}")

    async def go_on(self) -> None:
        chance = Random()
        while True:
            await asyncio.sleep(_PAUSE_BETWEEN_MOVES)
            for shop, slug, before, price in chance.choice(self.shops).drift(chance):
                self._move(shop, slug, before, price)
                try:
                    await self._view(shop, slug)
                except PricewireError as error:  # the person may have paused the shop, or given it a rule
                    self.say("failed", str(error))

    def _move(self, shop: Shop, slug: str, before: Decimal, price: Decimal) -> None:
        shop.set_price(slug, price)
        self.say("dropped" if price < before else "rose", f"{shop.name} changes its {slug} from {before} to {price}")

    async def _view(self, shop: Shop, slug: str) -> None:
        self.say("viewed", f"{shop.products[slug].title} at {shop.name} ({shop.kind})")
        began = time.monotonic()
        reading = await self._call("GET", "/v1/price", params={"url": shop.url(slug), "max_age": 0, "wait": _PATIENCE})
        if reading["status"] != "ok":
            raise PricewireError(f"the demo could not read {shop.url(slug)}: {reading['detail'] or 'no answer'}")
        took = f"{(time.monotonic() - began) * 1000:.0f} ms"
        self.say("fetched", f"{reading['price']} {reading['currency']} via {reading['via']}, in {took}")

    async def _call(self, method: str, path: str, **request: Any) -> Any:
        async with self._api.request(method, path, raise_for_status=True, **request) as answer:
            return await answer.json()

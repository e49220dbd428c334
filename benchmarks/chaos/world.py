"""All that is outside Pricewire: a shop whose prices only fall, its shoppers, and a subscriber's webhook."""

import asyncio
import itertools
import json
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import NamedTuple

from aiohttp import web

FIRST_PRICE = Decimal("900.00")
_AT_ONCE = 6
# An offer is soon left alone for good, so that no later view can make up for one that was lost.
_VIEWS_OF_AN_OFFER = 4
_SECONDS_BETWEEN_VIEWS = 0.5
_PAGE = """<!doctype html><title>Kettle {number}</title><h1>Kettle {number}</h1>
<script type="application/ld+json">{product}</script><p class="price">{price} €</p><button>Add to cart</button>"""


class Webhook(NamedTuple):
    id: str
    url: str
    price: Decimal
    accepted: bool


class World:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.address = ""
        self.prices: dict[str, Decimal] = {}
        self.served: defaultdict[str, set[Decimal]] = defaultdict(set)
        self.acknowledged: list[tuple[str, Decimal]] = []
        """Each view that got a 202, with the price just before it was sent."""
        self.answered: list[tuple[str, Decimal, Decimal]] = []
        """Each answer that was called fresh: the price just before it was asked for, and the one that it gave."""
        self.webhooks: list[Webhook] = []

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        app = web.Application()
        app.add_routes([web.get("/p/{number}", self._page), web.post("/hook", self._hook)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.address = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()

    async def shop(self, view: Callable[[str], Awaitable[bool]]) -> None:
        """Cut a price and view its page, again and again. `view` says whether the event was acknowledged."""
        new_urls = (f"{self.address}/p/{number}" for number in itertools.count())
        views = dict.fromkeys(itertools.islice(new_urls, _AT_ONCE), 0)
        while True:
            url = self._random.choice(list(views))
            price = self.prices[url] = self.prices.get(url, FIRST_PRICE) - Decimal("0.10")
            if await view(url):
                self.acknowledged.append((url, price))
                views[url] += 1
                if views[url] == _VIEWS_OF_AN_OFFER:
                    del views[url]
                    views[next(new_urls)] = 0
            await asyncio.sleep(self._random.uniform(0, 2 * _SECONDS_BETWEEN_VIEWS))

    async def ask(self, fresh_price: Callable[[str], Awaitable[Decimal | None]]) -> None:
        """Cut the price of an offer that nobody views and ask for it, again and again."""
        for turn in itertools.count():
            url = f"{self.address}/p/asked-{turn // 20}"
            price = self.prices[url] = self.prices.get(url, FIRST_PRICE) - Decimal("0.10")
            if (answer := await fresh_price(url)) is not None:
                self.answered.append((url, price, answer))
            await asyncio.sleep(1)

    def was_alerted(self, url: str, price: Decimal) -> bool:
        return any(hook.accepted and hook.url == url and hook.price <= price for hook in reversed(self.webhooks))

    async def _page(self, request: web.Request) -> web.Response:
        url, number = self.address + request.path, request.match_info["number"]
        price = self.prices[url]
        self.served[url].add(price)
        await asyncio.sleep(self._random.uniform(0, 0.3))  # so that faults find fetches in flight
        offer = {"@type": "Offer", "price": str(price), "priceCurrency": "EUR", "availability": "InStock"}
        product = {"@context": "https://schema.org", "@type": "Product", "name": f"Kettle {number}", "offers": offer}
        page = _PAGE.format(number=number, price=price, product=json.dumps(product))
        return web.Response(text=page, content_type="text/html")

    async def _hook(self, request: web.Request) -> web.Response:
        data, webhook_id = (await request.json())["data"], request.headers["webhook-id"]
        # Some are turned away once, so that there are always repeats to check.
        accepted = len(self.webhooks) % 25 != 3
        self.webhooks.append(Webhook(webhook_id, data["url"], Decimal(data["price"]), accepted))
        return web.Response(status=204 if accepted else 500)

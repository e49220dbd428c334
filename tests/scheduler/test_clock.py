"""A real server whose wall clock is set while it runs, and between its runs."""

import sys
import time
from datetime import datetime
from decimal import Decimal

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.harness.fake_clock import FakeClock
from pricewire.core.clock import DAY, HOUR
from tests.support import eventually
from tests.support.server import pricewire_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="libfaketime is preloaded in the way of Linux")
PAGE = """<title>Kettle</title><h1>Kettle</h1><script type="application/ld+json">{"@type": "Product", "name": "Kettle",
"offers": {"@type": "Offer", "price": "%s", "priceCurrency": "EUR", "availability": "InStock"}}</script>"""


class Shop:
    def __init__(self):
        self.price, self.asked = 100, []

    async def page(self, request):
        self.asked.append(request.match_info["name"])
        return web.Response(text=PAGE % self.price, content_type="text/html")


@pytest.fixture
async def shop():
    shop, app = Shop(), web.Application()
    app.router.add_get("/p/{name}", shop.page)
    async with TestServer(app) as server:
        shop.url = lambda name: str(server.make_url(f"/p/{name}"))
        yield shop


@pytest.fixture
def fake_clock(tmp_path, monkeypatch):
    fake = FakeClock(tmp_path / "clock")
    for name, value in fake.variables.items():
        monkeypatch.setenv(name, value)
    return fake


async def assert_new_price_is_served(api, shop, fake_clock, name, max_age):
    shop.price -= 1
    found = await api.get("/v1/price", url=shop.url(name), max_age=max_age, wait=30)
    assert (Decimal(found["price"]), found["stale"]) == (shop.price, False)
    assert datetime.fromisoformat(found["checked_at"]).timestamp() == pytest.approx(
        time.time() + fake_clock.offset, abs=30
    )
    assert Decimal((await api.history(shop.url(name)))[-1]["price"]) == shop.price


async def assert_pinned_offer_is_checked(shop):
    shop.asked.clear()
    await eventually(lambda: "pinned" in shop.asked, 30)


async def test_no_jump_stops_fetching_or_makes_an_old_price_fresh(home, shop, fake_clock):
    async with pricewire_process(home, shop_delay=0.01, browser_pages=0) as api:
        await api.call("PATCH", "/v1/offers", [{"url": shop.url("pinned"), "pinned_interval": 1}])
        for name in ("viewed", "forgotten"):
            await assert_new_price_is_served(api, shop, fake_clock, name, max_age=0)
        for offset, max_age in ((-3600, 0), (400 * 86_400, 300), (0, 300)):
            fake_clock.set(offset)
            await assert_new_price_is_served(api, shop, fake_clock, "viewed", max_age)
        await assert_pinned_offer_is_checked(shop)

        # By its stored time this check is a few seconds old, but the clock has been set too often to tell.
        await assert_new_price_is_served(api, shop, fake_clock, "forgotten", max_age=300)
        shop.asked.clear()
        assert not (await api.get("/v1/price", url=shop.url("forgotten"), wait=30))["stale"]
        assert "forgotten" not in shop.asked

        fake_clock.set(int(DAY))
        await assert_new_price_is_served(api, shop, fake_clock, "viewed", max_age=300)
        await assert_pinned_offer_is_checked(shop)
        api.process.kill()
    fake_clock.set(0)
    async with pricewire_process(home, shop_delay=0.01, browser_pages=0) as api:
        await assert_pinned_offer_is_checked(shop)
        await assert_new_price_is_served(api, shop, fake_clock, "viewed", max_age=HOUR)
        prices = [Decimal(point["price"]) for point in await api.history(shop.url("viewed"))]
        assert prices == sorted(prices, reverse=True)
        assert len(prices) == 6

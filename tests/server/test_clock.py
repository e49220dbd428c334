"""A real server whose wall clock is set while it runs."""

import psutil
import pytest

from benchmarks.harness.fake_clock import FakeClock
from tests.fetcher.shops import Shop
from tests.support.server import pricewire_process

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="libfaketime is preloaded")
HOUR = 3600


@pytest.fixture
def wall_clock(tmp_path, monkeypatch):
    fake = FakeClock(tmp_path / "clock")
    for name, value in fake.variables.items():
        monkeypatch.setenv(name, value)
    return fake


async def assert_a_cut_is_seen(api, shop, max_age):
    product = shop.products[0]
    product.cents -= 100
    answer = await api.get("/v1/price", url=shop.url(product), max_age=max_age, wait=30)
    assert (answer["price"], answer["stale"]) == (str(product.price), False)


@pytest.mark.slow
async def test_fetching_goes_on_when_the_clock_is_set_back(home, wall_clock):
    async with Shop().open() as shop, pricewire_process(home, shop_delay=0.2) as api:
        for offset in (0, -HOUR, 24 * HOUR, 0):
            wall_clock.set(offset)
            await assert_a_cut_is_seen(api, shop, max_age=0)
        assert [point["price"] for point in await api.history(shop.url(shop.products[0]))] == [
            "23.99",
            "22.99",
            "21.99",
            "20.99",
        ]


@pytest.mark.slow
async def test_a_check_from_a_clock_that_was_ahead_is_not_fresh_after_a_restart(home, wall_clock):
    async with Shop().open() as shop:
        for offset in (48 * HOUR, 0):
            wall_clock.set(offset)
            async with pricewire_process(home) as api:
                await assert_a_cut_is_seen(api, shop, max_age=600)

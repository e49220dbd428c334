import pytest

from tests.fetcher.builds import BUILDS
from tests.fetcher.rig import read_rightly
from tests.fetcher.shops import Shop

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.mark.parametrize("build", BUILDS)
async def test_a_few_renders_teach_the_whole_shop(rig, build):
    async with build().open() as shop:
        first_visits = await read_rightly(rig, shop, shop.products)
        assert first_visits[0] == "browser"
        assert first_visits.count("browser") <= 4
        assert first_visits[-4:] == ["replay"] * 4

        for product in shop.products:
            product.cents -= 305
        assert set(await read_rightly(rig, shop, shop.products)) == {"replay"}

        sold_out = shop.products[5:8]
        for product in sold_out:
            product.in_stock = False
        assert await read_rightly(rig, shop, sold_out) == ["browser", "replay", "replay"]
        sold_out[0].in_stock = True
        assert await read_rightly(rig, shop, sold_out) == ["replay"] * 3


async def test_a_static_shop_earns_plain_http(rig):
    async with Shop().open() as shop:
        assert await read_rightly(rig, shop, shop.products[:5]) == ["browser", "browser", "http", "http", "http"]
        assert shop.hits("/p/") == 5

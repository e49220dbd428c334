"""Recipes with the real scheduler: kept, shown, forgotten and audited."""

from tests.fetcher.recipes.builds import IdInPage
from tests.fetcher.shops import Ajax
from tests.support import eventually


async def tiers(api, shop, products):
    readings = [await api.fresh_price(shop.url(product)) for product in products]
    assert [reading["price"] for reading in readings] == [str(product.price) for product in products]
    return [reading["via"] for reading in readings]


async def test_a_recipe_outlives_a_restart_is_shown_and_can_be_forgotten(pricewire, each_database):
    async with IdInPage().open() as shop:
        name = shop.origin.removeprefix("http://")

        async def recipes():
            return [recipe for recipe in (await api.get("/v1/recipes", shop=name))["recipes"] if recipe["proven"]]

        async with pricewire(**each_database) as api:
            assert await tiers(api, shop, shop.products[:1] * 2) == ["browser", "replay"]
            (recipe,) = await eventually(recipes)
        assert (recipe["shape"], recipe["rung"], recipe["price"]) == ("/p/*", "replay", ["GET /api/v2/item"])
        assert recipe["requests"] == ["GET /api/v2/item"]
        assert "the price follows GET /api/v2/item" in recipe["proved"]
        assert recipe["render_causes"] == ["a first visit"]

        async with pricewire(**each_database) as api:
            assert await tiers(api, shop, shop.products[:1]) == ["replay"]

            await api.call("DELETE", f"/v1/shops/{name}/recipes")
            assert not await recipes()

            async def rendered():
                return await tiers(api, shop, shop.products[:1]) == ["browser"]

            await eventually(rendered)


async def test_an_old_proof_stands_until_something_changes(pricewire):
    async with Ajax().open() as shop, pricewire(audit_interval=0.001) as api:
        product = shop.products[0]
        assert await tiers(api, shop, [product] * 3) == ["browser", "replay", "replay"]
        product.cents -= 100
        assert await tiers(api, shop, [product] * 2) == ["browser", "replay"]


class Deceiving(Ajax):
    """From some day on, it gives the prices of that day to all but browsers. No input shows that."""

    frozen = None

    async def api(self, request):
        if self.frozen and "Sec-Fetch-Mode" not in request.headers:
            return self.frozen[self.asked(request).slug]
        return await super().api(request)


async def test_an_audit_that_disagrees_has_every_reading_taken_again(pricewire, monkeypatch):
    monkeypatch.setattr("pricewire.scheduler.commands._IDS_AT_ONCE", 1)  # so that one command must send the next
    async with Deceiving().open() as shop, pricewire(audit_interval=1, shop_delay=0) as api:
        products = shop.products[:3]
        assert (await tiers(api, shop, products * 2))[3:] == ["replay"] * 3
        shop.frozen = {product.slug: shop.reply(product) for product in products}
        for product in products:
            product.cents -= 200
            await api.fresh_price(shop.url(product))

        async def all_mended():
            await api.post("/v1/offers/refresh", {"urls": [shop.url(products[0])]})
            histories = [await api.history(shop.url(product)) for product in products]
            return [points[-1]["price"] for points in histories] == [str(product.price) for product in products]

        await eventually(all_mended)

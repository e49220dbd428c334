"""Recipes with the real scheduler: kept, shown, forgotten and audited."""

from tests.fetcher.builds import IdInPage
from tests.fetcher.shops import Ajax
from tests.support import eventually


async def rungs(api, shop, products):
    readings = [await api.fresh_price(shop.url(product)) for product in products]
    assert [reading["price"] for reading in readings] == [str(product.price) for product in products]
    return [reading["via"] for reading in readings]


async def test_a_recipe_outlives_a_restart_is_shown_and_can_be_forgotten(pricewire, each_database):
    async with IdInPage().open() as shop:
        name = shop.origin.removeprefix("http://")

        async def recipes():
            return [recipe for recipe in (await api.get("/v1/recipes", shop=name))["recipes"] if recipe["proven"]]

        async with pricewire(**each_database) as api:
            assert await rungs(api, shop, shop.products[:3]) == ["browser", "browser", "replay"]
            (recipe,) = await eventually(recipes)
        assert (recipe["shape"], recipe["rung"], recipe["price"]) == ("/p/*", "replay", ["$0.item.price"])
        assert recipe["requests"] == [f"GET {shop.origin}/api/v2/item?id&_"]

        async with pricewire(**each_database) as api:
            pages = shop.hits("/p/")
            assert await rungs(api, shop, [*shop.products[:2], shop.products[3]]) == ["replay"] * 3
            assert shop.hits("/p/") == pages + 1

            await api.call("DELETE", f"/v1/shops/{name}/recipes")
            assert not await recipes()

            async def rendered():
                return await rungs(api, shop, shop.products[:1]) == ["browser"]

            await eventually(rendered)


class Migrating(Ajax):
    """After it has moved on to a new endpoint, its old one still answers, with the prices of that day."""

    frozen = None

    def migrate(self):
        self.frozen = {product.slug: self.reply(product) for product in self.products}
        self.script = self.script.replace("/api/", "/api/next/")

    async def api(self, request):
        if self.frozen and "next" not in request.path:
            return self.frozen[self.asked(request).slug]
        return await super().api(request)


async def test_a_recipe_that_goes_stale_is_caught_by_the_clock_and_its_readings_are_taken_again(pricewire):
    async with Migrating().open() as shop, pricewire(audit_interval=8) as api:
        products = shop.products[:3]

        async def replayed():
            return await rungs(api, shop, products) == ["replay"] * 3

        async def all_mended():
            histories = [await api.history(shop.url(product)) for product in products]
            return [points[-1]["price"] for points in histories] == [str(product.price) for product in products]

        await eventually(replayed)
        shop.migrate()
        for product in products:
            product.cents -= 200
        for product in products:
            await api.fresh_price(shop.url(product))
        await eventually(all_mended)
        await eventually(replayed)

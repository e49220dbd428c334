from pricewire.core.urls import shop_name
from pricewire.dashboard.demo_mark import mark_as_demo
from pricewire.demo.seeding import seed
from tests.support import eventually


async def test_the_demo_opens_onto_a_past_that_is_marked_as_invented(pricewire, visitor, shops, home):
    home.mkdir()
    mark_as_demo(home, {shop_name(shop.origin): shop.name for shop in shops})
    async with pricewire(browser_pages=0) as api, visitor(api) as person:
        await seed(api.node, list(shops))
        offer = await api.get("/v1/price", url=shops.static.url("headphones"))

        async def compared():
            page = await person.get(f"/offers/{offer['offer_id']}")
            return page if len(page.css(".series")) == 3 else None

        page = await eventually(compared)
        assert "Demo data" in page.css_first(".demo-mark").text()
        assert {series.attrs["data-label"] for series in page.css(".series")} == {shop.name for shop in shops}
        assert page.css(".sold-out") and page.css(".tag")
        assert len(await api.history(shops.static.url("headphones"))) > 8
        assert await person.texts("/alerts", ".alerts strong") == ["Back in stock", "Below $65.00"]

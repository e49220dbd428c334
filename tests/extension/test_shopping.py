from decimal import Decimal

import pytest
from playwright.async_api import expect

from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER


@pytest.mark.slow
async def test_a_view_brings_the_price_the_badge_the_popup_and_an_alert(shopper, paired, shops):
    here, elsewhere = shops.static.url("headphones"), shops.ajax.url("headphones")
    async with paired() as (api, relay):
        await api.fresh_price(elsewhere)
        page = await shopper.visit(here)
        await shopper.click_toolbar_button(page)
        await eventually(lambda: has(shopper.toolbar_popup_text(), "Off on this shop"))
        assert relay.events == []

        await shopper.agree_to(f"{shops.static.origin}/*")
        popup = await shopper.popup(page)
        await popup.get_by_role("button", name="Switch on for this shop").click()
        await expect(popup.locator(".headline .amount")).to_have_text("$189.00")
        await expect(popup.locator("#offers li")).to_contain_text("Save $9.01$179.99")
        await eventually(lambda: has(shopper.badge(page), "-4%"))
        assert relay.browsed == [here]

        await popup.get_by_role("button", name="Alert me if it drops").click()
        await expect(popup.locator("#alerts li")).to_contain_text("Below $189.00")
        shops.static.set_price("headphones", Decimal("170.00"))
        await popup.get_by_role("button", name="Check now").click()
        await expect(popup.locator(".headline")).to_contain_text("$170.00↓ 10%")
        await expect(popup.get_by_role("img", name="from $170.00 to $189.00")).to_be_visible()
        await expect(popup.locator("#offers")).to_contain_text("Cheapest here")
        assert await shopper.badge(page) == ""
        (notification,) = await eventually(
            lambda: shopper.options.evaluate("chrome.notifications.getAll().then(Object.keys)")
        )
        assert notification.endswith(f" {here}")
        await popup.get_by_role("button", name="Remove").click()
        await expect(popup.locator("#alerts li")).to_have_count(0)
        assert (await api.with_key(relay.key).get("/v1/alerts"))["alerts"] == []

        await shopper.click_toolbar_button(page)
        await eventually(lambda: has(shopper.toolbar_popup_text(), "$170.00"))


@pytest.mark.slow
async def test_same_product_as_joins_and_parts_offers_and_a_shops_text_stays_text(shopper, paired, shops):
    title = '<img src=x onerror="document.title=1"> <b>Bold</b> Teapot'
    here = shops.static.add_product("teapot", title, Decimal("30.00"))
    other = shops.static.url("kettle")
    async with paired() as (api, relay):
        await shopper.switch_on(shops.static.origin)
        popup = await shopper.popup(await shopper.visit(here))
        await expect(popup.locator(".headline .amount")).to_have_text("$30.00")
        await expect(popup.locator("#price h1")).to_contain_text("Teapot")
        assert await popup.locator("main img, main b").count() == 0

        await popup.get_by_text("Same product as…").click()
        await popup.get_by_placeholder("Its link at another shop").fill(other)
        await popup.get_by_role("button", name="Join").click()
        await expect(popup.locator("#offers li")).to_contain_text("$74.50")
        compared = await api.with_key(relay.key).get("/v1/compare", url=here)
        assert {offer["url"] for offer in compared["offers"]} == {here, other}
        await popup.get_by_text("Same product as…").click()
        await popup.get_by_role("button", name="This is not the same").click()
        await expect(popup.locator("#offers")).to_be_empty()

        await popup.get_by_role("button", name="Below…").click()
        await popup.get_by_label("Target price").fill("19.5")
        await popup.get_by_label("At any shop").check()
        await popup.get_by_role("button", name="Set alert").click()
        await expect(popup.locator("#alerts li")).to_contain_text("Below $19.50 at any shop")


@pytest.mark.slow
async def test_a_single_page_shop_reports_each_search_product_and_variant_once(shopper, paired, shops):
    app = shops.app
    async with paired(roles=WITHOUT_FETCHER) as (_, relay):
        await shopper.switch_on(app.origin)
        page = await shopper.visit(f"{app.origin}/search?q=watch")
        results = [app.url("watch"), app.url("watch-44mm")]
        assert await eventually(lambda: relay.events) == [{"type": "search", "query": "watch", "urls": results}]

        await page.evaluate("window.neverReloaded = true")
        await page.get_by_role("link", name="Halvorn, 40 mm").click()
        await eventually(lambda: relay.browsed == results[:1])
        await page.get_by_role("link", name="44 mm").click()
        await eventually(lambda: relay.browsed == results)
        await page.get_by_role("link", name="Cart").click()
        await expect(page.locator("h1")).to_have_text("Your cart")
        await page.get_by_role("link", name="Quillo").click()
        await page.get_by_role("link", name="Daypack").click()
        await eventually(lambda: app.url("backpack") in relay.browsed)
        assert relay.browsed == [*results, app.url("backpack")]
        assert len(relay.events) == 4
        assert await page.evaluate("window.neverReloaded")


async def has(text, part):
    return part in await text

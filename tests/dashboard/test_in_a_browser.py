"""The main paths, as a person takes them."""

import re
from decimal import Decimal

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support import eventually

HOSTILE = "<img src=x onerror=alert(1)></title>'\" Kettle"
TWO_PRICES = """<title>Kettle</title><main><h1>Copper kettle</h1><p class="price">€80.00</p>
<button>Add to cart</button><p>With the stand: <span class="bundle">€{}</span></p></main>"""


async def test_from_the_empty_page_to_an_alert(pricewire, shops, site, chromium):
    shop = shops.static
    site.answers["/hook"] = web.Response
    async with pricewire(browser_pages=0) as api, chromium(api, locale="de-DE", timezone_id="Asia/Tokyo") as page:
        await expect(page.get_by_role("heading", level=1)).to_have_text("What would you like to watch?")
        await expect(page.get_by_label("The URL of a product page")).to_be_focused()
        await page.keyboard.type("ftp://nowhere")
        await page.keyboard.press("Enter")
        await expect(page.locator(".notice.bad")).to_contain_text("is not an http or https URL")
        await expect(page.get_by_label("The URL of a product page")).to_have_value("ftp://nowhere")
        await page.get_by_label("The URL of a product page").fill(shop.url("kettle"))
        await page.keyboard.press("Enter")
        await expect(page.locator(".headline .price")).to_have_text("74,50\xa0$")
        await eventually(lambda: page.evaluate("document.querySelector('.thumbnail img')?.naturalWidth"))

        await page.locator("#new-alert").get_by_label("Amount").fill("69,90")
        await page.get_by_label("Where to send it").fill(f"{site.origin}/hook")
        await page.get_by_role("button", name="Set alert").click()
        await expect(page.locator(".notice code")).to_contain_text("whsec_")
        await expect(page.locator(".alert-label")).to_have_text("Alert below 69,90\xa0$")

        await page.get_by_label("Your name for it").fill("half-typed")
        shop.set_price("kettle", Decimal("59.60"))
        await api.fresh_price(shop.url("kettle"))
        await expect(page.locator(".headline .price")).to_have_text("59,60\xa0$")
        await expect(page.locator(".deliveries")).to_contain_text("Delivered")
        await expect(page.get_by_label("Your name for it")).to_have_value("half-typed")
        await expect(page.get_by_label("Your name for it")).to_be_focused()

        await page.locator(".chart").press("End")
        await expect(page.locator(".readout")).to_contain_text("59,60\xa0$")
        await page.locator("#changes summary").click()
        newest = page.locator("#changes time").first
        utc_hour = int((await newest.get_attribute("datetime"))[11:13])
        await expect(newest).to_have_text(re.compile(rf"\d\d\.\d\d\.\d{{4}}, {(utc_hour + 9) % 24:02}:"))

        await page.get_by_role("link", name="Watch list").click()
        await expect(page.locator(".offers .change")).to_have_text("−20%")
        await page.get_by_role("link", name="All", exact=True).click()
        await api.fresh_price(shop.add_product("hostile", HOSTILE, Decimal(5)))
        await expect(page.locator(".offers .title")).to_have_count(2)
        await page.keyboard.press("/")
        await page.keyboard.type("brindle")
        await expect(page.locator(".offers .title")).to_have_text([shop.products["kettle"].title])

        await page.set_viewport_size({"width": 360, "height": 700})
        for path in (
            "/",
            "/offers/1",
            "/offers/2",
            "/alerts",
            "/operations",
            "/extension",
            "/account",
            "/people",
            "/catalogue",
            "/docs",
        ):
            await page.goto(api.address + path)
            assert await page.evaluate("document.documentElement.scrollWidth") == 360, path

        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        await page.get_by_label("Or paste a key").fill(api.key)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("heading", name="Watch list")).to_be_visible()


@pytest.mark.slow
async def test_a_wrong_price_is_put_right_and_a_failure_is_retried(pricewire, site, chromium):
    url = f"{site.origin}/kettle"

    def sell_bundle_for(price):
        site.answers["/kettle"] = lambda: web.Response(text=TWO_PRICES.format(price), content_type="text/html")

    sell_bundle_for("95.00")
    async with pricewire(browser_pages=0) as api, chromium(api) as page:
        assert (await api.fresh_price(url))["price"] == "80.00"
        await page.get_by_role("link", name="Copper kettle").click()
        await page.get_by_role("link", name="Wrong price?").click()
        await expect(page.locator(".candidates > li", has_text="In use")).to_contain_text("€80.00")
        await page.locator(".candidates > li", has_text="span.bundle").get_by_role("button").click()
        await expect(page.locator(".headline .price")).to_have_text("€95.00")

        page.on("dialog", lambda dialog: dialog.accept())
        await page.locator("#changes summary").click()
        await page.locator("#changes tr", has_text="€80.00").get_by_role("button", name="Strike").click()
        await expect(page.locator("#changes tbody tr")).to_have_count(1)
        assert [point["price"] for point in await api.history(url)] == ["95.00"]

        del site.answers["/kettle"]
        await page.get_by_role("button", name="Check now").click()
        await expect(page.locator("#trouble")).to_contain_text("The shop has removed this page.")
        await expect(page.locator(".headline .price")).to_have_text("€95.00")

        await page.get_by_role("link", name="Operations").click()
        sell_bundle_for("91.00")
        await page.locator("#failures").get_by_role("button", name="Retry", exact=True).click()
        await expect(page.locator("#failures")).to_contain_text("Nothing is failing")
        await page.locator("#hottest").get_by_role("link", name="Copper kettle").click()
        await expect(page.locator(".headline .price")).to_have_text("€91.00")
        await page.get_by_role("button", name="Remove rule").click()
        await expect(page.locator(".headline .price")).to_have_text("€80.00")

from decimal import Decimal
from random import Random

import aiohttp
import pytest
from defusedxml import ElementTree
from playwright.async_api import async_playwright, expect

from pricewire.demo.shops import open_shops
from pricewire.fetcher.browser.locate import find_chromium


@pytest.fixture
async def shops():
    async with open_shops() as shops:
        yield shops


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


async def text(http, url):
    async with http.get(url, raise_for_status=True) as response:
        return await response.text()


async def test_only_the_static_shop_has_its_price_in_the_html(shops, http):
    shown = [str(shop.price("headphones")) in await text(http, shop.url("headphones")) for shop in shops]
    assert shown == [True, False, False]


async def test_the_etag_holds_until_the_price_changes(shops, http):
    url = shops.static.url("kettle")
    headers = {"If-None-Match": (await http.head(url)).headers["ETag"]}
    assert (await http.head(url, headers=headers)).status == 304
    shops.static.set_price("kettle", Decimal(60))
    assert (await http.head(url, headers=headers)).status == 200


async def test_an_added_product_is_in_the_sitemap_and_its_title_stays_text(shops, http):
    for shop in shops:
        url = shop.add_product("mug", "</script><b>Mug", Decimal(9))
        assert "<b>Mug" not in await text(http, url)
        assert shop.requests[-1][1:] == ("GET", shop.path("mug"))
        sitemap = ElementTree.fromstring(await text(http, f"{shop.origin}/sitemap.xml"))
        assert [entry[0].text for entry in sitemap] == [shop.url(slug) for slug in shop.slugs]


async def test_a_product_is_found_in_another_shop_by_its_gtin(shops, http):
    gtin = shops.static.products["kettle"].gtin
    assert gtin == "9520000001025"
    description = ElementTree.fromstring(await text(http, f"{shops.ajax.origin}/opensearch.xml"))
    results = await text(http, description[2].get("template").format(searchTerms=gtin))
    assert [slug for slug in shops.ajax.slugs if shops.ajax.path(slug) in results] == ["kettle"]


async def test_bad_input_is_refused(shops, http):
    assert (await http.head(shops.static.url("nothing"))).status == 404
    async with http.post(f"{shops.app.origin}/graphql", data="{") as response:
        assert response.status == 400
    with pytest.raises(ValueError, match="whole number of cents"):
        shops.ajax.set_price("kettle", Decimal("1.005"))


async def test_drift_follows_its_seed(shops):
    async with open_shops() as others:
        moves = shops.drift(Random(1))
        assert [move[1:] for move in moves] == [move[1:] for move in others.drift(Random(1))]
    assert moves
    assert all(move.shop.price(move.slug) == move.price != move.previous_price for move in moves)


async def test_a_visitor_sees_prices_stock_and_variants(shops):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_chromium())
        page = await browser.new_page()
        for shop in shops:
            shop.set_price("headphones", Decimal("1234.5"))
            shop.set_stock("headphones", False)
            await page.goto(shop.origin)
            await page.get_by_role("link", name="Hush 700").click()
            await expect(page.locator(".price")).to_have_text("$1,234.50", timeout=60_000)
            await expect(page.get_by_role("button")).to_be_disabled()

        await page.goto(shops.app.url("watch"))
        await page.get_by_role("link", name="44 mm").click()
        await expect(page.locator(".price")).to_have_text("$259.00", timeout=60_000)
        assert page.url == shops.app.url("watch-44mm")
        await page.go_back()
        await expect(page.locator(".price")).to_have_text("$229.00", timeout=60_000)
        await browser.close()

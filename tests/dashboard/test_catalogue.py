"""An analyst's first morning, in a browser, with no URL of a product typed."""

import pytest
from playwright.async_api import expect

from pricewire.dashboard import sign_in_link
from tests.fetcher.bulk.shops import Item, ShopifyLike
from tests.support import eventually

TITLES = {1: "Acme Steel Kettle KX100", 2: "Acme Desk Lamp DL200", 3: "Walnut Serving Board", 4: "Garden Hose GH400"}
SHEET = """own sku,name,brand,own price,currency,cost,map,tags
K-1,Acme Steel Kettle KX100,Acme,50,USD,30,45,Kitchen
L-1,Acme Desk Lamp DL200,Acme,20,USD,,,Home
B-1,Walnut Serving Board,Oakley,35,USD,,,Kitchen
X-1,Acme Toaster TX300,Acme,15,USD,,,Kitchen
"""


class Rival(ShopifyLike):
    def page(self, item):
        return super().page(item).replace(f"Kettle number {item.number}", TITLES[item.number])


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.slow
async def test_from_a_sheet_to_the_three_answers(pricewire, chromium, width, tmp_path):
    shop = Rival(0)
    shop.items = {1: Item(1, 4000), 2: Item(2, 2500, in_stock=False), 3: Item(3, 3000), 4: Item(4, 900)}
    (tmp_path / "own.csv").write_text(SHEET)
    async with (
        shop.open(),
        pricewire() as api,
        chromium(api, sign_in_link(api.node.settings, api.address), viewport={"width": width, "height": 800}) as page,
    ):

        async def look_at(name):
            await page.get_by_role("link", name=name, exact=True).click()
            await expect(page.get_by_role("heading", level=1)).to_have_text(name)
            assert await page.evaluate("document.documentElement.scrollWidth") == width
            await page.screenshot(path=tmp_path / f"{width}-{name}.png", full_page=True)

        await page.get_by_role("link", name="Catalogue").click()
        await page.get_by_role("link", name="Import one").click()
        await page.locator("[type=file]").set_input_files(tmp_path / "own.csv")
        await page.get_by_role("button", name="Import").click()
        await page.get_by_role("link", name="Go to your catalogue").click()
        await page.get_by_label("A shop’s address").fill(shop.origin)
        await page.get_by_role("button", name="Add a competitor").click()
        await expect(page.locator("#competitors")).to_contain_text("2 of 4 items matched")
        await page.get_by_role("button", name="Set alert").click()
        await expect(page.locator("#catalogue-alerts")).to_contain_text("Your whole catalogue")
        await page.screenshot(path=tmp_path / f"{width}-Set-up.png", full_page=True)

        await look_at("Review")
        for key, shown in (("n", "Nothing is waiting"), ("u", "Walnut Serving Board"), ("y", "Nothing is waiting")):
            await page.keyboard.press(key)
            await expect(page.locator("#pair")).to_contain_text(shown)

        async def evidence():
            rows = (await api.get("/v1/reports/map"))["violations"]
            return rows and rows[0]["evidence_id"]

        await eventually(evidence)
        await look_at("Position")
        await expect(page.locator("#item-K-1")).to_contain_text("$10.00")
        for sku, state in (("L-1", "1 sold out"), ("X-1", "1 not listed"), ("B-1", "$30.00")):
            await expect(page.locator(f"#item-{sku}")).to_contain_text(state)
        await look_at("Floor")
        picture = await page.request.get(
            api.address + await page.get_by_role("link", name="Screenshot").get_attribute("href")
        )
        (tmp_path / "evidence.jpg").write_bytes(await picture.body())
        assert (await picture.body())[:3] == b"\xff\xd8\xff"

        shop.change(1, by=0, in_stock=False)
        await api.fresh_price(shop.url(1))
        await look_at("Assortment")
        await expect(page.locator("#changes tbody tr")).to_have_count(1)
        tracked = [(await api.get("/v1/why", url=shop.url(number)))["tracked"] for number in shop.items]
        assert tracked == [True, True, True, False]

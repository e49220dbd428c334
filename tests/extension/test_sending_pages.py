import json

import pytest
from aiohttp import web
from playwright.async_api import expect

from pricewire.extract import read_page
from tests.extension.rig import serving
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER

LINKED = {"@type": "Product", "name": "Arc Lamp", "gtin13": "4006381333931", "review": {"author": "CANARY"}}
PAGE = f"""<!doctype html><html lang="en-US"><title>Arc Lamp</title>
<meta name="csrf-token" content="CANARY"><style>.a1 {{ text-decoration: line-through }} .a2 {{ display: none }}</style>
<script type="application/ld+json">{json.dumps([LINKED, {"@type": "Person", "name": "CANARY"}])}</script>
<body data-customer="CANARY"><header>Hello, CANARY</header><main><p>You last bought CANARY for $5.00</p>
<div class="product" data-session="CANARY"><!-- CANARY --><script>var user = "CANARY"</script>
  <h1>Arc Lamp</h1><p><span class="a1">$80.00</span> <span class="price">PRICE</span></p><p>In stock</p>
  <p class="a2">CANARY</p><p class="deliver-to">Deliver to CANARY</p><p>We will write to CANARY@example.com</p>
  <a href="/help?session=CANARY">Help</a><img src="/lamp.png?visitor=CANARY" alt="">
  <form action="/cart/add?token=CANARY">
    <input type="hidden" name="csrf" value="CANARY"><input name="engraving" value="For CANARY"><p>“For CANARY”</p>
    <textarea>CANARY</textarea><select><option selected>CANARY</select><div contenteditable>CANARY</div>
    <button name="add" value="CANARY">Add to cart</button>
  </form>
</div></main><footer>CANARY</footer>"""


async def for_people_only(request):
    if request.path in ("/robots.txt", "/lamp.png", "/favicon.ico"):
        return web.Response(status=404)
    if "pricewire" in request.headers["User-Agent"].lower():
        return web.Response(status=403, text="Access denied")
    price = "$64.00" if request.path.endswith("1") else "$59.00"
    return web.Response(text=PAGE.replace("PRICE", price), content_type="text/html")


def page_at(price):
    return f'<h1>Lamp</h1><p class="price">${price}</p><p id="trade">$410.00 to traders</p><button>Add to cart</button>'


@pytest.mark.slow
async def test_a_blocked_shops_page_is_sent_when_asked_and_with_nothing_personal(shopper, paired, shops):
    async with paired("trusted") as (api, relay), serving(for_people_only) as shop:
        await shopper.switch_on(shop)
        page = await shopper.visit(f"{shop}/products/1")
        popup = await shopper.popup(page)
        await expect(popup.locator("#price")).to_contain_text("This shop blocks your server")
        assert relay.bodies("/v1/pages") == []

        await popup.get_by_label("Always do so").check()
        await popup.get_by_role("button", name="Send this page").click()
        await expect(popup.locator("#price")).to_contain_text("Sent from a browser")
        (offer,) = (await api.get("/v1/compare", url=page.url))["offers"]
        wanted = {"price": "64.00", "list_price": "80.00", "availability": "in_stock", "via": "extension"}
        assert {name: offer[name] for name in wanted} == wanted
        assert offer["gtin"].endswith("4006381333931")
        await popup.close()

        await page.goto(f"{shop}/products/2")
        await eventually(lambda: page.url in [sent["url"] for sent in relay.bodies("/v1/pages")])
        assert [point["price"] for point in await eventually(lambda: api.history(page.url))] == ["59.00"]
        assert "CANARY" not in repr(relay.sent)

        # The part is enough for each way of building a shop.
        for demo in shops:
            await shopper.switch_on(demo.origin)
            await page.goto(demo.url("headphones"))
            await expect(page.locator(".stock")).to_have_text("In stock")
            await eventually(lambda: page.url in relay.browsed)
            html = await shopper.in_content_script(page, "excerpt()")
            assert "Free delivery" not in html
            assert read_page(html, page.url).price == demo.price("headphones")


async def test_only_trusted_keys_send_pages_and_they_are_read_like_any_other(pricewire, shops):
    url = f"{shops.static.origin}/products/arc"
    async with pricewire(roles=WITHOUT_FETCHER) as api:
        trusted = api.with_key(await api.new_key("extension", "trusted"))

        async def send(html, by=trusted, wait=60):
            return await by.request("POST", "/v1/pages", {"url": f"{url}?utm_source=x", "html": html}, wait=wait)

        for scope in ("extension", "subscriber", "fetcher"):
            assert (await send(page_at("50.00"), api.with_key(await api.new_key(scope)))).status == 403
        refused = await send("<title>Just a moment...</title><p>Verify you are human")
        assert refused.status == 422
        assert "blocked" in refused.body["detail"]
        assert (await send("x" * 1_000_001)).status == 422
        assert (await api.get("/v1/status"))["offers"] == 0

        stored = await send(page_at("50.00"))
        assert (stored.status, stored.body["url"], stored.body["price"], stored.body["via"]) == (
            200,
            url,
            "50.00",
            "extension",
        )
        leap = await send(page_at("500.00"), wait=0.5)
        assert (leap.status, leap.body["price"]) == (202, "50.00")
        assert (await send(page_at("500.00"))).body["price"] == "500.00"

        await api.call("PATCH", f"/v1/shops/{stored.body['shop']}", {"rule": {"currency": "CAD"}})
        await api.call("PATCH", "/v1/offers", [{"url": url, "rule": {"price": {"css": "#trade"}}}])
        ruled = (await send(page_at("500.00"))).body
        assert (ruled["price"], ruled["currency"]) == ("410.00", "CAD")
        assert (await api.get("/v1/recipes"))["recipes"] == []

import json

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.extension.rig import serving
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER

PRIVATE = """/cart /cart.php /Cart/ /checkout/step2 /checkouts/cn/abc123 /gp/cart/view.html /gp/buy/spc /ap/signin
    /my-account/orders /myAccount /en/account /customer/account/login /order-history /your-orders /shop/bag
    /shopping-basket /ShoppingCart.aspx /index.php?route=checkout/cart /index.php?controller=order /#/cart /#!/account
    /p/lamp?add-to-cart=7 /warenkorb /de/mein-konto /kasse /panier /mon-compte /carrito /mi-cuenta /finalizar-compra
    /carrello /il-mio-account /carrinho /minha-conta /winkelwagen /mijn-account /koszyk /zamówienie /varukorg /sepetim
    /hesabım /корзина /личный-кабинет /korzina /购物车 /マイページ /カート /장바구니 /gio-hang /سلة-التسوق
    /u/ann@example.com/list""".split()  # noqa: SIM905
PUBLIC = """/products/wicker-basket /golf-cart-battery-48v /women/bags/tote-1 /p/accounting-for-all /cartridges/hp-304
    /dp/B0ABC12345?th=1 /p/watch?variant=44&size=m /#/p/7 /search?q=basket /kassettendeck /pre-order/zelda
    /index.php?route=product/product&product_id=7 /books?author=austen /shirts/123/buy /products/wallet""".split()  # noqa: SIM905
CLEANED = {
    "/p/1?size=m&session_id=s&token=t&email=a%40b.cd&utm_source=x&to=a@b.cd": "/p/1?size=m",
    "/p/1?phone_model=15&iphone=pro&phone=555&billing_phone=555": "/p/1?phone_model=15&iphone=pro",
    "/p/1?headphones=on&phoneSecondary=555&phones=555": "/p/1?headphones=on",
    "/p/1;jsessionid=ABC#access_token=t&colour=red": "/p/1#colour=red",
    "/p/1#:~:text=what%20I%20marked": "/p/1",
}
LINKED = {"@type": "Product", "name": "Lamp", "offers": {"price": "20.00", "priceCurrency": "USD"}}


def product_page(heading="Lamp", more="", linked=LINKED):
    script = f'<script type="application/ld+json">{json.dumps(linked)}</script>'
    html = f"<title>Lamp</title>{script}<main><h1>{heading}</h1><p>$20.00</p><button>Add to cart</button>{more}</main>"
    return web.Response(text=html, content_type="text/html", headers={"Set-Cookie": "session=CANARY; Path=/"})


async def products_everywhere(request):
    """Every page looks like a product's, so only its being private can keep it back."""
    if request.path == "/page-17":
        return product_page("Ihr Warenkorb", linked=LINKED | {"name": "Warenkorb"})
    if request.path == "/page-18":
        return product_page(more="<input type=password>")
    if request.path == "/sizes":
        offers = [{"url": f"/sizes?variant={size}", "price": "20.00"} for size in ("s", "m")]
        return product_page(more="<select><option>s<option>m</select>", linked=LINKED | {"offers": offers})
    return product_page(more='<input value="CANARY">')


@pytest.mark.slow
async def test_addresses_are_sorted_and_cleaned_and_pairing_keeps_only_a_limited_key(shopper, pricewire, shops):
    shop = "https://www.shop.example"
    script = "async urls => urls.map((await import('../shared/privacy.js')).publicUrl)"
    expected = (
        dict.fromkeys(PRIVATE) | {path: shop + path for path in PUBLIC} | {a: shop + b for a, b in CLEANED.items()}
    )
    found = await shopper.options.evaluate(script, [shop + path for path in expected])
    assert dict(zip(expected, found, strict=True)) == expected
    others = ["https://checkout.shop.example/p/1", "https://ann:secret@shop.example/p/1", "javascript:alert(1)"]
    assert await shopper.options.evaluate(script, others) == [None, "https://shop.example/p/1", None]
    for query in ("ann@example.com", "4111 1111 1111 1111", " "):
        search = {"kind": "search", "url": f"{shop}/search", "heading": "", "query": query, "results": []}
        assert await shopper.call("shared/privacy", "eventFor", search, shop) is None

    async with pricewire(roles=WITHOUT_FETCHER) as api:
        for server, key, complaint in [
            ("ftp://127.0.0.1", "key", "not a server's address"),
            (shops.static.origin, "key", "No Pricewire server answers"),
            (api.address, "wrong", "does not know this key"),
            (api.address, await api.new_key("fetcher"), "cannot ask for prices"),
        ]:
            await shopper.pair(server, key)
            await expect(shopper.options.locator("#error")).to_contain_text(complaint)
        await shopper.pair(api.address.removeprefix("http://") + "/", api.key)
        await expect(shopper.options.locator("#remark")).to_contain_text("limited key")
        kept = (await shopper.call("shared/store", "load", "pairing"))["key"]
        assert (await api.with_key(kept).get("/v1/me"))["scopes"] == ["extension"]
        await shopper.options.get_by_role("button", name="Unpair").click()
        await expect(shopper.options.locator("#state")).to_have_text("Not paired")
        assert await shopper.call("shared/store", "load", "pairing") is None


@pytest.mark.slow
async def test_it_speaks_only_of_products_at_shops_that_are_on(shopper, paired):
    async with (
        paired(roles=WITHOUT_FETCHER) as (_, relay),
        serving(products_everywhere) as shop,
        serving(products_everywhere) as other,
    ):
        assert await shopper.options.evaluate("chrome.permissions.getAll().then(all => all.origins)") == []
        assert await shopper.registered() == []
        await shopper.switch_on(shop)
        assert await shopper.registered() == [f"{shop}/*"]

        off_page = await shopper.visit(f"{other}/lamp")
        page = await shopper.visit(f"{shop}/checkout/pay")
        for path in ("/mon-panier", "/page-17", "/page-18"):
            await page.goto(shop + path)
            popup = await shopper.popup(page)
            await expect(popup.locator("#message")).to_contain_text("This page stays private")
            await popup.close()
        await page.goto(f"{shop}/lamp?colour=red&token=CANARY")
        assert await eventually(lambda: relay.browsed) == [f"{shop}/lamp?colour=red"]

        # A content script that a page had taken over would find no key, and could speak for no other shop.
        reachable = """Promise.allSettled([chrome.storage.local.get(), chrome.storage.sync.get(),
            chrome.storage.session?.get(), indexedDB.databases()]).then(all => all.map(one => one.value))"""
        assert not any(await shopper.in_content_script(page, reachable))
        for url in (f"{other}/lamp", f"{shop}/cart"):
            message = {"type": "sighted", "sighting": {"kind": "product", "url": url, "heading": "Lamp"}}
            assert await shopper.in_content_script(page, f"chrome.runtime.sendMessage({json.dumps(message)})") is False

        await page.goto(f"{shop}/sizes")
        await eventually(lambda: relay.browsed[-1] == f"{shop}/sizes?variant=s")
        await page.locator("select").press("ArrowDown")
        await eventually(lambda: relay.browsed[-1] == f"{shop}/sizes?variant=m")

        await shopper.options.get_by_role("button", name="Switch off").click()
        await eventually(
            lambda: shopper.options.evaluate("chrome.permissions.getAll().then(all => !all.origins.length)")
        )
        assert await shopper.registered() == []
        message = {"type": "sighted", "sighting": {"kind": "product", "url": f"{shop}/late", "heading": "Lamp"}}
        assert await shopper.in_content_script(page, f"chrome.runtime.sendMessage({json.dumps(message)})") is False
        assert len(relay.events) == 3

        await page.close()
        await shopper.agree_to("*://*/*")
        await shopper.options.get_by_role("switch", name="All shops").click()
        await eventually(lambda: relay.browsed[3:] == [off_page.url])
        await shopper.options.get_by_role("switch", name="All shops").click()
        await eventually(
            lambda: shopper.options.evaluate("chrome.permissions.getAll().then(all => !all.origins.length)")
        )
        assert await shopper.registered() == []

        assert "CANARY" not in repr(relay.sent)
        assert not {"cookie", "referer"} & {name.lower() for sent in relay.sent for name in sent.headers}

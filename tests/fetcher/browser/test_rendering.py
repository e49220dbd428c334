import asyncio
import time

import psutil
import pytest
from aiohttp import web

from pricewire.core.messages.leases import FailureKind
from pricewire.core.rules import Rule
from tests.fetcher.recipes.builds import Table
from tests.fetcher.rig import open_rig, read_rightly
from tests.fetcher.shops import Ajax, Shop, html, json_ld, serving
from tests.support import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
LOAD = "const load = () => json('/api/offers/' + location.pathname.slice(3)).then(o => show(o.cents, o.inStock));"
FAR_DOWN = "box.querySelector('.price').style.marginTop = '4000px';"


def shop_with(script, placeholder="$1.99", **parts):
    members = {name: lambda self, product, part=part: part for name, part in parts.items()}
    members |= {"script": LOAD + script, "offer": lambda self, product: (placeholder, "")}
    return type("Scripted", (Ajax,), members)()


PAGES = {
    "a timer": shop_with("setTimeout(load, 1500);"),
    "a chain of waits": shop_with("""(async () => {
        for (const ms of [150, 150]) await new Promise(done => setTimeout(done, ms));
        load(); })();"""),
    "animation frames": shop_with("requestAnimationFrame(() => requestAnimationFrame(load));"),
    "an XMLHttpRequest": shop_with("""const xhr = new XMLHttpRequest();
        xhr.onload = () => show(JSON.parse(xhr.response).cents);
        xhr.open('GET', '/api/offers/kettle'); xhr.send();"""),
    "polling": shop_with("setInterval(load, 100);"),
    "polling by timeouts": shop_with(
        "let n = 0; (function poll() { fetch('/n?' + n++); setTimeout(poll, 50); })(); load();"
    ),
    "being seen": shop_with(
        FAR_DOWN + "new IntersectionObserver(([e]) => e.isIntersecting && load()).observe(box.querySelector('.price'));"
    ),
    "a scroll": shop_with(FAR_DOWN + "addEventListener('scroll', () => scrollY > 2000 && load());", placeholder=""),
    "a refusal of cookies": shop_with(
        "reject.onclick = () => { consent.remove(); load(); }; accept.onclick = () => fetch('/accepted');",
        extra="""<div id="consent">We use cookies.
            <button id="accept">Accept all</button><button id="reject">Reject all</button></div>""",
    ),
    "a dialog that hides the page": shop_with(
        "load();", head="<style>main {display: none}</style>", extra="</div></main><div>Cookies? <button>OK</button>"
    ),
    "a shadow tree": shop_with(
        """json('/api/offers/kettle').then(o => {
            box.querySelector('.price').attachShadow({mode: 'open'}).innerHTML = `<b>${money(o.cents)}</b>`;
            box.querySelector('.stock').textContent = 'In stock'; });"""
    ),
    "styles that hide and strike": shop_with(
        """json('/api/offers/kettle').then(o => { show(o.cents); box.querySelector('.price').innerHTML =
            `<span class=a>$19.00</span> <span class=b>$21.00</span> <span class=c>${money(o.cents)}</span>`; });""",
        head="<style>.a {display: none} .b {text-decoration: line-through}</style>",
    ),
    "a refresh": shop_with(
        "location.search && load();",
        extra="<script>location.search || document.write(refresh)</script>",
        head="""<script>refresh = '<meta http-equiv="refresh" content="1; url=?again=1">'</script>""",
    ),
    "an alert box": shop_with("alert('Welcome'); load();"),
}


@pytest.mark.parametrize("behind", PAGES)
async def test_the_price_is_found_behind(rig, behind):
    async with PAGES[behind].open() as shop:
        began = time.monotonic()
        await read_rightly(rig, shop, shop.products[:1])
        assert time.monotonic() - began < 40, "the render ran until its time was up"
        assert not shop.hits("/accepted")


async def test_a_slow_reply_overwrites_an_old_price_that_is_also_declared(rig):
    class Slow(Ajax):
        def head(self, product):
            return json_ld(product, "31.00")

        def offer(self, product):
            return "$31.00", "In stock"

        async def api(self, request):
            await asyncio.sleep(1.5)
            return await super().api(request)

    async with Slow().open() as shop:
        await read_rightly(rig, shop, shop.products[:1])


@pytest.mark.parametrize(
    ("script", "head"),
    [
        ("import('/m/box.js').then(box => box.start());", ""),
        ("setInterval(() => {}, 50); show(199); import('/m/outer.js').then(box => box.start());", ""),
        ("import('/m/box.js').then(box => box.start());", '<link rel="modulepreload" href="/m/box.js">'),
        (
            """const link = Object.assign(document.createElement('link'), {rel: 'stylesheet', href: '/m/box.css'});
            link.onload = () => import('/m/box.js').then(box => box.start());
            addEventListener('load', () => document.head.append(link));""",
            "",
        ),
    ],
    ids=["alone", "through another, on a page that polls", "preloaded", "after its style sheet"],
)
async def test_a_module_that_is_imported_slowly_is_waited_for(rig, script, head):
    def slowly(text, content_type="text/javascript"):
        async def answer(request):
            await asyncio.sleep(0.7)
            return web.Response(text=text, content_type=content_type)

        return answer

    async with shop_with(script, head=head).open() as shop:
        shop.overrides["/m/box.js"] = slowly("export const start = () => load();")
        shop.overrides["/m/outer.js"] = slowly("export { start } from './box.js';")
        shop.overrides["/m/box.css"] = slowly("b {color: red}", "text/css")
        await read_rightly(rig, shop, shop.products[:1])


async def test_a_module_that_the_page_s_own_frame_imports_is_waited_for(rig):
    async def frame(request):
        return html("<p class=price>$1.99</p><script>import('/m/box.js')</script>")

    async def module(request):
        await asyncio.sleep(0.7)
        text = f"document.querySelector('p').textContent = '${shop.products[0].price}';"
        return web.Response(text=text, content_type="text/javascript")

    async with shop_with("", placeholder="", extra='<iframe src="/box"></iframe>').open() as shop:
        shop.overrides |= {"/box": frame, "/m/box.js": module}
        assert (await rig.read(shop.url(shop.products[0]))).price == shop.products[0].price


async def test_a_render_does_not_take_its_price_from_the_browser_s_cache(rig):
    class Cacheable(Table):
        async def api(self, request):
            return web.json_response(await super().api(request), headers={"Cache-Control": "max-age=600"})

    async with Cacheable().open() as shop:
        for product in (*shop.products[:2], shop.products[0]):
            product.cents += 100
            assert (await rig.read(shop.url(product), rule=Rule(browser=True))).price == product.price


async def test_the_placeholder_of_a_page_whose_script_is_not_sent_is_no_price(rig):
    async def broken(request):
        raise web.HTTPBadGateway

    async with shop_with("load();").open() as shop:
        shop.overrides["/app.js"] = broken
        assert (await rig.fetch(shop.url(shop.products[0]))).failure is FailureKind.SERVER


@pytest.mark.parametrize(
    ("encoding", "words"), [("shift_jis", "在庫切れ"), ("windows-1251", "Нет в наличии"), ("windows-1252", "Épuisé")]
)
async def test_an_outside_script_is_read_in_its_page_s_encoding(rig, encoding, words):
    async def answer(request):
        if request.path == "/app.js":
            return web.Response(body=f"stock.textContent = '{words}'".encode(encoding), content_type="text/javascript")
        page = '<title>Jug</title><h1>Jug</h1><p>20.00 EUR</p><p id="stock"></p><script src="/app.js"></script>'
        return web.Response(body=page.encode(), content_type="text/html", charset=encoding)

    async with serving(answer) as origin:
        assert (await rig.read(f"{origin}/p/jug")).availability == "out_of_stock"


async def test_an_idle_browser_is_closed_and_started_again(monkeypatch):
    def browsers():
        return {child.pid for child in psutil.Process().children(recursive=True)} - others

    monkeypatch.setattr("pricewire.fetcher.browser.pool.IDLE_SECONDS", 0.5)
    others = {child.pid for child in psutil.Process().children(recursive=True)}
    async with open_rig() as rig, Ajax().open() as shop:
        for product in shop.products[:2]:
            assert await read_rightly(rig, shop, [product]) == ["browser"]
            assert browsers()
            await eventually(lambda: not browsers())


async def test_a_quiet_page_without_a_price_is_not_waited_for(rig):
    async with shop_with("", placeholder="Call for price").open() as shop:
        began = time.monotonic()
        assert (await rig.read(shop.url(shop.products[0]))).status == "no_price"
        assert time.monotonic() - began < 40


async def test_images_fonts_and_media_are_not_loaded(rig):
    head = "<style>@font-face {font-family: f; src: url(/heavy/f.woff2)} h1 {font-family: f}</style>"
    extra = '<img src="/heavy/a.png"><video src="/heavy/v.mp4" autoplay muted preload="auto"></video>'
    async with shop_with("document.body.innerText; load();", head=head, extra=extra).open() as shop:
        await read_rightly(rig, shop, shop.products[:1])
        assert not shop.hits("/heavy")


async def test_shops_on_one_host_share_no_cookies(rig):
    async with shop_with("document.cookie = 'seen=1;path=/'; load();").open() as one, Ajax().open() as other:
        await read_rightly(rig, one, one.products[:1])
        await read_rightly(rig, other, other.products[:1])
        assert one.requests[-1].cookies == {"seen": "1"}
        assert not any(request.cookies for request in other.requests)


async def test_a_page_cannot_reach_an_address_that_the_guard_refuses(rig):
    reached = []

    async def note(request):
        reached.append(request.path)
        return html("")

    async with serving(note, "127.0.0.2") as barred:
        script = f"""fetch('{barred}/fetch').catch(() => {{}}).then(() => fetch('/hop')).catch(() => {{}}).then(load);
            new WebSocket('{barred.replace("http", "ws")}/socket');"""
        async with shop_with(script, extra=f'<iframe src="{barred}/frame"></iframe>').open() as shop:

            async def hop(request):
                raise web.HTTPFound(f"{barred}/redirected")

            shop.overrides["/hop"] = hop
            await read_rightly(rig, shop, shop.products[:1])
        async with shop_with(f"location = '{barred}/page';").open() as shop:
            assert (await rig.read(shop.url(shop.products[0]))).status == "refused"
    assert not reached


async def test_a_redirect_by_script_is_followed_and_obeys_robots(rig):
    shop = shop_with("location.pathname === '/p/fan' ? load() : location.replace('/hop' + location.pathname);")
    shop.robots = "User-agent: *\nDisallow: /p/radio"

    async def hop(request):
        raise web.HTTPFound("/p/fan" if "kettle" in request.path else "/p/radio")

    shop.overrides = dict.fromkeys(("/hop/p/kettle", "/hop/p/tent"), hop)
    async with shop.open():
        result = await rig.fetch(shop.url(shop.find("kettle")))
        assert (result.reading.price, result.moved_to) == (shop.find("fan").price, None)
        assert (await rig.read(shop.url(shop.find("tent")))).status == "disallowed"
        assert not shop.hits("/p/radio")


async def test_a_shop_that_answers_only_browsers_is_asked_by_the_browser(rig):
    class Picky(Shop):
        def page(self, product, request):
            return super().page(product, request) if "Sec-Fetch-Mode" in request.headers else html("", status=403)

    async with Picky().open() as shop:
        assert await read_rightly(rig, shop, shop.products[:3]) == ["browser"] * 3
        assert shop.hits("/p/") == 1 + 3
        assert all("Pricewire/" in request.headers["User-Agent"] for request in shop.requests)


async def test_a_rule_s_steps_are_taken_and_one_that_fails_is_reported(rig):
    extra = '<select id="size"><option>S</option><option value="l">Large</option></select><a id="quote">Quote</a>'
    script = "quote.onclick = () => setTimeout(() => show(size.value === 'l' ? 7700 : 5500), 50);"
    steps = [{"action": "choose", "css": "#size", "value": "Large"}, {"action": "click", "css": "#quote"}]
    async with shop_with(script, extra=extra).open() as shop:
        url = shop.url(shop.products[0])
        assert (await rig.read(url, rule=Rule(steps=[*steps, {"action": "wait", "css": ".price span"}]))).price == 77
        reading = await rig.read(url, rule=Rule(steps=[{"action": "click", "css": "#absent"}]))
        assert (reading.status, reading.price) == ("error", None)
        assert "step 1" in reading.detail


async def test_a_rule_s_locale_headers_and_cookies_reach_every_tier_and_no_recipe(rig):
    rule = Rule(locale="en_US", headers={"X-Pass": "open-sesame"}, cookies={"store": "north-side"})
    async with Ajax().open() as shop:
        results = [await rig.fetch(shop.url(product), rule=rule) for product in shop.products[:1] * 2]
        assert [result.reading.via for result in results] == ["browser", "replay"]
        for request in shop.requests:
            assert (request.headers["X-Pass"], request.cookies["store"]) == ("open-sesame", "north-side")
            assert request.headers["Accept-Language"].startswith("en-US")
        assert not any(secret in results[0].model_dump_json() for secret in ("open-sesame", "north-side"))


async def test_a_rule_can_pin_a_shop_to_the_browser_or_a_price_to_a_reply(rig):
    async with Ajax().open() as shop:
        shop.reply = lambda product: {"cents": product.cents, "inStock": True, "trade": {"net": "12.50"}}
        rule = Rule(browser=True, price={"json_path": "$.trade.net"})
        readings = [await rig.read(shop.url(product), rule=rule) for product in shop.products[:3]]
        assert {(str(reading.price), reading.via) for reading in readings} == {("12.50", "browser")}


async def test_a_rule_s_proxy_carries_the_page_and_its_requests(rig):
    async with Ajax().open() as shop, Ajax().open() as proxy:
        proxy.products[0].cents = 777
        assert str((await rig.read(shop.url(shop.products[0]), rule=Rule(proxy=proxy.origin))).price) == "7.77"
        assert not shop.requests


async def test_a_page_that_polls_is_left_once_it_is_read(rig):
    script = "load(); setInterval(() => fetch('/poll'), 20);"
    async with shop_with(script).open() as shop:
        await read_rightly(rig, shop, shop.products[:1])
        async with Ajax().open() as other:
            await read_rightly(rig, other, other.products[:1])
            polls = shop.hits("/poll")
            await read_rightly(rig, other, other.products[1:2])
        assert shop.hits("/poll") == polls > 0


async def test_a_lease_that_queues_for_the_browser_starts_its_fetch_when_its_turn_is_near(rig):
    async with Shop().open() as shop:
        await rig.read(shop.url(shop.products[0]))
        shop.requests.clear()
        shop.script = " "
        await asyncio.gather(*(rig.read(shop.url(product), rule=Rule(browser=True)) for product in shop.products))
        paths = [request.path for request in shop.requests]
        assert paths.index("/app.js") < paths.index(f"/p/{shop.products[-1].slug}")


def browsers():
    children = psutil.Process().children(recursive=True)
    return {child for child in children if child.status() != "zombie" and "--remote-debugging-pipe" in child.cmdline()}


async def test_hung_pages_and_dead_browsers_are_replaced_and_none_is_left():
    before = browsers()
    async with open_rig(render_timeout=2) as rig, shop_with("while (true);").open() as hung, Shop().open() as shop:

        async def is_read():
            return (await rig.read(shop.url(shop.products[0]), render=True)).status == "ok"

        assert (await rig.fetch(hung.url(hung.products[0]))).failure is FailureKind.BROWSER
        await eventually(is_read)
        for browser in browsers() - before:
            browser.kill()
        await eventually(is_read)
        assert browsers() - before
    await eventually(lambda: not browsers() - before)


@pytest.mark.parametrize("store", ["localStorage.was", "sessionStorage.was", "document.cookie"])
async def test_what_one_offer_s_page_stores_does_not_reach_the_next(rig, store):
    async with shop_with(f"{store} ? show(100) : load(); {store} = 'a=1; path=/';").open() as shop:
        for product in shop.products[:3]:
            assert (await rig.read(shop.url(product), rule=Rule(browser=True))).price == product.price


@pytest.mark.parametrize("slug", ["apple-watch-9", "olive-oil", "track-jacket"])
async def test_a_product_s_name_does_not_excuse_its_failed_request(rig, slug):
    async def broken(request):
        raise web.HTTPServiceUnavailable

    async with shop_with("load();").open() as shop:
        shop.products[0].slug, shop.api = slug, broken
        assert (await rig.fetch(shop.url(shop.products[0]))).failure is FailureKind.SERVER

"""Shops on which a careless recipe would read a wrong price. `read_rightly` fails on any."""

import pytest
from aiohttp import web

from pricewire.core.messages.leases import FailureKind
from tests.fetcher.recipes.builds import StockInPage, TokenFromApi, TokenInPage
from tests.fetcher.rig import learned, read_rightly
from tests.fetcher.shops import OFFER, Ajax, Shop

pytestmark = pytest.mark.asyncio(loop_scope="module")


class TwoPrices(Ajax):
    script = OFFER + ".then(o => show(o.b, true, o.a));"

    def reply(self, product):
        return {"a": product.listed or product.cents, "b": product.cents}


class OptionalSale(Ajax):
    script = OFFER + ".then(o => show(o.salePrice ?? o.price, true, o.price));"

    def reply(self, product):
        return {"price": product.listed, "salePrice": product.cents} if product.listed else {"price": product.cents}


class Discount(Ajax):
    script = OFFER + ".then(o => show(o.price - o.discount));"

    def reply(self, product):
        return {"price": product.listed or product.cents, "discount": product.listed and product.listed - product.cents}


class SaleFlag(Ajax):
    script = OFFER + ".then(o => show(o.f ? o.low : o.high));"

    def reply(self, product):
        on_sale = bool(product.listed)
        return {"high": product.listed or product.cents, "low": product.cents - 900 * (not on_sale), "f": on_sale}


class SalePeriod(Ajax):
    script = OFFER + ".then(o => show(new Date(o.sale.endsAt) > Date.now() ? o.sale.price : o.price));"

    def reply(self, product):
        if product.listed:
            return {"price": product.listed, "sale": {"price": product.cents, "endsAt": "2999-01-01T00:00:00Z"}}
        return {"price": product.cents, "sale": {"price": product.cents - 900, "endsAt": "2020-01-01T00:00:00Z"}}


class LowerOfTwo(Ajax):
    script = OFFER + ".then(o => show(Math.min(o.x, o.y)));"

    def reply(self, product):
        return {"x": product.listed or product.cents, "y": product.cents if product.listed else 99999}


class PromotionOverStaticPrice(Shop):
    script = "json('/api/promo/' + location.pathname.slice(3)).then(o => o.promo && show(o.promo));"

    def offer(self, product):
        return f"${(product.listed or product.cents) / 100:.2f}", product.stock

    async def api(self, request):
        product = self.find(request.path.rpartition("/")[2])
        return {"promo": product.cents if product.listed else None}


class CachedPage(Ajax):
    def offer(self, product):
        return f"${(product.listed or product.cents) / 100:.2f}", product.stock


class InlineOverwrite(CachedPage):
    script = "box.querySelector('.price').firstChild.data = money(livePrice);"

    def extra(self, product):
        return f"<script>var livePrice = {product.cents};</script>"


class ScriptOnSaleOnly(CachedPage):
    script = ""

    def extra(self, product):
        script = f"<script>document.querySelector('.price').textContent = '${product.price}'</script>"
        return script if product.listed else ""


@pytest.mark.parametrize(
    "build",
    [
        TwoPrices,
        OptionalSale,
        SaleFlag,
        SalePeriod,
        LowerOfTwo,
        CachedPage,
        PromotionOverStaticPrice,
        Discount,
        InlineOverwrite,
    ],
)
async def test_prices_that_agreed_and_then_part(rig, build):
    async with build().open() as shop:
        tier = "http" if build is InlineOverwrite else "replay"
        product, _ = await learned(rig, shop, tier)
        product.listed, product.cents = product.cents, product.cents - 700
        assert (await read_rightly(rig, shop, [product] * 2))[-1] == tier
        product.listed, product.cents = 0, product.listed
        await read_rightly(rig, shop, [product])


async def test_a_plain_page_that_gains_a_script_is_rendered(rig):
    async with ScriptOnSaleOnly().open() as shop:
        product = shop.products[0]
        assert await read_rightly(rig, shop, [product]) == ["http"]
        product.listed, product.cents = product.cents, product.cents - 700
        assert await read_rightly(rig, shop, [product] * 2) == ["browser", "http"]


async def test_a_replay_gives_the_struck_out_price_too(rig):
    async with TwoPrices().open() as shop:
        for product in shop.products:
            product.listed = product.cents + 1000
        first, _ = await learned(rig, shop)
        assert (await rig.read(shop.url(first))).list_price == first.price + 10


async def test_an_id_that_only_another_request_gives_is_followed(rig):
    class Resolving(Ajax):
        script = """json('/api/route?path=' + location.pathname).then(({id}) => json('/api/offers/' + id))
            .then(o => show(o.cents, o.inStock));"""

        async def api(self, request):
            if request.path == "/api/route":
                return {"id": self.find(request.query["path"][3:]).id}
            return await super().api(request)

    async with Resolving().open() as shop:
        assert set(await read_rightly(rig, shop, shop.products[:4])) == {"browser"}
        for product in shop.products:
            product.cents += 100
        assert set(await read_rightly(rig, shop, shop.products[:4])) == {"replay"}


async def test_a_product_that_only_a_cookie_names_is_asked_for_with_that_cookie(rig):
    class ByCookie(Ajax):
        script = """document.cookie = 'seen=' + location.pathname.slice(3) + ';path=/';
            json('/api/price').then(o => show(o.cents, o.inStock));"""

        def asked(self, request):
            return self.find(request.cookies["seen"])

    async with ByCookie().open() as shop:
        await learned(rig, shop)


async def test_an_expired_token_is_taken_from_the_page_again(rig):
    async with TokenInPage().open() as shop:
        await learned(rig, shop)
        shop.sessions.clear()
        assert await read_rightly(rig, shop, shop.products[:2]) == ["replay"] * 2


async def test_a_token_that_changes_is_not_sent_again(rig):
    async with TokenFromApi().open() as shop:
        first, _ = await learned(rig, shop)
        shop.token = "t0k3n-second"
        assert (await read_rightly(rig, shop, [first] * 2))[-1] == "replay"


async def test_an_endpoint_that_moves_is_learned_again(rig):
    class Moving(Ajax):
        version = "v1"
        script = property(lambda self: Ajax.script.replace("/api/", f"/api/{self.version}/"))

        async def api(self, request):
            if self.version not in request.path:
                raise web.HTTPNotFound
            return await super().api(request)

    async with Moving().open() as shop:
        await learned(rig, shop)
        shop.version = "v2"
        assert await read_rightly(rig, shop, shop.products[:1] * 2) == ["browser", "replay"]


async def test_a_change_of_unit_and_a_jump_go_to_the_browser(rig):
    async with Ajax().open() as shop:
        await learned(rig, shop)
        shop.products[0].cents *= 5
        assert await read_rightly(rig, shop, shop.products[:2]) == ["browser", "replay"]
        shop.script = shop.script.replace("o.cents", "Math.round(o.cents * 100)")
        shop.reply = lambda product: {"cents": float(product.price), "inStock": True}
        assert await read_rightly(rig, shop, shop.products[1:2] * 2) == ["browser", "replay"]


class Disallowed(Ajax):
    robots = "User-agent: *\nDisallow: /api/"


class AddsToCart(Ajax):
    script = "post('/api/cart/add/' + location.pathname.slice(3), {}).then(o => show(o.cents));"


class UnexplainedPost(Ajax):
    script = "post('/api/x/' + location.pathname.slice(3), {}).then(o => show(o.cents));"


class ReservesByGet(Ajax):
    script = "json('/api/price/reserve/' + location.pathname.slice(3)).then(o => show(o.cents));"


class Mutates(Ajax):
    script = """post('/api/graphql/' + location.pathname.slice(3), {query: 'mutation Price { quote { cents } }'})
        .then(o => show(o.cents));"""


@pytest.mark.parametrize("build", [Disallowed, AddsToCart, UnexplainedPost, ReservesByGet, Mutates])
async def test_requests_that_may_not_be_replayed_never_are(rig, build):
    async with build().open() as shop:
        assert set(await read_rightly(rig, shop, shop.products[:2] * 2)) == {"browser"}
        assert shop.hits("/api/") == 4


async def test_a_shop_that_answers_replays_differently_stays_on_the_browser(rig):
    class Fussy(Ajax):
        def reply(self, product):
            return {"cents": product.cents + 500 * ("Sec-Fetch-Mode" not in self.requests[-1].headers), "inStock": True}

    async with Fussy().open() as shop:
        assert set(await read_rightly(rig, shop, shop.products[:3] * 2)) == {"browser"}
        assert shop.hits("/api/") == 6 + 3


@pytest.mark.parametrize("is_learned", [False, True])
async def test_the_placeholder_of_a_page_whose_request_fails_is_no_price(rig, is_learned):
    async def broken(request):
        raise web.HTTPServiceUnavailable

    async with StockInPage().open() as shop:
        if is_learned:
            await learned(rig, shop)
        shop.api = broken
        result = await rig.fetch(shop.url(shop.products[0]))
        assert (result.reading.status, result.reading.price, result.failure) == ("error", None, FailureKind.SERVER)


async def test_a_product_that_has_gone_is_not_read_from_its_api(rig):
    async with Ajax().open() as shop:
        await learned(rig, shop)
        assert (await rig.read(shop.url(shop.products.pop(0)))).status == "gone"


@pytest.mark.parametrize(
    ("usual", "changed", "shows"),
    [
        ({}, {"price": 1999}, "show(more.price ?? o.cents)"),
        ({"now": None}, {"now": 1999}, "show(more.now ?? o.cents)"),
        ({"state": "OK"}, {"state": "NONE"}, "show(o.cents, more.state == 'OK')"),
        ({"n": 4}, {"n": 0}, "show(o.cents, more.n > 0)"),
    ],
)
async def test_a_second_request_with_no_telling_name_is_watched(rig, usual, changed, shows):
    special = set()

    class TwoRequests(Ajax):
        script = f"Promise.all([{OFFER}, {OFFER.replace('offers', 'context')}]).then(([o, more]) => {shows});"

        async def api(self, request):
            product = self.asked(request)
            if "context" in request.path:
                return changed if product.id in special else usual
            return {"cents": 2499 if product.id in special else product.cents}

    async with TwoRequests().open() as shop:
        await learned(rig, shop)
        special.add((product := shop.products[0]).id)
        product.cents, product.in_stock = (1999, True) if 1999 in changed.values() else (2499, False)
        await read_rightly(rig, shop, [product])


async def test_a_currency_in_the_price_s_own_text_is_watched(rig):
    class Formatted(Ajax):
        script = OFFER + ".then(o => { show(1); box.querySelector('.price').textContent = o.formatted; });"

        def reply(self, product):
            return {"formatted": f"{self.currency[:2]}${product.price}"}

    async with Formatted().open() as shop:
        await learned(rig, shop)
        shop.currency = "CAD"
        await read_rightly(rig, shop, shop.products[:1])


async def test_a_shop_with_one_list_of_what_is_sold_out_is_read_rightly(rig):
    class Listed(Ajax):
        script = f"Promise.all([{OFFER}, json('/soldout.json')]).then(([o, s]) => show(o.cents, !s.includes(o.id)));"

        async def api(self, request):
            if request.path == "/soldout.json":
                return [product.id for product in self.products if not product.in_stock]
            return {"id": self.asked(request).id, "cents": self.asked(request).cents}

    async with Listed().open() as shop:
        await read_rightly(rig, shop, shop.products[:3])
        shop.products[2].in_stock = False
        await read_rightly(rig, shop, shop.products[:3])


async def test_a_counter_that_a_script_writes_beside_a_static_price_costs_no_browser(rig):
    class Counted(Shop):
        script = "views.textContent = '412 views';"

        def extra(self, product):
            return '<p id="views"></p>'

    async with Counted().open() as shop:
        await learned(rig, shop, "http")

import base64
import hashlib
import random
from email.utils import formatdate

import pytest
from aiohttp import web

from tests.fetcher.recipes.builds import BUILDS
from tests.fetcher.rig import learned, read_rightly
from tests.fetcher.shops import SHOW, Ajax, Shop
from tests.support import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.mark.parametrize("build", BUILDS)
async def test_one_visit_teaches_an_offer(rig, build):
    async with build().open() as shop:
        product, _ = await learned(rig, shop)
        product.cents -= 305
        assert await read_rightly(rig, shop, [product]) == ["replay"]
        product.in_stock = False
        assert (await read_rightly(rig, shop, [product] * 2))[-1] == "replay"


async def test_a_page_without_scripts_or_styles_needs_no_browser(rig):
    async with Shop().open() as shop:
        assert await read_rightly(rig, shop, shop.products[:3] * 2) == ["http"] * 6
        assert shop.hits("/p/") == 6


class Noisy(Shop):
    script = "document.title += '';"

    def __init__(self):
        super().__init__()
        self.chance, self.nonce = random.Random(3), "5e1a90c4d2"

    def extra(self, product):
        card = '<li><a href="/p/{0.slug}">{0.title}</a> ${0.price}</li>'
        cards = "".join(map(card.format, self.chance.sample(self.products[2:], 3)))
        token = base64.b64encode(self.chance.randbytes(30)).decode()
        return f"""<input type="hidden" name="csrf" value="{token}"><i data-nonce="{self.nonce}"></i>
<p class="watching">{self.chance.randrange(6, 9000)} people are looking</p><!-- served at {formatdate(usegmt=True)} -->
</div><div><h2>Related products</h2><ul class="cards">{cards}</ul>"""


async def test_noise_costs_no_render_and_is_found_once_for_the_shop(rig):
    async with Noisy().open() as shop:
        products = await learned(rig, shop, "http")
        assert shop.hits("/p/") == 5
        products[0].cents += 150
        assert await read_rightly(rig, shop, products * 2) == ["http"] * 4


async def test_a_token_that_lasts_for_hours_is_learned_when_it_first_changes(rig):
    async with Noisy().open() as shop:
        first, _ = await learned(rig, shop, "http")
        tiers = []
        for shop.nonce in ("77ab03f9e1", "0c9d5e8b14", "b3f2a6d7c0"):
            tiers += await read_rightly(rig, shop, [first])
        assert tiers == ["browser", "http", "http"]


@pytest.mark.parametrize(("caching", "fetches"), [("max-age=3600", 1), ("no-cache", 3)])
async def test_a_second_render_reuses_the_files_that_it_may(rig, caching, fetches):
    async def script(request):
        return web.Response(text=SHOW + Ajax.script, content_type="text/javascript", headers={"Cache-Control": caching})

    async with Ajax().open() as shop:
        shop.overrides["/app.js"] = script
        await read_rightly(rig, shop, shop.products[:2])
        assert shop.hits("/app.js") == fetches


@pytest.mark.parametrize("is_honest", [True, False])
async def test_a_validator_is_used_only_if_it_is_a_hash_of_the_body(rig, is_honest):
    answers = []

    class Validated(Ajax):
        async def api(self, request):
            reply = web.json_response(self.reply(self.asked(request)))
            etag = f'"{hashlib.md5(reply.body).hexdigest() if is_honest else "v1"}"'
            unchanged = request.headers.get("If-None-Match") == etag or "If-Modified-Since" in request.headers
            answers.append(web.Response(status=304) if unchanged else reply)
            answers[-1].headers.update({"ETag": etag, "Last-Modified": "Mon, 03 Mar 2025 09:00:00 GMT"})
            return answers[-1]

    async with Validated().open() as shop:
        first, _ = await learned(rig, shop)
        assert (answers[-1].status == 304) is is_honest
        first.cents += 100
        assert await read_rightly(rig, shop, [first]) == ["replay"]


async def test_a_busy_shop_whose_replies_decide_everything_is_spared_its_pages(rig):
    async with Ajax().open() as shop:
        products = await learned(rig, shop)

        async def skips_the_page():
            await read_rightly(rig, shop, products * 20)
            pages = shop.hits("/p/")
            products[0].cents += 1
            return await read_rightly(rig, shop, products[:1]) == ["replay"] and shop.hits("/p/") == pages

        await eventually(skips_the_page)

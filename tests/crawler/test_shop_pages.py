"""What real shops put around their products: variants, copies, forms, shuffled recommendations and feeds."""

import asyncio
import json
import random

import pytest

from pricewire.fetcher.crawling.sitemaps import read_sitemap
from tests.crawler.site import Crawl, crawl, open_site, page, price_of, product
from tests.support import eventually

SIZES = {"s": "10.00", "m": "12.00"}


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


def shirt(request):
    offers = [{"price": price, "priceCurrency": "USD", "url": f"/shirt?size={size}"} for size, price in SIZES.items()]
    data = json.dumps({"@context": "https://schema.org", "@type": "Product", "name": "Shirt", "offers": offers})
    price = SIZES.get(request.query.get("size"), "10.00")
    body = f'<h1>Shirt</h1><p class="price">${price}</p><button>Add to cart</button>'
    return page(head=f'<script type="application/ld+json">{data}</script>{canonical("/shirt")}', body=body)


@pytest.mark.parametrize("variants", [True, False])
async def test_variants_make_offers_and_copies_and_forms_do_not(api, variants):
    mug = product("Mug", "8.00", "/mug/reviews/add/", head=canonical("/mug"))
    pages = {"/": page("/shirt", "/mug", "/mug?path=20", "/mug?path=20_27"), "/shirt": shirt, "/mug": mug}
    async with open_site(pages, product("Mug", "8.00")) as site:
        done = await crawl(api, site.url(), track=True, variants=variants)
        expected = {"/mug": "8.00", "/shirt": "10.00"}
        expected |= {f"/shirt?size={size}": price for size, price in SIZES.items() if variants}
        assert {path: await price_of(api, site.url(path)) for path in await done.pages(only="products")} == expected
        assert done.report["products"] == (await api.get("/v1/status"))["offers"] == len(expected)


async def test_other_products_on_a_page_are_no_change(api):
    chance, price = random.Random(1), ["8.00"]

    def cards(count):
        card = '<li><a href="/{0}"><h3>Teapot number {0}</h3></a><p>${0}.00</p></li>'
        return "<ul>" + "".join(card.format(number) for number in chance.sample(range(20, 26), count)) + "</ul>"

    pages = {
        "/": lambda _: page("/mug", body=cards(6)),
        "/mug": lambda _: product("Mug", price[0], body=f"<section><h2>Related products</h2>{cards(3)}</section>"),
    }
    async with open_site(pages, page()) as site:
        watching = await Crawl.start(api, site.url(), mode="incremental", revisit_seconds=0.1)
        await eventually(lambda: min(site.fetched.count(path) for path in pages) > 3)
        price[0] = "9.00"

        async def changes():
            return [change["url"] for change in (await api.get(f"{watching.path}/changes"))["changes"]]

        assert await eventually(changes) == [site.url("/mug")]


async def test_a_crawl_that_ran_out_of_time_is_resumed(api):
    released = asyncio.Event()

    async def held(request):
        await released.wait()
        return page()

    async with open_site({"/": page(*(f"/{number}" for number in range(12)))}, held) as site:
        timed = await crawl(api, site.url(), max_seconds=2)
        assert (timed.report["ended_by"], timed.report["resumable"]) == ("max_seconds", True)
        released.set()
        while timed.report["resumable"]:
            await api.post(f"{timed.path}/resume")
            await timed.until(lambda report: report["state"] == "done")
        assert (timed.report["pages"], timed.report["ended_by"], site.fetched.count("/")) == (13, None, 1)


async def test_a_crawl_without_a_page_says_why(api):
    async with open_site() as site:
        assert "404" in (await crawl(api, site.url())).report["failure"]


@pytest.mark.parametrize(
    "feed",
    [
        '<rss version="2.0"><channel><link>/</link><item><link> /a </link></item></channel></rss>',
        '<feed xmlns="http://www.w3.org/2005/Atom"><link href="/"/><entry><link rel="edit" href="/e"/>'
        '<link href="/a"/></entry></feed>',
    ],
)
def test_a_feed_is_a_sitemap(feed):
    assert read_sitemap(feed.encode(), "https://shop.example/feed", expected=True).pages == ["https://shop.example/a"]

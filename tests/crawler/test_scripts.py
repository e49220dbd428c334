"""Links and prices that exist only in a browser."""

import asyncio

from aiohttp import web

from tests.crawler.site import crawl, file, open_site, page, price_of, product

ADD = """<ul id="list"></ul><script>
    const list = document.getElementById("list");
    const add = (href) => list.insertAdjacentHTML("beforeend", `<li style="height:900px"><a href="${href}">item</a>`);
    let shown = 0;
    const more = async () => shown < 4 && add(await (await fetch(`/api?n=${++shown}&${location.pathname}`)).text());
    </script>"""


async def item(request):
    await asyncio.sleep(0.3 * (request.query["n"] == "3"))
    return web.Response(text=f"{list(request.query)[1]}/item/{request.query['n']}")


async def test_scripts_scrolling_and_buttons_give_up_their_links_and_nothing_is_bought(api):
    dangers = """
        <form method="post" action="/order"><button>Load more</button><button type="button"
            onclick="fetch('/order')">Next</button></form>
        <form method="post" action="/order" id="f"></form>
        <button onclick="f.submit(); f.requestSubmit()">Show more</button>
        <button onclick="fetch('/order')">Add to cart</button>
        <button onclick="fetch('/order')">Buy more</button>
        <div class="checkout-steps"><p><button onclick="fetch('/order')">Next</button></p></div>"""
    scrolled = """<div id="end">end</div><script>
        new IntersectionObserver(([it]) => it.isIntersecting && more()).observe(end)</script>"""
    pages = {
        "/": page("/made", "/more", "/next", "/scroll", "/leave", "/danger", "/moved"),
        "/made": page(body=f"{ADD}<script>setTimeout(() => add('/made/item/1'), 200)</script>"),
        "/more": page(body=f'{ADD}<button onclick="more()">Load more…</button>'),
        "/next": page(body=f"""{ADD}<a href="#" onclick="list.innerHTML = ''; more()">Next ›</a>"""),
        "/scroll": page(body=ADD + scrolled),
        "/leave": page(body="""<button onclick="location = '/leave/item/1'">Next page</button>"""),
        "/moved": page(body="<script>location.replace('/moved/item/1')</script>"),
        "/danger": page(body=dangers),
        "/api": item,
    }
    async with open_site(pages, page()) as site:
        found = await (await crawl(api, site.url())).pages()
    counts = {"made": 1, "more": 4, "next": 4, "scroll": 4, "leave": 1, "moved": 1}
    expected = {f"/{name}/item/{n + 1}" for name, count in counts.items() for n in range(count)}
    assert {path for path in found if "/item/" in path} == expected
    assert not [request for request in site.requests if "/order" in request]
    assert [site.requests.count(path) for path in ("/made", "/more", "/leave/item/1")] == [1, 1, 1]


async def test_a_static_site_pays_for_a_few_samples_only(api):
    script = '<script src="/site.js"></script>'
    banner = b"fetch('/rendered'); document.body.insertAdjacentHTML('beforeend', '<a href=/consent>Cookies</a>')"
    paths = [f"/article/{n}" for n in range(30)]
    pages = {"/": page(*paths), "/site.js": file(banner, "text/javascript"), "/rendered": file(b""), "/consent": page()}
    async with open_site(pages, page("/", "/article/0", body=script)) as site:
        done = await crawl(api, site.url())
        assert site.requests.count("/rendered") == 3
        ranks = {path: it["rank"] for path, it in (await done.pages()).items()}
        assert ranks["/consent"] > 0.9 * ranks["/"]  # every page has the banner's link, rendered or not

        site.requests.clear()
        await crawl(api, site.url(), render=False)
        assert "/site.js" not in site.requests


async def test_pages_that_all_differ_a_little_are_not_all_samples(api):
    def article(request):
        return page("/", body=f"<div id='{request.path}'>Text</div><script>fetch('/rendered')</script>")

    paths = [f"/article/{'x' * n}" for n in range(1, 41)]
    async with open_site({"/": page(*paths), "/rendered": file(b"")}, article) as site:
        await crawl(api, site.url())
    assert 0 < site.requests.count("/rendered") < 20


async def test_a_stale_static_price_never_becomes_an_offers(api):
    script = """<script>fetch("/price").then((reply) => reply.text()).then((price) => {
        document.querySelector(".price").textContent = "$" + price;
        document.querySelector("[type='application/ld+json']").remove();
    })</script>"""
    paths = [f"/p/{n}" for n in range(5)]
    async with open_site({"/": page(*paths), "/price": file(b"24.50")}, product("Lamp", "99.00", body=script)) as site:
        await crawl(api, site.url())
        assert [await price_of(api, site.url(path)) for path in paths] == ["24.50"] * 5

        site.pages["/price"] = file(b"", status=500)
        site.fallback = product("Lamp", "99.00", body=script.replace("reply.text()", "reply.json()"))
        assert (await crawl(api, site.url("/p/broken"))).report["products"] == 0


async def test_products_that_only_a_browser_shows_are_all_found(api):
    script = """<h1>Lamp</h1><p>A lamp of brass and linen, for a desk or for a bedside table. It takes any bulb.</p>
        <div id="box"></div><script src="/box.js"></script>"""
    box = b"""box.innerHTML = '<p class="price">$24.50</p><button>Add to cart</button>'"""
    paths = [f"/p/{n}" for n in range(4)]
    async with open_site({"/": page(*paths), "/box.js": file(box, "text/javascript")}, page(body=script)) as site:
        assert (await crawl(api, site.url())).report["products"] == 4


async def test_every_product_of_the_demo_shops_is_found_by_links_alone(api, shops):
    await crawl(api, *(f"{shop.origin}/" for shop in shops), sitemaps=False)
    for shop in shops:
        for slug, listed in shop.products.items():
            assert await price_of(api, shop.url(slug)) == str(listed.price)

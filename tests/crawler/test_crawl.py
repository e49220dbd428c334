"""Whole crawls of small sites, through the API."""

import asyncio
import gzip
import random
import secrets
from collections import Counter

import networkx
import pytest
from aiohttp import web

from pricewire.bus.topics import RESULTS
from pricewire.core.urls import shop_of
from pricewire.crawler.bloom import BloomFilter
from pricewire.crawler.recording import record
from pricewire.crawler.seen import SeenUrls
from pricewire.crawler.service import Crawler
from pricewire.runtime.tasks import running
from tests.crawler.site import Crawl, crawl, file, open_site, page, price_of, product, redirect
from tests.support import eventually


def random_site(size, seed=1):
    """A graph, and pages that link so and answer after uneven times."""
    chance = random.Random(seed)
    graph = networkx.DiGraph((f"/n/{n}", f"/n/{chance.randrange(size)}") for n in range(size) for _ in range(3))

    async def answer(request):
        await asyncio.sleep(chance.random() ** 4 * 0.05)
        return page(*graph[request.path])

    return graph, dict.fromkeys(graph, answer)


def urlset(*urls, root="urlset", entry="url"):
    return f"<{root}>{''.join(f'<{entry}><loc>{url}</loc></{entry}>' for url in urls)}</{root}>".encode()


async def test_pages_are_fetched_once_each_level_by_level_and_limits_are_exact(pricewire, each_database):
    graph, pages = random_site(120)
    depths = networkx.single_source_shortest_path_length(graph, "/n/0")
    async with pricewire(shop_concurrency=8, **each_database) as api, open_site(pages) as site:
        found = await (await crawl(api, site.url("/n/0"))).pages()
        assert {path: it["depth"] for path, it in found.items()} == depths
        assert sorted(site.fetched) == sorted(depths)
        assert [depths[path] for path in site.fetched] == sorted(depths.values())
        expected = networkx.pagerank(graph.subgraph(depths), tol=1e-6 / len(depths))
        assert {path: it["rank"] for path, it in found.items()} == pytest.approx(expected, abs=1e-6)

        site.requests.clear()
        limited = await crawl(api, site.url("/n/0"), max_pages=25)
        assert [depths[path] for path in site.fetched] == sorted(depths.values())[:25]
        assert (limited.report["pages"], limited.report["ended_by"]) == (25, "max_pages")

        for most in (0, 2):
            site.requests.clear()
            await crawl(api, site.url("/n/0"), max_depth=most)
            assert sorted(site.fetched) == sorted(path for path in depths if depths[path] <= most)


async def test_a_slow_shop_holds_up_others_only_where_a_limit_depends_on_it(api):
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return page(fast.url("/2"))

    chain = {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page()}
    async with open_site(chain) as fast, open_site({"/": slow}) as late:
        unlimited = await Crawl.start(api, fast.url(), late.url())
        await unlimited.until(lambda report: report["pages"] == 4)
        limited = await Crawl.start(api, fast.url(), late.url(), max_depth=2)
        await limited.until(lambda report: report["pages"] == 1)
        release.set()
        await limited.until(lambda report: report["state"] == "done")
        assert (await limited.pages())["/3"]["depth"] == 2


async def test_the_graph_has_only_html_pages_and_sees_through_redirects_and_copies(api):
    canonical = '<link rel="canonical" href="/b">'
    async with open_site({"/": page()}) as outside:
        pages = {
            "/robots.txt": file(b"User-agent: *\nDisallow: /private"),
            "/": page("/a", "/a#x", "/old", "/gone", "/data", "/private", "/away", "/broken", "/loop", outside.url()),
            "/a": page("/b?view=print", "/a", body='<a href="/secret" rel="nofollow">x</a>'),
            "/old": redirect("/older", 302),
            "/older": redirect("/b"),
            "/b": page("/c"),
            "/b?view=print": page("/c", head=canonical),
            "/c": page("/secret", head='<meta name="robots" content="nofollow">'),
            "/data": file(b"{}", "application/json"),
            "/away": redirect(outside.url()),
            "/broken": file(b"", status=500),
            "/loop": redirect("/loop"),
        }
        async with open_site(pages) as site:
            done = await crawl(api, site.url())
    found = await done.pages()
    graph = networkx.DiGraph([("/", "/a"), ("/", "/b"), ("/a", "/a"), ("/a", "/b"), ("/b", "/c")])
    ranks = {path: it["rank"] for path, it in found.items() if it["rank"]}
    assert ranks == pytest.approx(networkx.pagerank(graph, tol=1e-9), abs=1e-5)
    assert found["/b"]["depth"] == 1
    assert set(await done.pages(only="failed")) == {"/gone", "/private", "/away", "/broken", "/loop"}
    assert set(await done.pages(prefix=site.url("/old"))) == {"/old", "/older"}
    assert not outside.requests
    assert not {"/private", "/secret"} & set(site.requests)
    assert {path for path, count in Counter(site.fetched).items() if count > 1} == {"/broken", "/loop"}
    top = (await api.get(f"{done.path}/ranks", limit=1))["pages"]
    assert [it["url"] for it in top] == [site.url(max(ranks, key=ranks.get))]


async def test_sitemaps_list_pages_that_nothing_links_to(api):
    async with open_site(fallback=page()) as site, open_site(fallback=page()) as plain:
        index = urlset(site.url("/sitemap-1.xml.gz"), site.url("/sitemaps"), root="sitemapindex", entry="sitemap")
        site.pages = {
            "/robots.txt": file(f"Sitemap: {site.url('/sitemaps')}".encode()),
            "/sitemaps": file(index, "application/xml"),
            "/sitemap-1.xml.gz": file(gzip.compress(urlset(site.url("/1"), plain.url("/no"))), "application/gzip"),
        }
        await crawl(api, site.url())
        assert (site.fetched, plain.requests) == (["/", "/1"], [])

        plain.pages["/sitemap.xml"] = file(urlset(plain.url("/2")), "text/xml")
        assert (await crawl(api, plain.url(), max_pages=2)).report["pages"] == 2
        await crawl(api, plain.url("/inner"), max_depth=1)
        await crawl(api, plain.url("/sitemap.xml"))
        assert plain.fetched == ["/", "/2", "/inner", "/2"]


async def test_a_page_limit_spares_the_sitemaps_that_it_does_not_need(api):
    async with open_site(fallback=page()) as site:
        parts = {
            f"/sitemap-{n}": file(urlset(*(site.url(f"/{n}/{m}") for m in range(5))), "text/xml") for n in range(50)
        }
        index = urlset(*map(site.url, parts), root="sitemapindex", entry="sitemap")
        site.pages = parts | {"/": page("/linked"), "/sitemap.xml": file(index, "text/xml")}
        await crawl(api, site.url(), max_pages=10)
    assert (site.fetched[:2], len(site.fetched)) == (["/", "/linked"], 10)
    assert [path for path in site.requests if path in parts] == ["/sitemap-0", "/sitemap-1"]


async def test_a_few_broken_pages_do_not_stall_a_crawl(api):
    broken = {f"/broken/{n}": file(b"", status=500) for n in range(6)}
    async with open_site({"/": page(*broken, "/1"), "/1": page("/2")} | broken, page()) as site:
        done = await crawl(api, site.url())
    assert (done.report["pages"], done.report["failed"]) == (3, 6)


async def test_traps_are_bounded_and_cost_no_real_page(api):
    def endless(request):
        query, path = request.query, request.path
        if path.startswith("/calendar/"):
            year, month = map(int, path.split("/")[2:4])
            days = (f"/calendar/{year}/{month}/{day}" for day in range(1, 29))
            return page(f"/calendar/{year + month // 12}/{month % 12 + 1}", *days)
        if path == "/shoes":
            return page(*(f"{request.raw_path}&option{n}={len(query)}" for n in range(6)))
        if path == "/list":
            number = int(query["page"])
            return page(f"/list?page={number + 1}", *[f"/real/{number}"] * (number <= 30))
        if path.startswith("/help/"):
            return page("more/", "again/")
        if path.startswith("/tour/"):
            return page(*(f"/tour/{n}?visit={secrets.token_hex(12)}0a&sid={secrets.token_hex(8)}a" for n in range(3)))
        if path.startswith("/hop/"):
            return web.Response(status=302, headers={"Location": f"/hop/{int(path[5:]) + 1}"})
        return page()

    home = page("/calendar/2024/1", "/shoes?color=red", "/list?page=1", "/help/", "/tour/0", "/hop/0")
    async with open_site({"/": home}, endless) as site:
        done = await crawl(api, site.url(), trap_limit=20)
    sections = Counter(path[1:].split("/")[0].split("?")[0] for path in site.fetched)
    assert sections.pop("real") == 30
    assert sections.pop("list") < 60
    assert max(sections.values()) < 2 * 20, sections
    assert done.report["trapped"]


async def test_products_become_offers_with_the_price_of_that_fetch(api):
    pages = {
        "/": page("/kettle?from=home", "/lamp", "/mug", "/about"),
        "/about": page("/lamp"),
        "/kettle": product("Kettle", "19.99"),
        "/kettle?from=home": product("Kettle", "19.99", head='<link rel="canonical" href="/kettle">'),
        "/lamp": product("Lamp", "45.00"),
        "/mug": product("Mug", "7.50", head='<link rel="canonical" href="/about">'),
    }
    async with open_site(pages) as site:
        await crawl(api, site.url(), track=True)
        prices = [await price_of(api, site.url(path)) for path in ("/kettle", "/lamp", "/mug")]
    assert prices == ["19.99", "45.00", "7.50"]
    assert (await api.get("/v1/status"))["offers"] == 3
    assert site.fetched.count("/kettle") == site.fetched.count("/lamp") == 1
    offers = await api.node.database.read(
        lambda it: it.exec_driver_sql("SELECT url, tracked, views FROM offers JOIN offer_plans ON offer_id = id").all()
    )
    assert all(offer.tracked for offer in offers)
    assert {offer.url: offer.views for offer in offers}[site.url("/lamp")] == pytest.approx(1, abs=0.01)


async def test_a_listing_gives_its_own_products_on_all_its_pages(api):
    async with open_site(fallback=product("Thing", "5.00", "/related")) as other:
        menu = '<nav><a href="/featured">Featured</a></nav>'
        pages = {
            "/list": page("/1", body=f'{menu}<a href="/list?page=2">Next</a>'),
            "/list?page=2": page("/2", other.url("/3"), body=menu),
        }
        async with open_site(pages, other.fallback) as site:
            done = await crawl(api, site.url("/list"), listing=True)
    assert sorted(site.fetched + other.fetched) == ["/1", "/2", "/3", "/list", "/list?page=2"]
    assert done.report["products"] == 3


async def test_a_word_list_blocks_and_flags(api):
    pages = {
        "/": page("/bad", "/odd", "/essex"),
        "/bad": product("Chips", "5.00", "/behind", body="<p>在线赌场</p>"),
        "/odd": page("/fine", body="<p>КАЗИНО</p>"),
        "/essex": page(body="<p>Essex</p>"),
    }
    async with open_site(pages, page()) as site:
        done = await crawl(api, site.url(), block_words=["赌场", "sex"], flag_words=["казино"])
    marked = {path: (it["outcome"], it["words"]) for path, it in (await done.pages(only="flagged")).items()}
    assert marked == {"/bad": ("blocked", ["赌场"]), "/odd": ("page", ["казино"])}
    assert sorted(site.fetched) == ["/", "/bad", "/essex", "/fine", "/odd"]
    assert [done.report[name] for name in ("blocked", "flagged", "products")] == [1, 1, 0]


async def test_a_focused_crawl_takes_the_promising_links_first(api):
    noise = [f"/x/{n}" for n in range(100)]
    cards = "".join(f'<li><a href="/y/{n}">Thing</a> $5.00</li>' for n in range(10))
    pages = {
        "/": page(*noise, body='<a href="/z/1">Shop</a><a href="/z/2">All about tea</a>'),
        "/z/1": page(body=f"<ul>{cards}</ul>"),
        "/z/2": page("/z/3", body="<p>Tea, and more tea."),
    } | {f"/y/{n}": product("Thing", "5.00") for n in range(10)}
    async with open_site(pages, page()) as site:
        assert (await crawl(api, site.url(), mode="focused", max_pages=50)).report["products"] == 10
        site.requests.clear()
        await crawl(api, site.url(), mode="focused", keywords=["tea"], max_pages=40)
        assert "/z/3" in site.fetched


async def test_an_incremental_crawl_reports_changes_and_follows_each_rate(pricewire, each_database):
    pages = {
        "/": page("/still", "/edited", "/removed", "/flaky", "/busy"),
        "/busy": lambda request: page(body=secrets.token_hex()),
    }
    async with pricewire(**each_database) as api, open_site(pages, page()) as site:
        watching = await Crawl.start(api, site.url(), mode="incremental", revisit_seconds=0.1)
        await watching.until(lambda report: report["pages"] == 6)
        site.pages |= {"/edited": page("/added"), "/removed": file(b"", status=404), "/flaky": file(b"", status=403)}

        async def changes():
            found = (await api.get(f"{watching.path}/changes"))["changes"]
            return [(it["change"], it["url"].removeprefix(site.origin)) for it in found if "busy" not in it["url"]]

        async def all_seen():
            return len(await changes()) >= 3 and site.fetched.count("/busy") > site.fetched.count("/still") + 1

        await eventually(all_seen)
        assert sorted(await changes()) == [("changed", "/edited"), ("new", "/added"), ("removed", "/removed")]
        assert (await api.post(f"{watching.path}/stop"))["pages"] == 6


async def test_revisits_go_by_rank(pricewire):
    pages = {"/": page("/low", "/middle", "/high"), "/low": page("/middle", "/high"), "/middle": page("/high")}
    async with pricewire(shop_concurrency=1) as api, open_site(pages, page()) as site:
        watching = await Crawl.start(api, site.url(), mode="incremental")

        async def ranked():
            return (await api.get(f"{watching.path}/ranks"))["pages"]

        await eventually(ranked)
        await api.node.database.write(lambda it: it.exec_driver_sql("UPDATE crawl_pages SET due_at = 0").close())
        await eventually(lambda: len(site.fetched) == 8)
    assert site.fetched[4:] == ["/high", "/middle", "/low", "/"]


async def test_pause_resume_stop_and_the_time_limit(api):
    gate = asyncio.Event()

    async def held(request):
        await gate.wait()
        return page()

    paths = [f"/{n}" for n in range(40)]
    async with open_site({"/": page(*paths)}, held) as site:
        steered = await Crawl.start(api, site.url())
        await eventually(lambda: len(site.fetched) == 9)
        assert (await api.post(f"{steered.path}/pause"))["state"] == "paused"
        tasks = "SELECT count(*) = 0 FROM crawl_tasks"
        await eventually(lambda: api.node.database.read(lambda it: it.exec_driver_sql(tasks).scalar()))
        gate.set()
        await steered.until(lambda report: report["pages"] == 9)
        assert (len(site.fetched), steered.report["queued"]) == (9, 33)  # the sitemap is one
        assert (await crawl(api, site.url())).path == steered.path
        assert sorted(site.fetched) == sorted(["/", *paths])
        assert (await api.request("POST", f"{steered.path}/resume")).status == 422

        gate.clear()
        assert (await crawl(api, site.url(), max_seconds=0.3)).report["ended_by"] == "max_seconds"
        stopped = await Crawl.start(api, site.url())
        assert (await api.post(f"{stopped.path}/stop"))["state"] == "stopped"
        await api.call("DELETE", stopped.path)
        gate.set()
        assert len((await api.get("/v1/crawls"))["crawls"]) == 2
        assert (await api.request("GET", f"{stopped.path}/pages")).status == 404


async def test_a_false_hit_of_the_saved_filter_is_put_right(api, home):
    async def mistaken_about_all(request):
        """The crawler opens its filter with the first result, so there is time to leave it one."""
        newest = "SELECT token FROM crawls ORDER BY id DESC"
        token = await api.node.database.read(lambda it: it.exec_driver_sql(newest).scalar())
        bloom = BloomFilter(10)
        bloom.add_many(map(site.url, paths))
        (home / "crawls").mkdir(exist_ok=True)
        bloom.save(home / "crawls" / f"{token}.bloom")
        return page(*paths)

    paths = ["/plain", "/listed", "/tracked"]
    async with open_site({"/": mistaken_about_all}, page()) as site:
        site.pages["/sitemap.xml"] = file(urlset(site.url("/listed")), "text/xml")
        await api.call("PATCH", "/v1/offers", [{"url": site.url("/tracked"), "tracked": True}])
        assert set(await (await crawl(api, site.url())).pages()) == {"/", "/sitemap.xml", "/listed", "/tracked"}
        assert "/plain" in await (await crawl(api, site.url(), exact=True)).pages()


async def test_several_crawlers_and_repeated_results_change_nothing(pricewire, each_database, tmp_path):
    graph, pages = random_site(80, seed=2)
    reachable = networkx.single_source_shortest_path_length(graph, "/n/0")
    async with pricewire(shop_concurrency=8, **each_database) as api, open_site(pages) as site:
        node = api.node

        async def record_again(results):
            if finished := [result for result in results if result.order]:
                crawl_id = finished[0].order.crawl_id
                seen = await node.database.read(SeenUrls.open, crawl_id, tmp_path)
                await node.database.write(record, node.bus, crawl_id, finished, seen, finished[0].started_at)

        rival = Crawler(node.settings, node.database, node.bus)
        async with running(node.bus.consume(RESULTS, "rival", record_again), rival._maintain()):
            done = await crawl(api, site.url("/n/0"))
    assert sorted(site.fetched) == sorted(reachable)
    assert (done.report["pages"], done.report["queued"]) == (len(reachable), 0)


async def test_bad_plans_are_refused(api):
    async with open_site() as site:
        for plan in ({"seeds": []}, {"seeds": ["mailto:x"]}, {"max_pages": 0}, {"keywords": ["tea"]}, {"depth": 1}):
            assert (await api.request("POST", "/v1/crawls", {"seeds": [site.url()]} | plan)).status == 422
        shopper = api.with_key(await api.new_key("extension"))
        assert (await shopper.request("POST", "/v1/crawls", {"seeds": [site.url()]})).status == 403


async def test_a_crawl_respects_rules_and_pauses(api):
    names = ("lamp", "vase", "stool")
    cards = "".join(f'<li><a href="/p/{name}">{name}</a><p class="price">$9.00</p></li>' for name in names * 4)
    pages = {f"/p/{name}": product(name, "40.00", body='<b class="club">$32.00</b>') for name in names}
    async with open_site(pages | {"/": page(body=f"<ul>{cards}</ul>")}) as site:
        lamp, vase, stool = map(site.url, pages)
        await api.call("PATCH", f"/v1/shops/{shop_of(lamp)}", {"rule": {"price": {"css": ".price"}}})
        await api.call(
            "PATCH", "/v1/offers", [{"url": lamp, "rule": {"price": {"css": ".club"}}}, {"url": vase, "paused": True}]
        )
        assert (await api.fresh_price(lamp))["price"] == "32.00"
        await crawl(api, site.url())
        assert await price_of(api, stool) == "40.00"
        assert ([point["price"] for point in await api.history(lamp)], await api.history(vase)) == (["32.00"], [])
        assert (await api.request("GET", "/v1/history", url=site.url())).status == 404

"""A round of a whole shop through each kind of source, honest and lying, with the real fetcher."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web
from sqlalchemy import select, update

from pricewire.core.clock import DAY
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.scheduler import offer_plans
from tests.fetcher.bulk.shops import (
    CatalogueShop,
    Item,
    ShopifyLike,
    TakingIds,
    WithFeed,
    WithListings,
    WithUcp,
    WooLike,
)
from tests.scheduler.bulk.rounds import Rounds, pages_among, tracking, until_idle
from tests.support import eventually
from tests.support.server import run_cli


@pytest.mark.parametrize(
    ("kind", "size", "source_requests"),
    [(ShopifyLike, 260, 2), (WooLike, 110, 2), (WithListings, 100, 3), (WithFeed, 30, 1), (WithUcp, 40, 2)],
)
async def test_a_round_asks_the_source_and_the_pages_that_changed(pricewire, kind, size, source_requests):
    async with tracking(pricewire(), shop := kind(size)) as rounds:
        if kind is WithFeed:
            await rounds.api.call("PATCH", f"/v1/shops/{shop.name}", {"feed": f"{shop.origin}/feed.xml"})
        await rounds.recheck()
        fetches = (await rounds.api.get("/v1/status"))["fetches"]
        shop.change(3)
        shop.change(size // 7 * 7 - 1, by=0, in_stock=False)
        requests = await rounds.recheck()
        pages = pages_among(requests)
        assert (len(requests) - len(pages), await rounds.wrong()) == (source_requests, [])
        assert {3, size // 7 * 7 - 1} <= set(pages)
        assert len(pages) <= 3  # one may be an audit
        assert sum(row.via == "bulk" for row in (await rounds.stored()).values()) == size - len(pages)
        assert (await rounds.api.get("/v1/status"))["fetches"] == fetches + size
        assert await rounds.points() == size + 2


async def test_a_pages_own_request_is_asked_for_as_many_ids_as_it_answers(pricewire, home):
    shop = TakingIds(12)
    shop.most = 6
    async with tracking(pricewire(), shop) as rounds:
        await rounds.recheck()
        shop.change(2)
        shop.change(9, by=0, in_stock=False)
        requests = await rounds.recheck()
        assert [path.count(",") + 1 for path in requests if "," in path] == [6, 6]
        assert (await rounds.wrong(), {2, 9} <= set(pages_among(requests))) == ([], True)
        shown = await run_cli(home, "shops", "show", shop.name, "--json", server=rounds.api.address)
        (source,) = json.loads(shown.stdout)["sources"]
        assert (source["kind"], source["ids_per_request"], source["offers"]) == ("own_request", 6, 12)


async def test_what_is_known_of_a_source_outlasts_a_restart(pricewire, each_database, home):
    async with (shop := WooLike(30)).open():
        async with pricewire(**each_database) as api:
            await api.call("PATCH", "/v1/offers", [{"url": url, "tracked": True} for url in shop.urls()])
            await until_idle(api)
            await Rounds(api, shop).recheck()
        async with pricewire(**each_database) as api:
            rounds = Rounds(api, shop)
            shop.change(5)
            assert (len(await rounds.recheck()), await rounds.wrong()) == (2, [])

            async def saves_requests():
                return (await rounds.details())["prices_per_request"] > 1

            await eventually(saves_requests)
            shown = (await run_cli(home, "shops", "show", shop.name, server=api.address)).stdout
            assert all(text in shown for text in ("rices per request", "for 30 tracked offers", "WooCommerce"))
            await api.call("DELETE", f"/v1/shops/{shop.name}/recipes")
            assert (await rounds.details())["sources"] == []


async def test_a_few_offers_are_not_worth_a_catalogue(pricewire):
    async with tracking(pricewire(), shop := ShopifyLike(20_000), [5, 9000, 19_000]) as rounds:
        assert len(await rounds.recheck()) == 3
        scattered = range(100, 20_000, 1000)
        shop.requests.clear()
        await rounds.api.call("PATCH", "/v1/offers", [{"url": shop.url(n), "tracked": True} for n in scattered])
        await until_idle(rounds.api)
        requests = [*shop.requests]
        for _ in range(4):
            requests += await rounds.recheck()
        assert sum("products.json" in path for path in requests) < 10  # at most one short search, of 80 pages
        assert not any("products.json" in path for path in await rounds.recheck())


async def test_no_platform_is_asked_that_was_not_shown_nor_one_that_robots_txt_closes(pricewire):
    closed = ShopifyLike(25)
    closed.robots = "User-agent: *\nDisallow: /products.json\nDisallow: /.well-known/\n"
    for shop, others in ((CatalogueShop(25), ["/.well-known/ucp"]), (closed, [])):
        async with tracking(pricewire(), shop) as rounds:
            asked = [*shop.requests, *await rounds.recheck(shop.urls())]
            assert [path for path in asked if not path.startswith(("/products/", "/robots"))] == others
            assert len(pages_among(asked)) == 50


def cut_short(response):
    return web.Response(body=response.body[: len(response.body) // 2], content_type="application/json")


LIES = {
    "another currency": lambda shop: setattr(shop, "currency", "CAD"),
    "before tax": lambda shop: setattr(
        shop, "listed", lambda: [replace(item, cents=item.cents * 100 // 119) for item in shop.items.values()]
    ),
    "cut short": lambda shop: setattr(shop, "tamper", cut_short),
    "an old copy": lambda shop: setattr(shop, "tamper", lambda reply: reply.headers.update(Age="7200") or reply),
    "closed": lambda shop: setattr(shop, "tamper", lambda _: web.Response(status=403)),
    "empty": lambda shop: setattr(shop, "listed", list),
}


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize("lie", LIES)
async def test_a_source_that_lies_changes_nothing_and_fires_nothing(pricewire, lie, from_the_start):
    shop = WooLike(20)
    if from_the_start:
        LIES[lie](shop)
    async with tracking(pricewire(), shop) as rounds:
        await rounds.api.post("/v1/alerts", {"shop": shop.name, "any_change": True, "cooldown": 0})
        await rounds.recheck()
        LIES[lie](shop)
        shop.change(4)
        await rounds.recheck()
        assert (await rounds.wrong(), await rounds.points()) == ([], 21)
        assert {(row.via, row.currency) for row in (await rounds.stored()).values()} == {("http", "USD")}
        assert len((await rounds.api.get("/v1/notifications"))["notifications"]) == 1
        assert (await rounds.details())["state"] == "ok"


async def test_an_entry_that_leaves_out_a_products_variants_does_not_confirm_it(pricewire):
    shop, stock = WooLike(20), {"S": "InStock", "M": "OutOfStock"}

    def sizes(item):
        offer = {"@type": "Offer", "price": item.price, "priceCurrency": "USD"}
        variants = [
            {"@type": "Product", "name": size, "sku": size, "offers": offer | {"availability": state}}
            for size, state in stock.items()
        ]
        group = {"@type": "ProductGroup", "name": f"Kettle number {item.number}", "hasVariant": variants}
        return f'<script type="application/ld+json">{json.dumps(group)}</script>' * (item.number == 19)

    shop.page = lambda item: WooLike.page(shop, item) + sizes(item)
    async with tracking(pricewire(), shop) as rounds:
        await rounds.recheck()
        stock["M"] = "InStock"
        assert len(pages_among(await rounds.recheck())) <= 2
        listed = (await rounds.api.get("/v1/price", url=shop.url(19)))["variants"]
        assert [variant["availability"] for variant in listed] == ["in_stock"] * 2


async def test_a_discount_that_only_some_pages_apply_keeps_those_on_their_pages(pricewire):
    shop = WooLike(20)
    shop.listed = lambda: [replace(item, cents=item.cents + 200 * (n in (2, 3))) for n, item in shop.items.items()]
    async with tracking(pricewire(), shop) as rounds:
        for _ in range(2):
            pages = pages_among(await rounds.recheck())
            assert ({2, 3} <= set(pages), len(pages), await rounds.wrong()) == (True, 3, [])


@pytest.mark.parametrize("found_by", ["the audit of a round", "a view"])
async def test_one_disagreement_has_every_page_read(pricewire, found_by):
    async with tracking(pricewire(), shop := WooLike(20)) as rounds:
        await rounds.recheck()
        shop.listed = list(shop.items.values()).copy  # a cache that no longer changes
        for number in shop.items if found_by == "the audit of a round" else (5, 6, 15):
            shop.change(number)
        if found_by == "a view":
            await rounds.recheck([shop.url(5)])
        else:
            await rounds.recheck()
        assert await rounds.wrong() == []
        (source,) = (await rounds.details())["sources"]
        assert (source["offers"], source["reason"]) == (0, "a page changed and the source did not")
        assert len(pages_among(await rounds.recheck())) == 20


async def test_a_change_that_a_view_finds_first_is_no_disagreement(pricewire):
    async with tracking(pricewire(), shop := WooLike(20)) as rounds:
        await rounds.recheck()
        shop.change(5)
        assert len(await rounds.recheck([shop.url(5)])) == 2
        assert len(await rounds.recheck()) == 2


async def test_pages_that_shift_while_they_are_read_lose_nothing(pricewire):
    async with tracking(pricewire(), shop := WooLike(230)) as rounds:
        await rounds.recheck()

        def shift(response):
            newest = max(shop.items) + 1
            shop.items = {newest: Item(newest, 500)} | shop.items
            return response

        del shop.items[50], shop.items[51]
        shop.tamper = shift
        for number in (99, 100, 101, 102, 200, 201):
            shop.change(number)
        requests = await rounds.recheck()
        stored = await rounds.stored()
        assert (await rounds.wrong(), len(requests) < 20) == ([], True)
        assert [number for number, row in stored.items() if row.status != "ok"] == [50, 51]


async def test_cards_without_stock_answer_nothing(pricewire):
    shop = WithListings(20)
    shop.shows_stock = False
    async with tracking(pricewire(), shop) as rounds:
        shop.change(2, by=0, in_stock=False)
        assert (len(pages_among(await rounds.recheck())), await rounds.wrong()) == (20, [])


async def test_a_page_is_read_in_turn_and_before_an_alert(pricewire):
    async with tracking(pricewire(), shop := WooLike(20)) as rounds:
        api = rounds.api
        await api.post("/v1/alerts", {"url": shop.url(1), "below": "1"})
        await rounds.recheck()
        await rounds.recheck()
        plans = await api.node.database.read(lambda connection: connection.execute(select(offer_plans)).all())
        assert all(plan.bulk_until < plan.page_read_at + (1 if plan.alerts else 7) * DAY for plan in plans)
        assert [plan.due_at <= plan.bulk_until for plan in plans if plan.alerts] == [True]

        number = next(n for n, row in (await rounds.stored()).items() if row.via == "bulk" and n % 7)
        long_ago = update(readings).values(page_read_at=readings.c.page_read_at - DAY)
        await api.node.database.write(lambda connection: connection.execute(long_ago))
        shop.listed = list(shop.items.values()).copy
        shop.change(number, by=1500)
        await api.post("/v1/alerts", {"url": shop.url(number), "below": "20"})
        await until_idle(api)
        assert (await rounds.wrong(), (await api.get("/v1/notifications"))["notifications"]) == ([], [])


async def test_a_view_does_not_wait_for_a_slow_source(pricewire):
    async with tracking(pricewire(), shop := WooLike(20)) as rounds:
        await rounds.recheck()
        asked, may_answer, answer = asyncio.Event(), asyncio.Event(), shop.source

        async def slowly(request):
            asked.set()
            await may_answer.wait()
            return await answer(request)

        shop.source = slowly
        await rounds.api.post("/v1/offers/refresh", {"urls": shop.urls()})
        await asked.wait()
        shop.change(8)
        assert (await rounds.api.fresh_price(shop.url(8)))["price"] == shop.items[8].price
        may_answer.set()
        await until_idle(rounds.api)
        assert await rounds.wrong() == []


async def test_a_crawl_finds_products_by_the_source_and_later_new_ones(pricewire):
    async with (shop := WooLike(105)).open(), pricewire() as api:
        rounds = Rounds(api, shop)
        await api.post("/v1/crawls", {"seeds": [shop.origin], "track": True})

        async def ended():
            return (await api.get("/v1/crawls"))["crawls"][0]["state"] == "done"

        await eventually(ended)
        await until_idle(api)
        assert (await rounds.stored()).keys() == shop.items.keys()
        await api.call("DELETE", "/v1/offers", url=shop.url(7))
        shop.items[106] = Item(106, 700)
        assert len(await rounds.recheck()) < 8
        assert ((await rounds.stored()).keys() ^ shop.items.keys(), await rounds.wrong()) == ({7}, [])

"""What is lent, and in which order. No page here is ever fetched: the test takes the leases."""

from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.messages.commands import FetchPages, PageOrder
from pricewire.core.messages.crawl import CrawlOrder
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.products import product_offers
from tests.support.scripted import reading

LAMP = "https://a.example/lamp"


def pages(count, shop="a.example", kind="p"):
    return [f"https://{shop}/{kind}/{number}" for number in range(count)]


async def serve(fetcher, count, found=None):
    """Answer the next leases one by one, and return them."""
    leases = []
    for _ in range(count):
        leases.append(await fetcher.take_one())
        await fetcher.answer(leases[-1], found or reading("10"))
    await fetcher.settled()
    return leases


async def test_a_thousand_views_cause_one_fetch(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(*(f"{LAMP}?utm_source={number}" for number in range(500)))
        lease = await fetcher.take_one()
        await api.browse(*[LAMP] * 250)
        await fetcher.answer(lease, reading("10"))
        await fetcher.settled()
        await api.browse(*[LAMP] * 250)
        assert await fetcher.take(wait=0) == []
        status = await api.get("/v1/status")
        assert [status[name] for name in ("offers", "priced", "queued", "leased", "fetches")] == [1, 1, 0, 0, 1]
        why = await api.get("/v1/why", url=LAMP)
        assert (round(why["views"]), why["lane"]) == (1000, "background")


async def test_max_age_zero_wants_a_check_that_starts_afterwards(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(LAMP)
        early = await fetcher.take_one()
        await api.browse(LAMP, max_age=0)
        assert await fetcher.take(wait=0) == []
        await fetcher.answer(early, reading("10"))
        assert (await fetcher.take_one()).sequence > early.sequence


async def test_a_waiting_person_goes_first_then_the_hot_then_the_rest_in_order(scripted):
    async with scripted(shop_concurrency=1) as (api, fetcher):
        *cold, hot, awaited, tracked = pages(8)
        await api.call("PATCH", "/v1/offers", [{"url": tracked, "tracked": True}])
        for url in cold:
            await api.browse(url)
        await api.browse(*[hot] * 3)
        await api.get("/v1/price", url=awaited, wait=0.001)
        assert [offer["url"] for offer in (await api.get("/v1/queue"))["offers"]] == [awaited, hot, *cold, tracked]
        assert [lease.url for lease in await serve(fetcher, 8)] == [awaited, hot, *cold, tracked]


async def test_a_search_refreshes_its_results_by_rank(scripted):
    async with scripted(shop_concurrency=1) as (api, fetcher):
        results = pages(5)[::-1]
        await api.post("/v1/events", {"type": "search", "query": "lamp", "urls": results})
        assert [lease.url for lease in await serve(fetcher, 5)] == results


async def test_a_search_refreshes_the_stored_matches(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10", title="Brass desk lamp"))
        await fetcher.check("https://a.example/kettle", reading("10", title="Steel kettle"))
        await api.post("/v1/events", {"type": "search", "query": "LAMP desk", "max_age": 0})
        assert [lease.url for lease in await fetcher.take(10)] == [LAMP]


async def test_a_view_refreshes_the_same_product_elsewhere(scripted):
    async with scripted() as (api, fetcher):
        urls = [LAMP, "https://b.example/lamp", "https://c.example/other"]
        ids = [(await fetcher.check(url, reading("10"))).offer_id for url in urls]
        product = [{"offer_id": offer_id, "product_id": 7} for offer_id in ids[:2]]
        await api.node.database.write(upsert_rows, product_offers, product)
        await api.browse(LAMP, also=["https://d.example/lamp"], max_age=0)
        assert {lease.url for lease in await fetcher.take(10)} == {*urls[:2], "https://d.example/lamp"}


async def test_a_huge_shop_does_not_delay_another(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(*pages(1000))
        stuck = [await fetcher.take_one(), await fetcher.take_one()]
        await api.browse("https://b.example/lamp")
        assert {lease.shop for lease in stuck} == {"a.example"}
        assert [lease.shop for lease in await fetcher.take(100)] == ["b.example"]


async def test_the_crawl_goes_last_but_never_stops(scripted):
    async with scripted(shop_concurrency=1) as (api, fetcher):
        await api.browse(*pages(30))
        crawl = [PageOrder(url=url, order=CrawlOrder(crawl_id=0)) for url in pages(5, kind="c")]
        await api.node.bus.publish(COMMANDS, [FetchPages(pages=crawl)])
        await fetcher.settled()
        leases = await serve(fetcher, 20, reading(status="not_product"))
        assert [(turn, lease.url) for turn, lease in enumerate(leases) if lease.purpose == "crawl"] == [
            (9, crawl[0].url),
            (19, crawl[1].url),
        ]


async def test_a_product_that_a_crawl_meets_becomes_an_offer_without_another_fetch(scripted):
    async with scripted() as (api, fetcher):
        page = PageOrder(url=LAMP, order=CrawlOrder(crawl_id=0, track=True))
        await api.node.bus.publish(COMMANDS, [FetchPages(pages=[page])])
        await serve(fetcher, 1)
        await fetcher.settled()
        assert [point["price"] for point in await api.history(LAMP)] == ["10"]
        assert (await api.get("/v1/why", url=LAMP))["tracked"]
        assert await fetcher.take(wait=0) == []


async def test_a_full_queue_refuses_whole_requests_and_drops_nothing(scripted):
    async with scripted(queue_limit=5) as (api, fetcher):
        await api.browse(*pages(4))
        refused = await api.request("POST", "/v1/events", [{"type": "browse", "url": url} for url in pages(6)])
        assert (refused.status, refused.headers["Retry-After"]) == (429, "5")
        await api.browse(*pages(5))
        await api.browse(*pages(5))
        assert (await api.get("/v1/status"))["offers"] == 5
        assert {lease.url for lease in await serve(fetcher, 5)} == set(pages(5))
        await api.browse(*pages(5, kind="more"))


async def test_the_queue_survives_a_restart_and_lent_work_is_lent_again(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(*pages(3))
        lent = await fetcher.take_one()
    async with scripted() as (api, fetcher):
        leases = await serve(fetcher, 3)
        assert {lease.url for lease in leases} == set(pages(3))
        assert min(lease.sequence for lease in leases) > lent.sequence


async def test_a_pinned_offer_is_rechecked_and_a_paused_one_is_left_alone(scripted):
    async with scripted() as (api, fetcher):
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "pinned_interval": 1}])
        first, second = await serve(fetcher, 2)
        assert second.lent_at - first.lent_at >= 1
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "paused": True}])
        assert (await api.fresh_price(LAMP))["stale"]
        assert await fetcher.take(wait=0) == []


async def test_intervals_that_the_pace_cannot_meet_bring_a_warning(scripted):
    async with scripted(shop_delay=2) as (api, _):
        edits = [{"url": url, "pinned_interval": 10} for url in pages(6)]
        assert (await api.call("PATCH", "/v1/offers", edits[:4]))["warnings"] == []
        (warning,) = (await api.call("PATCH", "/v1/offers", edits))["warnings"]
        assert "at most 1800 times an hour" in warning
        assert "need 2160" in warning


async def test_background_rechecks_keep_to_their_budget(scripted):
    began = clock.now()
    async with scripted(recheck_budget=2 * 3600, recheck_min_interval=0.001) as (api, fetcher):
        await fetcher.check(LAMP, reading("10"))
        await api.node.database.write(heat, api.node.scheduler.store)
        leases = await serve(fetcher, 4)
        assert leases[-1].lent_at - began >= 4 / 2


async def test_with_no_budget_a_tracked_offer_still_keeps_its_longest_age(scripted):
    async with scripted(recheck_budget=0, recheck_min_interval=0.001, tracked_max_age=1) as (api, fetcher):
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "tracked": True}])
        (first,) = await serve(fetcher, 1)
        await api.node.database.write(heat, api.node.scheduler.store)
        assert (await fetcher.take_one()).lent_at - first.lent_at > 0.8


def heat(connection, store):
    """So much demand that the offer is always worth a recheck."""
    (plan,) = store.load_or_new(connection, [LAMP]).values()
    plan.count_view(1e15, plan.checked_at)
    store.save(connection, [plan], plan.checked_at)

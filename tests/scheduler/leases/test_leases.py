"""Leases, permits and what results do to them. No page here is ever fetched: the test takes the leases."""

import asyncio
from itertools import pairwise

import pytest
from sqlalchemy import select

from pricewire.core import clock
from pricewire.core.control import (
    Heartbeat,
    LeaseLost,
    ReleaseLeases,
    ReportRobots,
    ReportSent,
    ShopOnHold,
    TakeLeases,
    TakePermit,
)
from pricewire.core.messages.leases import FailureKind, Robots
from pricewire.storage.tables.scheduler import offer_plans
from tests.support import eventually
from tests.support.scripted import ScriptedFetcher, reading

LAMP, KETTLE, MOVED = (f"https://a.example/{name}" for name in ("lamp", "kettle", "moved"))


def beat(*leases):
    return Heartbeat(fetcher="one", tokens=[lease.token for lease in leases], capacity=4, has_browser=False, finished=0)


async def test_spacing_holds_across_fetchers_and_further_requests(scripted):
    async with scripted(shop_delay=0.05, shop_concurrency=3) as (api, _):
        await api.browse(*(f"{LAMP}/{number}" for number in range(6)))
        starts = []

        async def work(fetcher):
            for _ in range(2):
                (lease,) = await fetcher.control.call(TakeLeases(fetcher=fetcher.name, limit=5, wait=30))
                starts.append(clock.now())
                await fetcher.control.call(ReportRobots(token=lease.token, shop=lease.shop, robots=Robots()))
                await fetcher.control.call(ReportSent(token=lease.token))
                await fetcher.control.call(TakePermit(token=lease.token, url=f"{LAMP}/api"))
                starts.append(clock.now())
                await fetcher.control.call(ReportSent(token=lease.token))
                await fetcher.answer(lease, reading("10"))

        await asyncio.gather(*(work(ScriptedFetcher(api, name)) for name in "abc"))
        assert min(later - earlier for earlier, later in pairwise(starts)) >= 0.05


async def test_one_lease_finds_out_robots_txt_and_the_next_carry_it(scripted):
    async with scripted(shop_concurrency=5) as (api, fetcher):
        await api.browse(LAMP, KETTLE, MOVED)
        (first,) = await fetcher.control.call(TakeLeases(fetcher="one", limit=5, wait=30))
        assert first.permit.robots is None
        robots, learned_at = Robots(text="User-agent: *\nDisallow: /cart", crawl_delay=0.2), clock.now()
        await fetcher.control.call(ReportRobots(token=first.token, shop=first.shop, robots=robots))
        (second,) = await fetcher.take(5)
        assert (second.permit.robots, second.permit.paced) == (robots, True)
        assert second.lent_at - learned_at >= 0.2
    async with scripted() as (api, fetcher):
        assert (await fetcher.take_one()).permit.robots == robots
        await api.call("PATCH", "/v1/shops/a.example", {"ignore_robots": True})
        assert (await fetcher.take_one()).permit.robots == Robots()


async def test_a_request_to_another_shop_takes_that_shops_permit(scripted):
    async with scripted(shop_concurrency=1) as (api, fetcher):
        await api.browse(LAMP, "https://b.example/lamp")
        here, there = sorted(await fetcher.take(2), key=lambda lease: lease.shop)
        redirected = asyncio.ensure_future(
            fetcher.control.call(TakePermit(token=here.token, url="https://b.example/other"))
        )
        await api.get("/v1/status")
        assert not redirected.done()
        await fetcher.answer(there, reading("10"))
        assert (await redirected).robots == Robots()


async def test_retry_after_holds_the_whole_shop_even_over_a_restart(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(LAMP, KETTLE, MOVED)
        throttled, other = await fetcher.take_one(), await fetcher.take_one()
        await fetcher.answer(throttled, reading(status="blocked"), failure=FailureKind.THROTTLED, retry_after=600)
        await fetcher.settled()
        assert (await api.get("/v1/price", url=throttled.url))["status"] == "blocked"
        with pytest.raises(ShopOnHold):
            await fetcher.control.call(TakePermit(token=other.token, url=other.url))
    async with scripted() as (api, fetcher):
        assert await fetcher.take(wait=0) == []
        assert (await api.get("/v1/shops/a.example"))["state"] == "held"


async def test_a_paused_shop_lends_nothing_until_it_is_resumed(scripted):
    async with scripted() as (api, fetcher):
        await api.call("PATCH", "/v1/shops/a.example", {"paused": True})
        await api.browse(LAMP)
        assert await fetcher.take(wait=0) == []
        await api.call("PATCH", "/v1/shops/a.example", {"paused": False})
        assert (await fetcher.take_one()).url == LAMP


async def test_a_failure_is_retried_three_times_and_then_listed(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(LAMP)
        for attempt in range(4):
            lease = await fetcher.take_one()
            assert (lease.attempt, (await api.get("/v1/price", url=LAMP))["status"]) == (attempt, None)
            await fetcher.answer(lease, reading(status="error", detail="HTTP 503"), failure=FailureKind.SERVER)
        await fetcher.settled()
        assert await fetcher.take(wait=0) == []
        (failed,) = (await api.get("/v1/failures"))["offers"]
        assert (failed["url"], failed["detail"], bool(failed["next_check_at"])) == (LAMP, "HTTP 503", True)
        assert await api.post("/v1/failures/retry") == {"queued": 1, "paused": 0}
        await fetcher.answer(await fetcher.take_one(), reading("10"))
        await fetcher.settled()
        assert (await api.get("/v1/failures"))["offers"] == []


async def test_a_silent_fetchers_work_is_lent_again_and_its_late_answer_does_no_harm(scripted):
    async with scripted(lease_seconds=1) as (api, fetcher):
        await api.browse(LAMP)
        silent, again = await fetcher.take_one(), await fetcher.take_one()
        assert again.lent_at - silent.lent_at >= 1
        with pytest.raises(LeaseLost):
            await fetcher.control.call(TakePermit(token=silent.token, url=LAMP))
        await fetcher.answer(again, reading("11"))
        await fetcher.answer(silent, reading("10"))
        await fetcher.settled()
        assert [point["price"] for point in await api.history(LAMP)] == ["11"]


async def test_a_page_that_keeps_killing_fetchers_is_set_aside_until_refreshed(scripted):
    async with scripted(lease_seconds=1) as (api, fetcher):
        await api.browse(LAMP)
        for _ in range(3):
            await fetcher.take_one()
        assert "set aside" in (await api.get("/v1/price", url=LAMP, wait=60))["detail"]
        await fetcher.settled()
        await api.browse(LAMP, max_age=0)
        assert await fetcher.take(wait=0) == []
        await api.post("/v1/offers/refresh", {"urls": [LAMP]})
        assert (await fetcher.take_one()).url == LAMP


@pytest.mark.parametrize(("uptime", "lost"), [(3600, 0), (0, 1)])
async def test_a_late_result_counts_against_its_page_only_if_the_fetcher_has_restarted(scripted, uptime, lost):
    async with scripted(lease_seconds=3) as (api, fetcher):
        await api.browse(LAMP)
        await fetcher.take_one()
        await fetcher.control.call(beat().model_copy(update={"fetcher": fetcher.name, "tokens": (), "uptime": uptime}))
        await fetcher.take_one()
        assert await api.node.database.read(lambda on: on.scalar(select(offer_plans.c.lost_leases))) == lost


async def test_leases_that_are_given_back_do_not_count_against_their_page(scripted):
    async with scripted() as (api, fetcher):
        await api.browse(LAMP)
        for _ in range(5):
            await fetcher.control.call(ReleaseLeases(tokens=[(await fetcher.take_one()).token]))
        assert not (await api.get("/v1/why", url=LAMP))["set_aside"]


async def test_fetchers_are_listed_and_directed(scripted):
    async with scripted() as (api, fetcher):
        assert (await fetcher.control.call(beat())).directive == "run"
        await api.call("PATCH", "/v1/fetchers/one", {"directive": "drain"})
        assert (await fetcher.control.call(beat())).directive == "drain"
        (listed,) = (await api.get("/v1/fetchers"))["fetchers"]
        assert (listed["name"], listed["alive"], listed["capacity"]) == ("one", True, 4)
        assert (await api.request("PATCH", "/v1/fetchers/two", {"directive": "stop"})).status == 404


async def test_a_lease_carries_the_rules_the_memo_and_the_last_price(scripted):
    async with scripted() as (api, fetcher):
        await api.call("PATCH", "/v1/shops/a.example", {"rule": {"locale": "de", "cookies": {"id": "secret"}}})
        await fetcher.check(LAMP, reading("10"), cache_entry="a program")
        await api.browse(LAMP, max_age=0)
        lease = await fetcher.take_one()
        assert (lease.cache_entry, lease.last.price) == ("a program", 10)
        await fetcher.answer(lease, reading("10"))
        await fetcher.settled()
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "rule": {"price": {"css": ".now"}}}])
        lease = await fetcher.take_one()
        assert (lease.rule.price.css, lease.rule.cookies, lease.cache_entry) == (".now", {"id": "secret"}, None)
        assert "secret" not in str(await api.get("/v1/shops"))


async def test_a_permanent_redirect_moves_the_offer_with_its_history(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10"))
        await fetcher.check(LAMP, reading("11"), moved_to=MOVED)
        for url in (LAMP, MOVED):
            assert [point["price"] for point in await api.history(url)] == ["10", "11"]
            assert (await api.get("/v1/price", url=url))["url"] == MOVED
        await fetcher.check(MOVED, reading("11"), moved_to=LAMP)
        assert (await api.get("/v1/price", url=MOVED))["url"] == LAMP


async def test_a_move_onto_a_known_offer_merges_the_two(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10"))
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "tracked": True, "name": "Mine", "tags": ["home"]}])
        await fetcher.check(MOVED, reading("11"))
        await fetcher.check(LAMP, reading("12"), moved_to=MOVED)

        async def merged():
            return [point["price"] for point in await api.history(MOVED)] == ["10", "11", "12"]

        await eventually(merged)
        price, status = await api.get("/v1/price", url=LAMP), await api.get("/v1/status")
        assert (price["url"], price["price"], price["name"]) == (MOVED, "12", "Mine")
        assert (status["offers"], status["priced"]) == (1, 1)
        assert (await api.get("/v1/why", url=MOVED))["tracked"]


async def test_background_checks_leave_room_at_a_shop_that_is_being_viewed(scripted, monkeypatch):
    monkeypatch.setattr("pricewire.scheduler.shops.state._VIEWS_EXPECTED_SECONDS", 600)
    async with scripted(shop_concurrency=16) as (api, fetcher):
        urls = [f"https://a.example/{number}" for number in range(30)]
        await fetcher.check(urls[0], reading("10"))
        views = [asyncio.create_task(api.request("GET", f"/v1/price?url={urls[1]}&wait=30"))]
        await fetcher.take_one()
        await api.request("POST", "/v1/events", [{"type": "browse", "url": url} for url in urls[3:]])
        assert len(await fetcher.take(30)) == 13
        views.append(asyncio.create_task(api.request("GET", f"/v1/price?url={urls[2]}&wait=30")))
        assert [lease.url for lease in await fetcher.take(30)] == [urls[2]]
        for view in views:
            view.cancel()


async def test_a_paced_shop_that_is_being_viewed_goes_on_with_its_other_checks(scripted, monkeypatch):
    monkeypatch.setattr("pricewire.scheduler.shops.state._VIEWS_EXPECTED_SECONDS", 600)
    async with scripted(shop_concurrency=16, shop_delay=0.01) as (api, fetcher):
        view = asyncio.create_task(api.request("GET", "/v1/price?url=https://a.example/1&wait=30"))
        await fetcher.answer(await fetcher.take_one(), reading("10"))
        await view
        await fetcher.check("https://a.example/2", reading("10"))

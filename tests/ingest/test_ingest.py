"""What results become. No page here is ever fetched: the test takes the leases."""

from contextlib import asynccontextmanager

import pytest

from pricewire.bus.topics import PRICE_EVENTS, RESULTS
from pricewire.core import clock
from pricewire.core.rules import Rule
from pricewire.ingest.corrections import import_history, prune_history
from pricewire.runtime.tasks import running
from tests.support.scripted import reading

LAMP = "https://a.example/lamp"


@asynccontextmanager
async def heard_events(api):
    events = []

    async def hear(batch):
        events.extend(batch)

    async with running(api.node.bus.consume(PRICE_EVENTS, "test", hear)):
        yield events


async def prices(api):
    return [point["price"] for point in await api.history(LAMP)]


async def test_each_change_makes_one_point_and_one_event(scripted):
    async with scripted() as (api, fetcher), heard_events(api) as events:
        for found in (
            reading("47.50"),
            reading("47.5"),
            reading("40.00", availability="out_of_stock"),
            reading("40.00"),
            reading(status="no_price", availability="out_of_stock"),
        ):
            await fetcher.check(LAMP, found)
        assert await prices(api) == ["47.50", "40.00", "40.00", None]
        assert [(event.type, event.previous_price, event.price) for event in events] == [
            ("offer.first_seen", None, 47.5),
            ("price.changed", 47.5, 40),
            ("availability.changed", 40, 40),
            ("price.changed", 40, None),
        ]
        status = await api.get("/v1/status")
        assert (status["fetches"], status["priced"]) == (5, 0)


async def test_repeats_and_late_results_change_nothing(scripted):
    async with scripted() as (api, fetcher), heard_events(api) as events:
        results = [await fetcher.check(LAMP, reading(price)) for price in ("10", "11")]
        await api.node.bus.publish(RESULTS, [*results, *results[::-1]])
        await fetcher.settled()
        assert (await prices(api), len(events), (await api.get("/v1/status"))["fetches"]) == (["10", "11"], 2, 2)


@pytest.mark.parametrize("failed", [reading(status="blocked"), reading("3", status="gone"), reading("-1")])
async def test_a_failed_check_keeps_the_last_good_price(scripted, failed):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10"))
        good = await api.get("/v1/price", url=LAMP)
        await fetcher.check(LAMP, failed)
        now = await api.get("/v1/price", url=LAMP)
        assert now["status"] == ("error" if failed.status == "ok" else failed.status)
        assert (now["price"], now["availability"], now["stale"]) == (
            "10",
            None if failed.status == "gone" else "in_stock",
            True,
        )
        assert now["checked_at"] > now["priced_at"] == good["checked_at"]
        assert await prices(api) == ["10"]


@pytest.mark.parametrize(("second", "history"), [("9.99", ["99.99", "9.99"]), ("99.99", ["99.99"])])
async def test_a_jump_waits_for_a_second_reading(scripted, second, history):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("99.99"))
        await fetcher.check(LAMP, reading("9.99", via="replay"))
        assert (await api.get("/v1/price", url=LAMP))["price"] == "99.99"
        lease = await fetcher.take_one()
        assert (lease.urgent, lease.render) == (True, True)
        await fetcher.answer(lease, reading(second, via="browser"))
        await fetcher.settled()
        assert await prices(api) == history


async def test_a_price_that_leaps_about_ends_as_a_failed_check(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("100"))
        await fetcher.check(LAMP, reading("1"))
        for price in ("9999", "1", "9999"):
            await fetcher.answer(await fetcher.take_one(), reading(price))
        await fetcher.settled()
        now = await api.get("/v1/price", url=LAMP)
        assert (now["status"], now["price"]) == ("error", "100")
        assert await fetcher.take(wait=0) == []


async def test_a_replayed_reading_keeps_the_description_and_odd_text_is_stored(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("10", title="La\0mp 灯", gtin="9520000001018"))
        await fetcher.check(LAMP, reading("11", via="replay", currency=None))
        now = await api.get("/v1/price", url=LAMP)
        assert [now[name] for name in ("price", "currency", "title", "gtin")] == [
            "11.00",
            "EUR",
            "Lamp 灯",
            "9520000001018",
        ]


async def test_a_result_for_a_removed_offer_is_dropped_and_blocks_nothing(scripted):
    async with scripted() as (api, fetcher):
        result = await fetcher.check(LAMP, reading("10"))
        await api.node.bus.publish(RESULTS, [result.model_copy(update={"offer_id": 999})])
        await fetcher.check(LAMP, reading("11"))
        assert await prices(api) == ["10", "11"]
        assert (await api.get("/v1/dead-letters"))["dead_letters"] == []


async def test_striking_the_current_point_restores_the_price_before_and_checks_again(scripted):
    async with scripted() as (api, fetcher):
        for price in ("10", "20", "10", "25"):
            await fetcher.check(LAMP, reading(price))
        points = await api.history(LAMP)
        await api.call("DELETE", f"/v1/history/{points[1]['id']}")
        assert await prices(api) == ["10", "25"]
        await api.call("DELETE", f"/v1/history/{points[3]['id']}")
        assert (await prices(api), (await api.get("/v1/price", url=LAMP))["price"]) == (["10"], "10")
        assert (await fetcher.take_one()).render
        assert (await api.request("DELETE", f"/v1/history/{points[3]['id']}")).status == 404


async def test_imported_history_goes_in_once_and_pruning_keeps_the_price_in_force(scripted):
    async with scripted() as (api, fetcher):
        offer_id, write = (await fetcher.check(LAMP, reading("10"))).offer_id, api.node.database.write
        past = [
            {"at": clock.now() - days * clock.DAY, "price": reading(str(days)).price, "currency": "EUR"}
            for days in (30, 20, 5)
        ]
        assert [await write(import_history, offer_id, past) for _ in range(2)] == [3, 0]
        assert await prune_history(api.node.database, clock.now() - 10 * clock.DAY) == 1
        assert await prices(api) == ["20", "5", "10"]


async def test_a_struck_price_no_longer_holds_back_an_alert(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("60"))
        await api.post("/v1/alerts", {"url": LAMP, "below": "50", "cooldown": 0})
        await fetcher.check(LAMP, reading("40"))
        await api.call("DELETE", f"/v1/history/{(await api.history(LAMP))[-1]['id']}")
        await fetcher.settled()
        await fetcher.check(LAMP, reading("45"))
        told = (await api.get("/v1/notifications", after=0))["notifications"]
        assert [notification["data"]["price"] for notification in told] == ["40", "45"]


@pytest.mark.parametrize(("moved_to", "kept"), [("https://a.example/new", True), ("https://b.example/lamp", False)])
async def test_a_rule_s_credentials_stay_with_their_shop(scripted, moved_to, kept):
    secrets = {"headers": {"X-Key": "k"}, "cookies": {"session": "s"}}
    async with scripted() as (api, fetcher):
        await api.call("PATCH", "/v1/offers", [{"url": LAMP, "rule": secrets | {"locale": "de"}}])
        await fetcher.check(LAMP, reading("10"), moved_to=moved_to)
        await api.browse(moved_to, max_age=0)
        assert (await fetcher.take_one()).rule == Rule(locale="de", **secrets if kept else {})

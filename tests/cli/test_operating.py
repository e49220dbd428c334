"""The commands that manage a running server. Nothing is fetched: the test takes the leases."""

from datetime import UTC, datetime

from pricewire.bus.processing import MessageProcessor
from pricewire.bus.topics import RESULTS
from pricewire.cli.chart import step_chart
from pricewire.core.control import Heartbeat
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading

LAMP = "https://a.example/lamp"
HOSTILE = "Lamp \x1b[2J\x1b]0;owned\x07 [bold red]x[/] \u202e"


async def test_a_shopper_tracks_and_follows_an_offer(cli, pricewire):
    async with pricewire(roles=WITHOUT_FETCHER) as api:
        fetcher = ScriptedFetcher(api)
        for price in ("20.00", "15.00"):
            await fetcher.check(LAMP, reading(price, title=HOSTILE))
        shown = (await cli("price", LAMP)).out
        assert ("15.00 EUR" in shown, "[bold red]x[/]" in shown) == (True, True)
        assert not set(shown) & set("\x1b\x07\u202e")
        assert "█" in (await cli("history", LAMP)).out
        await cli("strike", (await cli("history", LAMP, "--json")).items[0]["id"])
        assert [point["price"] for point in await api.history(LAMP)] == ["15.00"]

        await cli("track", LAMP, "--every", "30m", "--tag", "home")
        assert "its interval is pinned" in (await cli("why", LAMP)).out
        assert LAMP in (await cli("queue")).out
        await cli("pause", LAMP)
        assert (await cli("refresh", LAMP, "--json")).items == [{"queued": 0, "paused": 1}]
        await cli("resume", LAMP)
        await cli("untrack", LAMP)
        (standing,) = (await cli("why", LAMP, "--json")).items
        assert (standing["tracked"], standing["paused"], standing["pinned_interval"]) == (False, False, None)
        assert "no offer is known" in (await cli("untrack", f"{LAMP}s", fails=True)).err


async def test_an_operator_steers_shops_and_rules(cli, pricewire):
    async with pricewire(roles=WITHOUT_FETCHER) as api:
        await ScriptedFetcher(api).check(LAMP, reading("20"))
        await cli("shops", "pace", LAMP, "--delay", 3, "--concurrency", 1)
        await cli("shops", "pause", "a.example")
        await cli("shops", "robots", "a.example", "--ignore")
        (shop,) = (await cli("shops", "--json")).items
        assert [shop[name] for name in ("delay", "concurrency", "state", "ignore_robots")] == [3, 1, "paused", True]
        assert "paused" in (await cli("shops", "show", "a.example")).out
        assert (await cli("shops", "pace", "a.example", "--reset", "--json")).items[0]["concurrency"] == 2
        await cli("shops", "forget", "a.example")
        assert "no shop is known" in (await cli("shops", "forget", "b.example", fails=True)).err

        await cli("rules", "set", "a.example", "--cookie", "id=secret", "--step", "choose:select[name=size]=>XL")
        await cli("rules", "set", LAMP, "--price-css", ".now")
        for_shop, for_offer = (await cli("rules", "--json")).items
        assert for_shop["rule"]["steps"] == [{"action": "choose", "css": "select[name=size]", "value": "XL"}]
        assert (for_shop["rule"]["cookies"], for_offer["rule"]["price"]["css"]) == ({"id": "***"}, ".now")
        await cli("rules", "clear", LAMP)
        assert LAMP not in (await cli("shops", "rules")).out


async def test_an_operator_sees_and_mends_what_went_wrong(cli, pricewire):
    async with pricewire(roles=WITHOUT_FETCHER) as api:
        fetcher = ScriptedFetcher(api)
        await fetcher.check(LAMP, reading(status="blocked", detail="a challenge page"))
        await MessageProcessor(api.node.database, RESULTS, "ingest", None).deliver([b"not JSON"])
        await fetcher.settled()
        await fetcher.control.call(Heartbeat(fetcher="one", tokens=(), capacity=1, has_browser=True, finished=7))

        assert (await cli("status", "--json")).items[0]["fetches"] == 1
        screen = (await cli("top")).out
        assert all(part in screen for part in (api.address, LAMP, "one"))
        assert "a challenge page" in (await cli("failures")).out
        assert (await cli("coverage", "--json")).items[0]["cause"] == "a challenge page"
        assert (await cli("failures", "retry", "--json")).items == [{"queued": 1, "paused": 0}]
        await cli("fetchers", "drain", "one")
        assert "drain" in (await cli("fetchers")).out
        assert "observer.alerts" in (await cli("observers")).out
        await cli("observers", "rewind", "alerts", "--to", "1h")
        assert "no consumer" in (await cli("observers", "rewind", "nobody", "--to", "2020-01-01", fails=True)).err

        (first,) = (await cli("dead-letters", "--json")).items
        await cli("dead-letters", "retry")

        async def failed_again():
            ids = [letter["id"] for letter in (await api.get("/v1/dead-letters"))["dead_letters"]]
            return first["id"] not in ids and ids

        await cli("dead-letters", "drop", *await eventually(failed_again))
        assert (await cli("dead-letters")).out == "No dead letters.\n"
        metrics = await api.with_key(None).get("/metrics")
        assert 'pricewire_due{lane="asked"} 1.0' in metrics
        assert 'pricewire_consumer_lag{consumer="ingest"} 0.0' in metrics


async def test_keys_are_managed_with_or_without_a_server(cli, pricewire):
    (made,) = (await cli("keys", "add", "Laptop", "--scope", "extension", "--json")).items
    async with pricewire(roles=()) as api:
        assert (await api.with_key(made["key"]).get("/v1/me"))["scopes"] == ["extension"]
        assert made["key"] not in (await cli("keys", "--json")).out
        await cli("keys", "revoke", made["id"])
        assert (await api.with_key(made["key"]).request("GET", "/v1/me")).status == 401


def test_the_chart_shows_steps_gaps_and_sold_out_times():
    offerings = [("10", "in_stock"), (None, None), ("20", "out_of_stock"), ("20", "in_stock")]
    points = [
        {"at": f"2030-01-0{day}T00:00:00Z", "price": price, "currency": "EUR", "availability": stock}
        for day, (price, stock) in enumerate(offerings, start=1)
    ]
    lines = step_chart(points, datetime(2030, 1, 5, tzinfo=UTC), 17)
    assert (lines[0], lines[-2]) == ("20 ┤      ░░░████", "10 ┤▄▄▄   ░░░████")
    assert step_chart(points[:2], datetime(2030, 1, 5, tzinfo=UTC), 80) == []

"""The Python client, against a real server. It blocks, so its calls are made in a thread."""

from asyncio import to_thread
from decimal import Decimal

import pytest
from aiohttp import ClientSession

from pricewire.client import Client, FeedGap
from pricewire.core.errors import BadInput, NotFound, Overloaded, SettingsError, Unavailable
from pricewire.server.serving import open_server
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading
from tests.support.server import Client as Api
from tests.support.server import free_port, make_settings, running_pricewire

KETTLE, ELSEWHERE = "https://a.example/kettle", "https://b.example/kettle"
SAME = {"title": "Steel kettle", "gtin": "4006381333931"}


@pytest.fixture
async def api(home):
    async with running_pricewire(home, WITHOUT_FETCHER) as running:
        yield running


async def test_prices_history_comparison_search_and_status(api):
    client, fetcher = Client(api.address, api.key), ScriptedFetcher(api)
    assert (await to_thread(client.price, KETTLE, wait=0)).status is None
    await fetcher.answer(await fetcher.take_one(), reading("100.00", **SAME))
    await to_thread(client.browse, ELSEWHERE)
    await fetcher.answer(await fetcher.take_one(), reading("80.00", **SAME))
    await fetcher.settled()

    def ask():
        assert client.price(KETTLE).price == Decimal("100.00")
        assert [point.price for point in client.history(KETTLE)] == [100]
        comparison = client.compare(KETTLE)
        assert (comparison.cheapest.url, comparison.saving) == (ELSEWHERE, 20)
        assert {offer.url for offer in client.search("kettle")} == {KETTLE, ELSEWHERE}
        assert client.status().priced == 2

    await to_thread(ask)


async def test_alerts(api):
    await ScriptedFetcher(api).check(KETTLE, reading("80.00"))

    def manage(client):
        alert = client.create_alert(KETTLE, below=Decimal("90.00"))
        assert alert.secret.startswith("whsec_")
        assert [told.data["price"] for told in client.notifications(wait=30)] == ["80.00"]
        assert client.test_alert(alert.id) == []
        changed = client.change_alert(alert.id, paused=True, drop_percent=5)
        assert (changed.paused, changed.drop_percent) == (True, 5)
        assert client.alerts() == client.alerts(KETTLE) == [changed]
        client.delete_alert(alert.id)
        assert client.alerts() == []

    await to_thread(manage, Client(api.address, api.key))


async def test_failures_are_raised_with_their_cause(api):
    client, limited = Client(api.address, api.key), Client(api.address, await api.new_key("subscriber", rate_limit=1))
    await to_thread(limited.status)
    for error, cause, call in [
        (NotFound, "no offer is known", lambda: client.history(KETTLE)),
        (BadInput, "below", lambda: client.create_alert(KETTLE, below="cheap")),
        (SettingsError, "unknown or revoked", Client(api.address, "wrong").status),
        (Overloaded, "requests a minute", limited.status),
        (FeedGap, "after 0", lambda: next(client.feed(after=7))),
    ]:
        with pytest.raises(error, match=cause):
            await to_thread(call)


async def test_it_finds_the_data_folders_server_and_gives_its_key_to_no_other(home, monkeypatch):
    monkeypatch.setenv("PRICEWIRE_HOME", str(home))
    async with running_pricewire(home, WITHOUT_FETCHER, api_key=None) as api:
        assert (await to_thread(Client().status)).offers == 0
        with pytest.raises(SettingsError):
            await to_thread(Client(api.address).status)


async def test_the_feed_goes_on_across_a_restart(home):
    port, seen = free_port(), []
    for prices in (["100", "90"], ["80"]):
        async with open_server(make_settings(home), WITHOUT_FETCHER, port=port) as server, ClientSession() as session:
            fetcher = ScriptedFetcher(Api(session, server.address, server.admin_key, server.node))
            if not seen:
                feed = Client(server.address, server.admin_key).feed(after=0)
            for price in prices:
                await fetcher.check(KETTLE, reading(price))
                seen.append(await to_thread(next, feed))
    feed.close()
    assert [(position, event.price) for position, event in seen] == [(1, 100), (2, 90), (3, 80)]
    with pytest.raises(Unavailable, match="no server answers"):
        next(Client(server.address, server.admin_key).feed())

"""The alert and feed routes and commands, on a real server whose fetcher the test plays."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import delete, select
from standardwebhooks import Webhook

from pricewire.storage.tables.alerts import feed
from pricewire.storage.tables.scheduler import offer_plans
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading
from tests.support.server import run_cli, running_pricewire

URL = "https://a.example/kettle"


@pytest.fixture
async def api(tmp_path):
    async with running_pricewire(tmp_path, WITHOUT_FETCHER) as client:
        yield client


async def check(api, *prices, url=URL, **fields):
    for price in prices:
        await ScriptedFetcher(api).check(url, reading(price, **fields))


@asynccontextmanager
async def open_feed(api, headers=None, **query):
    headers = {"Authorization": f"Bearer {api.key}"} | (headers or {})
    async with api.session.get(f"{api.address}/v1/feed", headers=headers, params=query) as response:
        assert response.content_type == "text/event-stream"
        yield response


async def next_event(response):
    while True:
        block = (await response.content.readuntil(b"\n\n")).decode()
        assert block, "the stream ended"
        fields = dict(line.split(": ", 1) for line in block.strip().splitlines())
        if "data" in fields:
            return fields.get("event") or fields["id"], json.loads(fields["data"])


async def test_an_alert_on_an_unknown_url_has_it_checked_and_sends_a_signed_webhook(api, receiver):
    body = {"url": f"{URL}?utm_source=mail", "below": "90.00", "notify": [receiver.url]}
    created = await api.request("POST", "/v1/alerts", body)
    assert (created.status, created.body["url"]) == (201, URL)
    fetcher = ScriptedFetcher(api)
    await fetcher.answer(await fetcher.take_one(), reading("100.00"))
    await fetcher.settled()
    query = select(offer_plans.c.alerts, offer_plans.c.alert_threshold)
    assert await api.node.database.read(lambda connection: connection.execute(query).all()) == [(1, 90)]
    await check(api, "90.00", "80.00")
    (request,) = await receiver.wait_for(1)
    data = Webhook(created.body["secret"]).verify(request.body, request.headers)["data"]
    assert (data["url"], data["price"], data["previous_price"], data["currency"]) == (URL, "80.00", "90.00", "EUR")


async def test_bad_alerts_are_refused_with_their_cause_and_leave_nothing(api):
    good = {"url": URL, "below": "90"}
    for body, cause in [
        ({"url": URL}, "exactly one of below"),
        (good | {"rise": True}, "exactly one of below"),
        ({"below": "90"}, "exactly one of url"),
        (good | {"url": "ftp://127.0.0.1/"}, "url"),
        *((good | {"below": price}, "below") for price in ("0", "-1", "NaN", "cheap", "1e400", "1e-400", True)),
        (good | {"currency": "EURO"}, "ISO 4217"),
        (good | {"belwo": "1"}, "belwo"),
        (good | {"name": "a\0b"}, "name"),
        (good | {"notify": ["nonsense://secret"]}, "the target cannot be used"),
        ({"url": URL, "drop_percent": "100"}, "drop_percent"),
    ]:
        answer = await api.request("POST", "/v1/alerts", body)
        assert answer.status == 422, body
        assert cause in answer.body["detail"]
        assert "secret" not in str(answer.body)
    assert await api.get("/v1/alerts") == {"alerts": []}
    assert (await api.request("GET", "/v1/history", url=URL)).status == 404


async def test_an_alert_is_its_keys_alone_and_listings_hold_no_secret(api, receiver):
    ann, bob = [api.with_key(await api.new_key("subscriber")) for _ in range(2)]
    alert = await ann.post("/v1/alerts", {"url": URL, "below": "90", "notify": [f"{receiver.url}/hunter2"]})
    await ann.call("PUT", "/v1/alerts/defaults", {"notify": [f"{receiver.url}?hunter2"]})
    path = f"/v1/alerts/{alert['id']}"
    assert [delivery["status"] for delivery in (await ann.post(f"{path}/test"))["deliveries"]] == ["delivered"]
    for method, tail in [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/test"), ("GET", "/deliveries")]:
        assert (await bob.request(method, path + tail, {})).status == 404
    assert await bob.get("/v1/alerts") == {"alerts": []}
    assert await bob.get("/v1/notifications") == {"notifications": []}
    assert await bob.get("/v1/alerts/defaults") == {"notify": []}
    for listing in ("/v1/alerts", path, f"{path}/deliveries", "/v1/alerts/defaults", "/v1/notifications"):
        shown = str(await ann.get(listing))
        assert "hunter2" not in shown
        assert "whsec_" not in shown
    mail = {"notify": ["mailto://127.0.0.1?from=a@shop.example"]}
    for method, route in [("PATCH", path), ("PUT", "/v1/alerts/defaults")]:
        assert "only an admin" in (await ann.request(method, route, mail)).body["detail"]


async def test_a_key_has_a_limit_on_its_alerts(tmp_path):
    async with running_pricewire(tmp_path, WITHOUT_FETCHER, alerts_per_key=1) as api:
        ann = api.with_key(await api.new_key("extension"))
        askers = enumerate((ann, ann, api, api))
        answers = [await who.request("POST", "/v1/alerts", {"tag": f"t{n}", "rise": True}) for n, who in askers]
    assert [answer.status for answer in answers] == [201, 409, 201, 201]


async def test_notifications_need_no_target_and_can_be_waited_for(api):
    await api.post("/v1/alerts", {"url": URL, "below": "90", "cooldown": 0})
    await check(api, "80")
    (first,) = (await api.get("/v1/notifications"))["notifications"]
    waiting = asyncio.create_task(api.get("/v1/notifications", after=first["id"], wait=60))
    await check(api, "70")
    assert [each["data"]["price"] for each in (await waiting)["notifications"]] == ["70"]


async def test_the_unsubscribe_link_needs_no_key_and_acts_only_on_a_post(api, receiver):
    await check(api, "80", title="<script>alert(1)</script>")
    alert = await api.post("/v1/alerts", {"url": URL, "below": "90", "notify": [receiver.url]})
    (request,) = await receiver.wait_for(1)
    link, stranger = request.json["data"]["unsubscribe_url"].removeprefix(api.address), api.with_key(None)
    for method, paused in [("GET", False), ("POST", True)]:
        page = await stranger.request(method, link)
        assert page.status == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "&lt;script&gt;" in page.body
        assert (await api.get(f"/v1/alerts/{alert['id']}"))["paused"] is paused
    assert (await stranger.request("POST", link[:-1])).status == 404


async def test_the_feed_is_live_resumable_and_filtered(api):
    await check(api, "100")
    async with open_feed(api) as live:
        await check(api, "90")
        position, event = await next_event(live)
    assert (event["type"], event["price"], event["previous_price"]) == ("price.changed", "90", "100")
    await check(api, "80", "70")
    await check(api, "5", url="https://b.example/lamp")
    async with open_feed(api, {"Last-Event-ID": position}, after=0) as resumed:
        assert [(await next_event(resumed))[1]["price"] for _ in range(3)] == ["80", "70", "5"]
    async with open_feed(api, after=0, shop="b.example") as one_shop:
        assert (await next_event(one_shop))[1]["price"] == "5"
    async with open_feed(api, after=0, type="price.changed") as changes:
        assert (await next_event(changes))[1]["price"] == "90"


async def test_the_feed_tells_of_a_gap(api):
    await check(api, "100", "90", "80")
    await api.node.database.write(lambda connection: connection.execute(delete(feed).where(feed.c.position < 3)))
    async with open_feed(api, after=1) as pruned:
        assert await next_event(pruned) == ("gap", {"asked_after": 1, "resumed_after": 2})
        assert (await next_event(pruned))[0] == "3"
    async with open_feed(api, after=99) as replaced:
        assert await next_event(replaced) == ("gap", {"asked_after": 99, "resumed_after": 3})


async def test_the_feed_ends_when_its_key_is_revoked_or_the_server_stops(api):
    key = await api.post("/v1/keys", {"name": "reader", "scopes": ["subscriber"]})
    async with open_feed(api.with_key(key["key"])) as revoked, open_feed(api) as stopped:
        await api.call("DELETE", f"/v1/keys/{key['id']}")
        await check(api, "100")
        assert b"data" not in await revoked.read()
        api.node.stopping.set()
        await stopped.read()
        await eventually(stopped.content.at_eof)


async def test_the_commands_manage_an_alert(tmp_path, api, receiver):
    async def alerts(*arguments, status=0):
        done = await run_cli(tmp_path, "alerts", *arguments)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    assert "whsec_" in await alerts("add", URL, "--below", "90", "--cooldown", "0", "--notify", receiver.url)
    changed = json.loads(await alerts("change", 1, "--drop-percent", "5", "--json"))
    assert (changed["below"], changed["drop_percent"], changed["cooldown"]) == (None, "5", 0)
    assert len(changed["notify"]) == 1
    receiver.answers = [500]
    assert "HTTP 500" in await alerts("test", 1, status=1)
    await alerts("pause", 1)
    listed = await alerts("list")
    assert all(part in listed for part in (URL, "down by 5%", "paused"))
    await alerts("delete", 1)
    assert await api.get("/v1/alerts") == {"alerts": []}

"""The API's manners. Nothing is fetched: no fetcher runs."""

import asyncio
import json

import pytest

from pricewire.runtime.roles import Role
from pricewire.server.middleware import MAX_BODY_BYTES
from tests.support.scripted import ScriptedFetcher, reading

LAMP = "https://a.example/lamp"
BROWSE = {"type": "browse", "url": LAMP}


@pytest.fixture
def api(pricewire):
    return lambda: pricewire(roles=(Role.SCHEDULER, Role.INGEST))


def assert_problem(answer, status, cause):
    assert (answer.status, answer.headers["Content-Type"]) == (status, "application/problem+json")
    assert answer.body["status"] == status
    assert cause in answer.body["detail"]


async def test_everything_under_v1_needs_a_key(api):
    async with api() as admin:
        paths = (await admin.get("/openapi.json"))["paths"]
        routes = [(method, path) for path, methods in paths.items() for method in methods if path.startswith("/v1/")]
        assert len(routes) > 20
        for method, path in routes:
            assert_problem(await admin.with_key(None).request(method, path, data="{"), 401, "Bearer KEY")
        assert_problem(await admin.with_key("wrong").request("GET", "/v1/status"), 401, "unknown or revoked")
        assert (await admin.with_key(None).request("GET", "/healthz")).status == 200


async def test_bad_events_are_refused_whole_with_their_cause(api):
    async with api() as admin:
        for body, cause in [
            ("{", "Invalid JSON"),
            (b"\xff\xfe", "Invalid JSON"),
            ("7", "object"),
            ({"url": LAMP}, "'type'"),
            ({"type": "click"}, "'click'"),
            ({"type": "search", "query": " "}, "query"),
            (BROWSE | {"max_age": -1}, "max_age"),
            (BROWSE | {"also": ["ftp://a.example/"]}, "not an http or https URL"),
            ([BROWSE, BROWSE, {"type": "browse"}], "index 2: url: Field required"),
            ([BROWSE] * 1001, "at most 1000"),
        ]:
            data = body if isinstance(body, str | bytes) else json.dumps(body)
            assert_problem(await admin.request("POST", "/v1/events", data=data), 422, cause)
        assert (await admin.get("/v1/status"))["offers"] == 0


async def test_what_is_optional_may_be_null(api):
    async with api() as admin:
        events = [BROWSE | {"also": None, "max_age": None}, {"type": "search", "query": "lamp", "urls": None}]
        assert (await admin.post("/v1/events", events))["accepted"] == 2


async def test_a_body_over_the_limit_is_refused_with_or_without_a_length(api):
    async def pieces():
        for _ in range(MAX_BODY_BYTES // 2**20 + 2):
            yield b" " * 2**20

    async with api() as admin:
        for path in ("/v1/events", "/v1/keys"):
            assert_problem(await admin.request("POST", path, data=pieces()), 413, "8 MB")
        assert_problem(await admin.request("POST", "/v1/events", data=bytearray(MAX_BODY_BYTES + 1)), 413, "8 MB")


async def test_bad_questions_get_problem_documents(api):
    async with api() as admin:
        assert_problem(await admin.request("GET", "/v1/price", url="file:///lamp"), 422, "not an http or https URL")
        assert_problem(await admin.request("GET", "/v1/price", url=LAMP, wait=61), 422, "wait")
        assert_problem(await admin.request("GET", "/v1/history", url=LAMP), 404, LAMP)
        assert_problem(await admin.request("GET", "/v1/nothing"), 404, "Not Found")
        unusable = [{"url": LAMP, "rule": {"price": {"css": "p[["}}}]
        assert_problem(await admin.request("PATCH", "/v1/offers", unusable), 422, "p[[")


async def test_price_is_202_until_a_check_ends_and_wakes_all_who_wait(api):
    async with api() as admin:
        first = await admin.request("GET", "/v1/price", url=LAMP)
        assert (first.status, first.body["price"], first.body["stale"]) == (202, None, True)
        waiting = asyncio.gather(*(admin.get("/v1/price", url=f"{LAMP}#{n}", wait=60) for n in range(20)))
        fetcher = ScriptedFetcher(admin)
        await fetcher.answer(await fetcher.take_one(), reading("1E+2"))
        assert {(answer["url"], answer["price"], answer["stale"]) for answer in await waiting} == {(LAMP, "100", False)}
        old = await admin.request("GET", "/v1/price", url=LAMP, max_age=0)
        assert (old.status, old.body["price"], old.body["stale"]) == (200, "100", True)


async def test_keys_have_scopes_are_stored_hashed_and_can_be_revoked(api, home):
    async with api() as admin:
        made = await admin.post("/v1/keys", {"name": "Laptop", "scopes": ["extension"]})
        shopper, fetcher = admin.with_key(made["key"]), admin.with_key(await admin.new_key("fetcher"))
        await shopper.browse(LAMP)
        assert_problem(await shopper.request("GET", "/v1/keys"), 403, "admin")
        assert_problem(await shopper.request("GET", "/v1/shops"), 403, "admin")
        assert_problem(await fetcher.request("POST", "/v1/events", BROWSE), 403, "extension")
        assert made["key"] not in str(await admin.get("/v1/keys"))
        assert not any(made["key"].encode() in path.read_bytes() for path in home.glob("pricewire.db*"))
        await admin.call("DELETE", f"/v1/keys/{made['id']}")
        assert_problem(await shopper.request("POST", "/v1/events", BROWSE), 401, "revoked")


async def test_a_key_past_its_rate_limit_is_told_when_to_come_back(api):
    async with api() as admin:
        slow = admin.with_key(await admin.new_key("subscriber", rate_limit=1))
        await slow.get("/v1/me")
        refused = await slow.request("GET", "/v1/me")
        assert_problem(refused, 429, "1 requests a minute")
        assert 0 < int(refused.headers["Retry-After"]) <= 60

import asyncio
import io
import re
import zipfile

from pricewire.core import clock
from pricewire.dashboard import sign_in_link, tokens
from pricewire.dashboard.pages import ROUTERS
from tests.support.server import run_cli

PUBLIC = {"/sign-in", "/docs", "/join/{token}", "/feeds/{token}.atom"}
HTML = {"Accept": "text/html"}


def routes(method):
    paths = [route.path for router in ROUTERS for route in router.routes if method in route.methods]
    return [re.sub(r"\{\w+\}", "1", path) for path in paths if path not in PUBLIC]


def test_a_token_is_good_for_one_key_and_a_while():
    token = tokens.issue_link("key", 1000)
    expiry, rest = token.split(".", 1)
    assert tokens.is_valid_link("key", token, 1000 + 14 * clock.MINUTE)
    assert not tokens.is_valid_link("key", token, 1000 + 16 * clock.MINUTE)
    assert not tokens.is_valid_link("other", token, 1000)
    for damaged in (f"{expiry}0.{rest}", "", ".", "é.ü.\ud800"):
        assert not tokens.is_valid_link("key", damaged, 1000)


async def test_every_page_needs_a_session_and_every_form_its_token(pricewire, visitor):
    async with pricewire(roles=()) as api, visitor(api, signed_in=False) as stranger, visitor(api) as person:
        for method in ("GET", "POST"):
            for path in routes(method):
                answer = await stranger.request(method, path, data={"csrf": person.csrf} if method == "POST" else None)
                assert answer.status == (200 if path == "/" else 401), path
                assert answer.page.css_first("h1").text() == "Sign in"
        await stranger.sign_in()
        for path in routes("POST"):
            assert (await person.post(path, csrf="")).status == 403, path
            assert (await person.post(path, csrf=stranger.csrf)).status == 403, path
            assert (await person.post(path, {"Sec-Fetch-Site": "same-site"})).status == 403, path
        assert (await person.request("GET", "/v1/status")).status == 401


async def test_signing_in(pricewire, visitor, home):
    async with pricewire(roles=()) as api, visitor(api, signed_in=False) as person:

        def paste(key, onward="/"):
            return person.request("POST", "/sign-in", data={"key": key, "onward": onward}, allow_redirects=False)

        assert api.key not in sign_in_link(api.node.settings, api.address)
        expired = await person.request("GET", f"/sign-in?token={tokens.issue_link(api.key, 0)}")
        assert (expired.status, "Set-Cookie" in expired.headers) == (401, False)
        for key in ("", "wrong", await api.new_key("fetcher")):
            assert (await paste(key)).status == 401
        for onward, location in {"/alerts?a=1": "/alerts?a=1", "//127.0.0.1/": "/", "/\\x": "/", "x": "/"}.items():
            answer = await paste(f" {api.key}\n", onward)
            assert answer.headers["Location"] == location
        assert all(flag in answer.headers["Set-Cookie"] for flag in ("HttpOnly", "SameSite=lax"))

        person.session.cookie_jar.clear()
        printed = await run_cli(home, "dashboard")
        assert await person.texts(printed.stdout.strip().removeprefix(api.address), ".welcome button") == ["Watch"]


async def test_a_link_works_once_and_a_session_ends_for_its_copies(pricewire, visitor, each_database):
    async with (
        pricewire(roles=(), **each_database) as api,
        visitor(api, signed_in=False) as thief,
        visitor(api) as person,
    ):
        link = sign_in_link(api.node.settings, api.address).removeprefix(api.address)
        assert (await person.request("GET", link)).status == 200
        assert (await thief.request("GET", link)).status == 401

        await person.sign_in()
        copy = {"Cookie": "; ".join(f"{cookie.key}={cookie.value}" for cookie in person.session.cookie_jar)}
        assert (await thief.request("GET", "/alerts", headers=copy)).status == 200
        await person.post("/sign-out")
        assert (await thief.request("GET", "/alerts", headers=copy)).status == 401


async def test_every_page_has_a_strict_policy_and_needs_nothing_that_it_forbids(pricewire, visitor):
    pages = {"/": 200, "/alerts": 200, "/operations": 200, "/extension": 200, "/docs": 200}
    errors = {"/nowhere": 404, "/offers/7": 404, "/crawls/7": 404, "/offers/x": 422, "/?page=0": 422, "/offers": 405}
    async with pricewire(roles=()) as api, visitor(api, signed_in=False) as stranger, visitor(api) as person:
        for path, status in (pages | errors).items():
            for answer in [await one.request("GET", path, headers=HTML) for one in (stranger, person)]:
                policy = answer.headers["Content-Security-Policy"]
                assert "default-src 'none'" in policy and "unsafe" not in policy
                assert not answer.page.css("script:not([src]), style, [style], [src*='//'], link[href*='//']")
            assert answer.status == status, path
        assert (await api.request("GET", "/nowhere")).body["status"] == 404


async def test_the_reference_has_every_route_and_no_dead_link(pricewire, visitor):
    async with pricewire(roles=()) as api, visitor(api, signed_in=False) as stranger:
        page = await stranger.get("/docs")
        assert set((await api.get("/openapi.json"))["paths"]) <= {node.text() for node in page.css("summary .type")}
        assert {link.attrs["href"][1:] for link in page.css("a[href^='#']")} <= {one.id for one in page.css("[id]")}


async def test_the_extension_is_downloaded_paired_and_revoked(pricewire, visitor):
    async with pricewire(roles=()) as api, visitor(api) as person:
        for link in (await person.get("/extension")).css("a[download]"):
            archive = zipfile.ZipFile(io.BytesIO((await person.request("GET", link.attrs["href"])).body))
            assert "manifest.json" in archive.namelist()
        made = await person.post("/extension", name="Laptop")
        address, key = (field.attrs["value"] for field in made.page.css(".secret input"))
        me = await api.with_key(key).get("/v1/me")
        assert (address, me["name"], me["scopes"]) == (api.address, "Laptop", ["extension"])
        assert key not in (await person.get("/extension")).html
        await person.post("/extension/revoke", key_id=me["key_id"])
        assert (await api.with_key(key).request("GET", "/v1/me")).status == 401


async def test_the_live_stream_ends_when_the_server_stops(pricewire, visitor):
    async with pricewire(roles=()) as api, visitor(api) as person, person.session.get(f"{api.address}/live") as stream:
        assert await stream.content.readline() == b"data: changed\n"
        api.node.stopping.set()
        assert (await asyncio.wait_for(stream.content.read(), 60)).strip() == b""

"""Joining, signing in, and what a person can do with their own account and list."""

import asyncio
import csv
import io
import json
import re
from datetime import datetime
from urllib.parse import urlsplit
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import expect
from sqlalchemy import select

from pricewire.storage.tables import metadata
from pricewire.storage.tables.people import people
from tests.support.scripted import ScriptedFetcher, reading
from tests.support.server import run_cli

A, B = "http://127.0.0.1:1/a", "http://127.0.0.1:1/b"
PASSWORD = "correct horse"


async def invited(api, name):
    made = await api.post("/v1/people", {"name": name})
    return made["person"]["id"], urlsplit(made["link"]).path


async def test_an_invited_person_sets_a_password_and_guesses_are_limited(pricewire, visitor, each_database):
    async with pricewire(roles=(), **each_database) as api, visitor(api, False) as ann, visitor(api, False) as phone:
        person, link = await invited(api, "Ann")
        assert (await ann.enter("POST", link, login="Ann", password="short")).status == 422
        assert (await ann.enter("POST", link, login="Ann", password=PASSWORD)).status == 200
        assert (await phone.enter("POST", link, login="Eve", password=PASSWORD)).status == 404
        assert (await phone.enter("POST", (await invited(api, "Eve"))[1], login="ANN", password=PASSWORD)).status == 422
        stored = await api.node.database.read(lambda on: on.scalar(select(people.c.password_hash).filter_by(id=person)))
        assert stored.startswith("$argon2id$")
        assert [(await ann.request("GET", path)).status for path in ("/account", "/operations", "/people")] == [
            200,
            403,
            403,
        ]

        assert (await phone.enter("POST", "/sign-in", login=" ann ", password=PASSWORD)).status == 200
        assert await ann.told("/account/sessions") == "Ended 1 session."
        assert (await phone.request("GET", "/account")).status == 401
        for login in ("ann", "nobody"):
            guesses = await asyncio.gather(
                *(phone.enter("POST", "/sign-in", login=login, password="no") for _ in range(7))
            )
            assert sorted(guess.status for guess in guesses) == [401] * 5 + [429] * 2
        assert (await phone.enter("POST", "/sign-in", login="ann", password=PASSWORD)).status == 429

        await api.call("DELETE", f"/v1/people/{person}/sessions")
        assert (await ann.request("GET", "/account")).status == 401


async def test_a_persons_keys_share_their_alerts_and_a_key_gives_no_more_than_its_scopes(scripted, visitor):
    async with scripted() as (api, _):
        first = api.with_key(await api.new_key("extension", person="admin"))
        await first.post("/v1/alerts", {"url": A, "below": "5"})
        async with visitor(first) as limited:
            assert await limited.texts("/offers/1", ".alerts strong") == ["Below 5.00"]
            for path in ("/extension", "/account/password", "/operations/retry", "/people"):
                assert (await limited.post(path, name="x", login="x", password=PASSWORD)).status == 403
            await api.call("DELETE", f"/v1/keys/{(await first.get('/v1/me'))['key_id']}")
            assert (await limited.request("GET", "/alerts")).status == 401
        again = api.with_key(await api.new_key("extension", person="admin"))
        assert not (await again.call("PATCH", "/v1/alerts/1", {"paused": False}))["paused"]


async def test_removing_an_offer_and_undoing_it(scripted, home):
    async with scripted() as (admin, fetcher):
        ann, bob = [admin.with_key(await admin.new_key("subscriber")) for _ in range(2)]
        for price in ("30", "20"):
            await ScriptedFetcher(ann).check(A, reading(price, title="Jug"))
        await ann.call("PATCH", "/v1/offers", [{"url": A, "name": "Mine", "tags": ["Home"], "tracked": True}])
        await ann.post("/v1/alerts", {"url": A, "below": "25"})
        await bob.browse(A)

        async def state():
            await fetcher.settled()
            own, status = await ann.get("/v1/me/export"), await admin.get("/v1/status")
            found = len((await admin.get("/v1/search", q="jug"))["offers"]) if not own["offers"] else None
            return own["offers"], own["alerts"], own["notifications"], status["offers"], status["priced"], found

        whole = await state()
        assert (await ann.request("DELETE", "/v1/offers", url=A)).status == 204
        await fetcher.settled()
        assert not (await admin.get("/v1/why", url=A))["tracked"]
        assert (await ann.get("/v1/me/export"))["alerts"] == [] and len(await bob.history(A)) == 2
        await bob.call("DELETE", "/v1/offers", url=A)
        assert await state() == ([], [], [], 0, 0, 0)
        assert (await bob.request("GET", "/v1/history", url=A)).status == 404
        await bob.post("/v1/offers/undo", {})
        assert (await run_cli(home, "undo", api_key=ann.key)).stdout == f"Restored {A}\n"
        assert await state() == whole

        await admin.browse(A, max_age=0)
        under_way = await fetcher.take_one()
        assert (await run_cli(home, "remove", A)).stdout == f"Removed {A}\n"
        await fetcher.answer(under_way, reading("19"))
        assert await state() == ([], [], [], 0, 0, 0)
        await ScriptedFetcher(bob).check(A, reading("18", title="Jug"))
        await admin.post("/v1/offers/undo", {"urls": [A]})
        assert [point["price"] for point in await ann.history(A)] == ["30", "20", "18"]
        (offer,), (alert,), *_ = await state()
        assert (offer["name"], offer["tags"], alert["url"]) == ("Mine", ["Home"], A)
        assert (await admin.get("/v1/dead-letters"))["dead_letters"] == []
        assert (await admin.request("POST", "/v1/offers/undo", {})).status == 404


async def test_a_person_imports_exports_and_deletes_all_that_is_theirs(scripted, visitor):
    async with scripted(tracked_per_person=2) as (admin, fetcher):
        ann = admin.with_key(await admin.new_key("subscriber"))
        await admin.browse(B)
        async with visitor(ann) as browser:
            upload = aiohttp.FormData({"csrf": browser.csrf})
            upload.add_field(
                "file", f"url,name,tags,target price\n{A},Jug,Home,9\n{B},Cup,HOME,\noops,,,".encode(), filename="a.csv"
            )
            page = (await browser.request("POST", "/import", data=upload)).page
            assert [figure.text() for figure in page.css(".figure dd")] == ["2", "0", "1", "0"]
            assert "Line 4" in page.css_first("#problems").text()
            rows = csv.DictReader(
                io.StringIO((await browser.request("GET", "/export/offers.csv")).body.decode("utf-8-sig"))
            )
            assert sorted((row["name"], row["tags"]) for row in rows) == [("Cup", "Home"), ("Jug", "Home")]
            assert (await ann.request("PATCH", "/v1/offers", [{"url": f"{A}/3", "tracked": True}])).status == 409
            assert (await ann.request("PATCH", "/v1/offers", [{"url": A, "paused": True}])).status == 403
            past = {"line": 1, "url": B, "history": [{"at": "2020-01-01T00:00:00Z", "price": "1"}]}
            assert "only an admin" in (await ann.post("/v1/import", [past]))["problems"][0]["cause"]
            person = (await ann.get("/v1/me"))["person"]
            await browser.post("/account/delete")
        assert (await ann.request("GET", "/v1/me")).status == 401
        await fetcher.settled()

        def mentions(connection):
            owned = (
                column for table in metadata.sorted_tables for column in table.c if column.name in ("person", "owner")
            )
            return [column.table.name for column in owned if connection.scalar(select(column).where(column == person))]

        assert await admin.node.database.read(mentions) == []
        assert (await admin.get("/v1/status"))["offers"] == 1 and not (await admin.get("/v1/why", url=B))["tracked"]


async def test_the_atom_feed_and_sharing(scripted, visitor):
    async with scripted() as (api, fetcher), visitor(api) as person, visitor(api, False) as reader:
        await fetcher.check(A, reading("10", title="Jug & <cup>"))
        await api.post("/v1/alerts", {"url": A, "below": "20"})
        address = (await person.post("/alerts/feed")).page.css_first("#atom input[readonly]").attrs["value"]
        feed = ElementTree.fromstring((await reader.request("GET", urlsplit(address).path)).body)
        (entry,) = feed.findall("{*}entry")
        assert (entry.findtext("{*}title"), entry.find("{*}link").get("href")) == ("Jug & ‹cup› is now €10.00", A)
        await person.post("/alerts/feed")
        assert (await reader.request("GET", urlsplit(address).path)).status == 404

        shared = {"title": "Cup", "text": f"Look at this! {B} via the app"}
        asked = await person.get("/share", params=shared, headers={"Sec-Fetch-Site": "cross-site"})
        assert (asked.css_first("h1").text(), (await api.get("/v1/status"))["offers"]) == ("Watch this?", 1)
        await person.get("/share", params=shared, headers={"Sec-Fetch-Site": "none"})
        assert (await api.get("/v1/why", url=B))["tracked"]


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.slow
async def test_a_newcomers_jobs_in_a_browser(pricewire, shops, site, chromium, width, tmp_path):
    shop, options = shops.static, {"viewport": {"width": width, "height": 800}}
    site.answers["/hook"] = lambda: web.Response(status=500)
    async with (
        pricewire(browser_pages=0) as api,
        chromium(api, api.address + (await invited(api, "Ann"))[1], **options) as page,
    ):

        async def press(name, within=page):
            await within.get_by_role("button", name=name, exact=True).click()

        async def notice(text):
            await expect(page.locator(".notice").last).to_contain_text(text)
            assert await page.evaluate("document.documentElement.scrollWidth") == width
            await page.screenshot(path=tmp_path / f"{width}-{text[:12]}.png", full_page=True)

        await page.get_by_label("Password").fill(PASSWORD)
        await press("Save and sign in")
        for slug in ("lamp", "typo", "kettle"):
            await page.goto(f"{api.address}/share?url={shop.url(slug)}")
        await expect(page.locator(".headline .price")).to_have_text("$74.50")
        await page.get_by_label("Amount").fill("80")
        await page.get_by_label("Where to send it").fill(f"{site.origin}/hook, {site.origin}/other")
        site.answers["/other"] = web.Response
        await press("Set alert")
        await notice("Alert set")
        await expect(page.locator(".problems")).to_contain_text("did not take the last message: HTTP 500")

        alert = page.locator("#alert-1")
        await alert.get_by_text("Edit", exact=True).click()
        await alert.get_by_label("Amount").fill("75")
        await alert.get_by_label(f"{site.origin}/other").uncheck()
        await alert.get_by_label("At most one message").select_option(label="every 1 d")
        await alert.get_by_label("Snooze").select_option(label="For a week")
        await page.screenshot(path=tmp_path / f"{width}-editing.png", full_page=True)
        await press("Save alert")
        await expect(alert).to_contain_text(re.compile(r"Below \$75.00\s+Snoozed until.*at most every 1 d", re.DOTALL))
        await expect(alert.locator(".targets code")).to_have_text([f"{site.origin}/hook"])
        await press("Test")
        await notice("The test has not reached")

        await page.get_by_role("link", name="Watch list").click()
        for row in ("#offer-1", "#offer-2"):
            await page.locator(row).get_by_role("checkbox").check()
        await page.get_by_label("Tags for the ticked offers").fill("Gifts")
        await page.screenshot(path=tmp_path / f"{width}-ticked.png", full_page=True)
        await press("Add tag")
        await expect(page.locator(".offers .tag")).to_have_text(["Gifts", "Gifts"])
        await page.locator("#offer-2").get_by_role("checkbox").check()
        await press("Remove")
        await notice("Removed 1 offer")
        await expect(page.locator(".offers .title")).to_have_count(2)
        await press("Undo")
        await expect(page.locator(".offers .tag")).to_have_count(2)

        await page.get_by_role("link", name="Extension").click()
        await press("Make a key")
        ann = api.with_key(await page.get_by_label("Key", exact=True).input_value())
        await page.reload()
        await expect(page.locator("#keys li")).to_have_count(1)
        assert len((await ann.get("/v1/alerts"))["alerts"]) == 1

        await page.get_by_role("link", name="Account").click()
        await page.get_by_label("Time zone").select_option("Asia/Kathmandu")
        await press("Save")
        await notice("Saved")
        began = page.locator("#sessions time")
        local = datetime.fromisoformat(await began.get_attribute("datetime")).astimezone(ZoneInfo("Asia/Kathmandu"))
        await expect(began).to_have_attribute("title", re.compile(f"{local.hour % 12 or 12}:{local.minute:02}"))
        devtools = await page.context.new_cdp_session(page)
        manifest = await devtools.send("Page.getAppManifest")
        assert (manifest["errors"], json.loads(manifest["data"])["share_target"]["action"]) == ([], "/share")

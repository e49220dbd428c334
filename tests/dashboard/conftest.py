import asyncio
import json
from contextlib import asynccontextmanager
from urllib.parse import urlencode

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import async_playwright, expect
from selectolax.lexbor import LexborHTMLParser

from pricewire.dashboard import sign_in_link
from pricewire.fetcher.browser.locate import find_chromium

PATIENCE_MS = 60_000
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
expect.set_options(timeout=PATIENCE_MS)


class Visitor:
    """A browser without scripts: it keeps cookies, and sends forms with their token."""

    def __init__(self, session, api):
        self.session, self.api = session, api

    async def request(self, method, path, **options):
        async with self.session.request(method, self.api.address + path, **options) as answer:
            answer.body = await answer.read()
            answer.page = LexborHTMLParser(answer.body) if answer.content_type == "text/html" else None
            return answer

    async def sign_in(self):
        """As the admin by a link, or else with the client's key."""
        if self.api.key == self.api.node.settings.api_key.get_secret_value():
            return await self.enter("GET", sign_in_link(self.api.node.settings, ""))
        return await self.enter("POST", "/sign-in", key=self.api.key)

    async def enter(self, method, path, **fields):
        answer = await self.request(method, path, data=fields or None)
        if token := answer.page.css_first("[name=csrf]"):
            self.csrf = token.attrs["value"]
        return answer

    async def told(self, path, **fields):
        """The notice that a form gives."""
        answer = await self.post(path, {"X-Pricewire-Script": "1"}, **fields)
        return json.loads(answer.body)["notice"]

    async def get(self, path, **options):
        answer = await self.request("GET", path, **options)
        assert answer.status == 200, answer.body
        return answer.page

    async def post(self, path, headers=None, **fields):
        return await self.request(
            "POST", path, data=urlencode({"csrf": self.csrf} | fields, True), headers=FORM | (headers or {})
        )

    async def texts(self, path, selector, **options):
        return [" ".join(node.text().split()) for node in (await self.get(path, **options)).css(selector)]


@pytest.fixture
def visitor():
    """`async with visitor(api) as person:` is signed in, unless `signed_in=False`."""

    @asynccontextmanager
    async def visit(api, signed_in=True):
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
            person = Visitor(session, api)
            if signed_in:
                await person.sign_in()
            yield person

    return visit


@pytest.fixture
def chromium():
    """`async with chromium(api, **context_options) as page:` is signed in. No script may fail or break the policy."""

    @asynccontextmanager
    async def browse(api, link=None, **options):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=find_chromium())
            page, faults = await browser.new_page(**{"locale": "en-US"} | options), []
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
            page.on("request", lambda sent: sent.url.startswith(api.address) or faults.append(sent.url))
            await page.goto(link or sign_in_link(api.node.settings, api.address))
            yield page
            await browser.close()
            assert not faults

    return browse


@pytest.fixture
async def site():
    """A server that answers `site.answers[path]`, a function that gives a response, and logs `site.asked`."""

    class Site:
        answers, asked = {}, []

    async def answer(request):
        Site.asked.append((request.path, asyncio.get_running_loop().time()))
        return Site.answers[request.path]() if request.path in Site.answers else web.Response(status=404)

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    Site.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield Site
    await runner.cleanup()

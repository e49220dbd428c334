"""The real extension in a real Chromium, with a relay in front of the server that sees all that it sends."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from playwright.async_api import async_playwright, expect

from pricewire.core.settings import Settings
from pricewire.fetcher.browser.locate import find_chromium
from pricewire.server.extension_zip import EXTENSION_FOLDER
from tests.support import eventually

PATIENCE = 60_000
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=PATIENCE)


@asynccontextmanager
async def serving(handler):
    """Answer every request on a free loopback port, and give the origin."""
    runner = web.ServerRunner(web.Server(handler, access_log=None, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@dataclass
class Sent:
    path: str
    headers: dict
    body: str
    status: int | None = None


class Relay:
    def __init__(self, api):
        self.api, self.sent, self.is_down = api, [], False

    async def handle(self, request):
        if self.is_down:
            request.transport.abort()
            return web.Response()
        self.sent.append(sent := Sent(request.path_qs, dict(request.headers), await request.text()))
        url = self.api.address + request.raw_path
        try:
            async with self.api.session.request(
                request.method, url, headers=sent.headers, data=sent.body or None
            ) as answer:
                sent.status = answer.status
                return web.Response(status=answer.status, headers=answer.headers, body=await answer.read())
        except aiohttp.ClientError:
            return web.Response(status=502)

    def bodies(self, path):
        return [json.loads(sent.body) for sent in self.sent if sent.path.startswith(path) and sent.body and sent.status]

    @property
    def events(self):
        """Those that the server accepted."""
        accepted = (sent for sent in self.sent if sent.path == "/v1/events" and sent.status == 202)
        return [event for sent in accepted for event in json.loads(sent.body)]

    @property
    def browsed(self):
        return [event["url"] for event in self.events if event["type"] == "browse"]


class Shopper:
    """Does what a person does with the extension."""

    def __init__(self, context, options):
        self.context, self.options = context, options
        self.id = options.url.split("/")[2]

    async def pair(self, server, key):
        await self.options.fill("#server", server)
        await self.options.fill("#key", key)
        await self.options.click("#pair button")

    async def agree_to(self, pattern):
        """Headless Chromium has no permission prompt, so the site is allowed beforehand, on the extensions page."""
        page = await self.context.new_page()
        await page.goto("chrome://extensions")
        await page.evaluate("given => chrome.developerPrivate.addHostPermission(...given)", [self.id, pattern])
        await page.close()

    async def switch_on(self, origin):
        await self.agree_to(f"{origin}/*")
        await self.options.fill("#shop", origin)
        await self.options.click("#add button")
        await expect(self.options.locator("#shop")).to_have_value("")

    async def visit(self, url):
        page = await self.context.new_page()
        await page.goto(url)
        return page

    async def click_toolbar_button(self, page):
        """Open the real popup, which gives the extension this tab's address."""
        await page.bring_to_front()
        browser = await self.context.browser.new_browser_cdp_session()
        tabs = (await browser.send("Target.getTargets", {"filter": [{"type": "tab"}]}))["targetInfos"]
        (tab,) = (tab for tab in tabs if tab["url"] == page.url)
        await browser.send("Extensions.triggerAction", {"id": self.id, "targetId": tab["targetId"]})

    async def toolbar_popup_text(self):
        return await self.options.evaluate(
            "chrome.extension.getViews({type: 'popup'})[0]?.document.body?.innerText ?? ''"
        )

    async def popup(self, page):
        """Playwright cannot drive the toolbar's popup, so this is the same page in a tab behind `page`."""
        popup = await self.context.new_page()
        await page.bring_to_front()
        await popup.goto(f"chrome-extension://{self.id}/popup/popup.html")
        return popup

    async def badge(self, page=None):
        script = """async url => {
            const [tab] = url ? (await chrome.tabs.query({})).filter(tab => tab.url === url) : [{}];
            return chrome.action.getBadgeText({tabId: tab?.id});
        }"""
        return await self.options.evaluate(script, page and page.url)

    async def call(self, module, function, *arguments):
        """Run one of the extension's own functions, in its own origin."""
        script = "async ([module, name, given]) => (await import(`../${module}.js`))[name](...given)"
        return await self.options.evaluate(script, [module, function, list(arguments)])

    async def registered(self):
        scripts = await self.options.evaluate("chrome.scripting.getRegisteredContentScripts()")
        return [pattern for script in scripts for pattern in script["matches"]]

    async def in_content_script(self, page, expression):
        """Evaluate where the content scripts run, with all that they can reach."""
        session, worlds = await self.context.new_cdp_session(page), []
        session.on("Runtime.executionContextCreated", lambda event: worlds.append(event["context"]))
        await session.send("Runtime.enable")
        world = await eventually(lambda: next((world for world in worlds if self.id in world["origin"]), None))
        asked = {"expression": expression, "contextId": world["id"], "awaitPromise": True, "returnByValue": True}
        answer = await session.send("Runtime.evaluate", asked)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def stop_worker(self):
        session, states = await self.context.new_cdp_session(self.options), []
        session.on("ServiceWorker.workerVersionUpdated", lambda event: states.extend(event["versions"]))
        await session.send("ServiceWorker.enable")
        await session.send("ServiceWorker.stopAllWorkers")
        await eventually(lambda: any(state["runningStatus"] == "stopped" for state in states))


@asynccontextmanager
async def open_shopper(profile):
    chromium = find_chromium(Settings().browser, full=True)
    assert chromium, "the extension's tests need a full Chromium: run `python infra/install_browser.py --full`"
    flags = [
        *OFF_THE_NETWORK,
        f"--disable-extensions-except={EXTENSION_FOLDER}",
        f"--load-extension={EXTENSION_FOLDER}",
    ]
    async with async_playwright() as playwright:
        launch = playwright.chromium.launch_persistent_context
        context = await launch(profile, executable_path=chromium, args=flags, locale="en-US")
        context.set_default_timeout(PATIENCE)
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        try:
            # A new installation opens its options by itself.
            options = await eventually(lambda: next((page for page in context.pages if "options" in page.url), None))
            await expect(options.locator("#state")).not_to_be_empty()
            yield Shopper(context, options)
        finally:
            await context.close()
        assert not errors

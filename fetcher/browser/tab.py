"""One browser page in a context of its own, so that no two renders share a cookie."""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import orjson

from pricewire.core.messages.leases import FailureKind
from pricewire.core.reading import Status
from pricewire.core.rules import Rule, Step
from pricewire.core.settings import Settings
from pricewire.fetcher.browser.imports import ImportWatcher
from pricewire.fetcher.browser.network import Exchange, PageLoad, RequestInterceptor
from pricewire.fetcher.failures import FetchFailed, too_large
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.http.cookies import may_send_secrets

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Page

_STATE = 'window[Symbol.for("pricewire")]'
_GRACE = 4.0
"""Seconds that a page may overrun its time before it counts as hung."""
_STEP_TIMEOUT = 5.0
_STORAGE = "indexeddb,cache_storage,file_systems"


@dataclass(frozen=True)
class PageSnapshot:
    html: str
    """With open shadow trees in place, and marks on what is hidden, struck out or written by a script."""
    written: list[str]
    """The short texts with a number in them that scripts wrote."""
    restless: bool
    """The page polls, or listens to a socket."""
    broken_script: str | None
    """The URL of a script of the shop's own that its server failed to send."""
    failed: dict[str, int]
    """The status of each of the page's requests that failed, by URL; 0 if there was no answer."""
    unanswered: list[str]
    """The URLs of its requests that were still under way when its time was up."""
    scripts: list[str]
    """The URLs of its script elements, whose loading it has followed itself."""
    inspected: list[str]
    """The URLs of the answers that its scripts looked at."""
    unread: list[str]
    """The bodies of the requests whose answers they did not."""
    headers_read: list[str]
    channel: bool
    """It opened a socket, a stream of events or a worker."""
    reads_clock: bool
    dates: list[float]
    """The future times that its scripts computed."""
    decoded: list[str]
    """The texts with figures that its scripts took out of Base64 or percent-encoding."""
    next_turn: float | None
    """If a script read the current day, hour or minute: when that one ends."""


class Tab:
    def __init__(self, page: "Page", session: "CDPSession", rule: Rule, settings: Settings) -> None:
        self.page = page
        self.network = RequestInterceptor(session, rule, settings.page_size_limit)
        self.renders = 0
        self.restless = False
        self._session = session
        self._imports = ImportWatcher(session)
        self._rule = rule
        self._settings = settings
        self._deadline = 0.0
        self._laid_out = False
        self._origin: str | None = None
        """The origin of the last page, whose storage has to be cleared."""
        self._clock_script: str | None = None
        self._snapshot: PageSnapshot | None = None

    @property
    def document(self) -> Response:
        """The answer that the page came from, after all redirects."""
        load = self.network.load
        assert load and load.document
        load.document.redirects = tuple(load.redirects)
        return load.document

    @property
    def exchanges(self) -> list[Exchange]:
        """The page's requests so far, in the order in which it made them."""
        return [replace(exchange) for exchange in self.network.load.exchanges.values()] if self.network.load else []

    async def open(self, load: PageLoad, *, layout: bool, ahead: int = 0) -> None:
        """Load a page and take the rule's steps. `ahead` sets the page's clock forward, in seconds."""
        from playwright.async_api import Error

        url = load.prefetched.url if load.prefetched else load.offer_url
        if "#" in url:
            await self.park()  # Or else the page that is there would take it for a jump within itself.
        await asyncio.gather(self._forget_visitor(), self._set_clock(ahead))
        self.renders += 1
        self._origin = "/".join(url.split("/")[:3])
        self._laid_out = layout or bool(self._rule.steps)
        if (cookies := self._rule.cookies) and may_send_secrets(load.offer_url, url):
            await self.page.context.add_cookies(
                [{"name": n, "value": cookies[n], "url": self._origin} for n in cookies]
            )
        self.network.load = load
        try:
            await self.page.goto(url, wait_until="commit", timeout=self._settings.fetch_timeout * 1000)
        except Error as error:
            if "interrupted by another navigation" not in error.message:
                raise load.error or error from None
        await self.settle(self._settings.render_timeout)
        for number, step in enumerate(self._rule.steps, 1):
            await self._take(step, number)
            await self.settle()

    async def settle(self, seconds: float | None = None, *, scroll: bool = False) -> None:
        """Wait until the page has come to rest: within `seconds`, or else within what is left of its time."""
        self._deadline = time.monotonic() + seconds if seconds else max(self._deadline, time.monotonic() + 2)
        while True:
            snapshot = await self._snapshot_at_rest(scroll)
            imports = self._imports.unanswered(besides=snapshot.scripts)
            if not imports or (left := self._deadline - time.monotonic()) <= 0:
                break
            await self._imports.wait(left, besides=snapshot.scripts)
        self._snapshot = replace(snapshot, unanswered=snapshot.unanswered + imports)
        self.restless = snapshot.restless

    async def _snapshot_at_rest(self, scroll: bool) -> PageSnapshot:
        limit = self._settings.page_size_limit
        while True:
            left = max(self._deadline - time.monotonic(), 0)
            rest = f"{_STATE}.rest({left * 1000:.0f}, {scroll:d}, {self._laid_out:d})"
            script = f"{rest}.then(() => {_STATE}.leaving && {left > 0:d} ? null : {_STATE}.snapshot({limit}))"
            answer = await self._evaluate(script, left + _GRACE)
            load = self.network.load
            if load and load.error:
                raise load.error
            if answer is not None and not (load and load.under_way):
                break
            if not left:
                raise FetchFailed(Status.ERROR, "the page timed out: it never finished loading", FailureKind.TIMEOUT)
            await asyncio.sleep(0.05)  # The page is on its way to another.
        if not answer:
            raise too_large(limit)
        notes, _, html = answer.partition("\n")
        return PageSnapshot(html, **orjson.loads(notes))

    @property
    def snapshot(self) -> PageSnapshot:
        """The page as it was when it last settled."""
        assert self._snapshot
        return self._snapshot

    def finish(self) -> None:
        self.network.end()
        self._snapshot = None

    async def park(self) -> None:
        """Navigate to a blank page, so that the shop's page sends no more requests."""
        await self._forget_visitor()
        await self.page.goto("about:blank", wait_until="commit", timeout=_GRACE * 1000)

    async def _forget_visitor(self) -> None:
        """Clear cookies and storage, so that a currency or variant chosen on one page does not affect the next."""
        if origin := self._origin:
            await asyncio.gather(
                self._evaluate("localStorage.clear(); sessionStorage.clear(); window.name = ''", _GRACE),
                self._session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": _STORAGE}),
                self._session.send("Network.clearBrowserCookies"),
            )
            self._origin = None

    async def _set_clock(self, ahead: int) -> None:
        if self._clock_script:
            await self._session.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": self._clock_script})
            self._clock_script = None
        if ahead:
            await self._session.send("Page.enable")
            script = {"source": f'window[Symbol.for("pricewire.ahead")] = {ahead:d}'}
            self._clock_script = (await self._session.send("Page.addScriptToEvaluateOnNewDocument", script))[
                "identifier"
            ]

    async def _evaluate(self, script: str, timeout: float) -> str | None:
        """None if the document was replaced meanwhile."""
        from playwright.async_api import Error

        call = {"expression": script, "awaitPromise": True, "returnByValue": True}
        try:
            answer: dict[str, Any] = await asyncio.wait_for(self._session.send("Runtime.evaluate", call), timeout)
        except TimeoutError:
            raise FetchFailed(Status.ERROR, "the page timed out: its scripts hang", FailureKind.BROWSER) from None
        except Error as error:
            if self.page.is_closed() or not any(word in error.message for word in ("context", "navigated")):
                raise
            return None
        value = answer["result"].get("value")
        return value if isinstance(value, str) else None

    async def _take(self, step: Step, number: int) -> None:
        from playwright.async_api import Error

        element = self.page.locator(f"css={step.css}").first
        timeout = _STEP_TIMEOUT * 1000
        try:
            if step.action == "click":
                await element.click(timeout=timeout)
            elif step.action == "choose":
                await element.select_option(step.value, timeout=timeout)
            else:
                await element.wait_for(timeout=self._settings.render_timeout * 1000)
        except Error:
            if self.page.is_closed():
                raise
            detail = f"the rule no longer matches: step {number} cannot {step.action} {step.css!r}"
            raise FetchFailed(Status.ERROR, detail) from None

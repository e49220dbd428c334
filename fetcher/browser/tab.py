"""One browser page in a context of its own, so that no two renders share a cookie."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson

from pricewire.core.messages.leases import Failure
from pricewire.core.reading import Status
from pricewire.core.rules import Rule, Step
from pricewire.core.settings import Settings
from pricewire.extract import decode_page
from pricewire.fetcher.browser.navigation import Admit, Journey, Navigation
from pricewire.fetcher.failures import FetchFailed, too_large
from pricewire.fetcher.http import Request, Response

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Page
    from playwright.async_api import Response as PageResponse

_STATE = 'window[Symbol.for("pricewire")]'
_GRACE = 4.0
"""Seconds that a page may overrun its time before it counts as hung."""
_CACHE_LIFE = 60.0
_STEP_TIMEOUT = 5.0
_MOST_EXCHANGES = 150
_LARGEST_REPLY = 2**20


@dataclass(frozen=True)
class Snapshot:
    html: str
    """With open shadow trees in place, and marks on what is hidden, struck out or written by a script."""
    written: list[str]
    """The short texts with a number in them that scripts wrote."""
    restless: bool
    """The page polls, or listens to a socket."""
    cached: bool
    """The browser may answer one of its requests for data from its cache next time."""
    broken_script: str | None
    """The URL of a script of the shop's own that its server failed to send."""
    failed: dict[str, int]
    """The status of each of the page's requests that failed, by URL; 0 if there was no answer."""
    unanswered: list[str]
    """The URLs of its requests that were still under way when its time was up."""


@dataclass(frozen=True)
class Exchange:
    """A request that the page made for data, and its answer."""

    request: Request
    status: int
    text: str
    is_script: bool


class Tab:
    def __init__(self, page: "Page", session: "CDPSession", shop: str, rule: Rule, settings: Settings) -> None:
        self.page = page
        self.navigation = Navigation(session, shop, rule, settings.page_size_limit)
        self.renders = 0
        self.restless = False
        self._session = session
        self._rule = rule
        self._shop = shop
        self._settings = settings
        self._deadline = 0.0
        self._laid_out = False
        self._has_visitor = False
        self._cache_is_stale = False
        self._snapshot: Snapshot | None = None
        self._responses: list[PageResponse] | None = None

    @property
    def document(self) -> Response:
        """The answer that the page came from, after all redirects."""
        journey = self.navigation.journey
        assert journey and journey.document
        journey.document.redirects = tuple(journey.redirects)
        return journey.document

    async def open(
        self,
        url: str,
        document: Response | None,
        cookies: Mapping[str, str],
        admit: Admit,
        *,
        record: bool,
        layout: bool,
    ) -> None:
        from playwright.async_api import Error

        if "#" in url:
            await self.park()  # Or else the page that is there would take it for a jump within itself.
        await self._forget_visitor()
        if self._cache_is_stale or (self.renders and time.monotonic() > self._deadline + _CACHE_LIFE):
            await self._session.send("Network.clearBrowserCache")
        self.renders += 1
        self._has_visitor = True
        self._laid_out = layout or bool(self._rule.steps)
        self._record(record)
        own = self._rule.cookies if url.split("/")[2] == self._shop else {}
        if jar := {**cookies, **own}:
            root = "/".join(url.split("/")[:3])
            await self.page.context.add_cookies([{"name": name, "value": jar[name], "url": root} for name in jar])
        journey = self.navigation.journey = Journey(admit, document)
        try:
            await self.page.goto(url, wait_until="commit", timeout=self._settings.fetch_timeout * 1000)
        except Error as error:
            if "interrupted by another navigation" not in error.message:
                raise journey.error or error from None
        await self.settle(self._settings.render_timeout)
        for number, step in enumerate(self._rule.steps, 1):
            await self._take(step, number)
            await self.settle()

    async def settle(self, seconds: float | None = None, *, scroll: bool = False) -> None:
        """Wait until the page has come to rest: within `seconds`, or else within what is left of its time."""
        self._deadline = time.monotonic() + seconds if seconds else max(self._deadline, time.monotonic() + 2)
        limit = self._settings.page_size_limit
        while True:
            left = max(self._deadline - time.monotonic(), 0)
            rest = f"{_STATE}.rest({left * 1000:.0f}, {scroll:d}, {self._laid_out:d})"
            script = f"{rest}.then(() => {_STATE}.leaving && {left > 0:d} ? null : {_STATE}.snapshot({limit}))"
            answer = await self._evaluate(script, left + _GRACE)
            journey = self.navigation.journey
            if journey and journey.error:
                raise journey.error
            if answer is not None and not (journey and journey.under_way):
                break
            if not left:
                raise FetchFailed(Status.ERROR, "the page timed out: it never finished loading", Failure.TIMEOUT)
            await asyncio.sleep(0.05)  # The page is on its way to another.
        if not answer:
            raise too_large(limit)
        notes, _, html = answer.partition("\n")
        self._snapshot = Snapshot(html, **orjson.loads(notes))
        self.restless, self._cache_is_stale = self._snapshot.restless, self._snapshot.cached

    @property
    def snapshot(self) -> Snapshot:
        """The page as it was when it last settled."""
        assert self._snapshot
        return self._snapshot

    async def exchanges(self) -> list[Exchange]:
        """The page's requests for data, if it was opened with `record`."""
        found = await asyncio.gather(*map(_exchange, self._responses or ()))
        return [exchange for exchange in found if exchange]

    def finish(self) -> None:
        self.navigation.end()
        self._record(False)
        self._snapshot = None

    async def park(self) -> None:
        """Leave the shop's page, so that it sends no more requests."""
        await self._forget_visitor()
        await self.page.goto("about:blank", wait_until="commit", timeout=_GRACE * 1000)

    async def _forget_visitor(self) -> None:
        """A currency or a variant that one offer's page has stored must not show on the next one's."""
        if self._has_visitor:
            storage = self._evaluate("localStorage.clear(); sessionStorage.clear()", _GRACE)
            await asyncio.gather(storage, self._session.send("Network.clearBrowserCookies"))
            self._has_visitor = False

    async def _evaluate(self, script: str, timeout: float) -> str | None:
        """None if the document was replaced meanwhile."""
        from playwright.async_api import Error

        call = {"expression": script, "awaitPromise": True, "returnByValue": True}
        try:
            answer: dict[str, Any] = await asyncio.wait_for(self._session.send("Runtime.evaluate", call), timeout)
        except TimeoutError:
            raise FetchFailed(Status.ERROR, "the page timed out: its scripts hang", Failure.BROWSER) from None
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

    def _record(self, record: bool) -> None:
        # Playwright reports responses only while someone listens, and that is a good part of a render's cost.
        if self._responses is not None:
            self.page.remove_listener("response", self._on_response)
        self._responses = [] if record else None
        if record:
            self.page.on("response", self._on_response)

    def _on_response(self, response: "PageResponse") -> None:
        if self._responses is None:
            return
        kind = response.request.resource_type
        if kind == "document" and response.frame == self.page.main_frame:
            self._responses.clear()
        elif kind in ("xhr", "fetch", "script") and len(self._responses) < _MOST_EXCHANGES:
            self._responses.append(response)


async def _exchange(response: "PageResponse") -> Exchange | None:
    from playwright.async_api import Error

    request = response.request
    try:
        async with asyncio.timeout(2):
            body, headers = await asyncio.gather(response.body(), request.all_headers())
    except (Error, TimeoutError):
        return None  # A redirect, or a stream that never ends.
    if len(body) > _LARGEST_REPLY:
        return None
    sent = Request(request.url, request.method, headers, request.post_data_buffer)
    text = decode_page(body, response.headers.get("content-type"))
    return Exchange(sent, response.status, text, request.resource_type == "script")

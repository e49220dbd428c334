"""A pool of open browser pages. It replaces pages and browsers that are old, hung or dead."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import structlog

from pricewire.core.errors import SettingsError
from pricewire.core.messages.leases import FailureKind
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.core.urls import shop_of
from pricewire.fetcher.browser import launch
from pricewire.fetcher.browser.locate import find_chromium, install_hint
from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import user_agent
from pricewire.net.guard import AddressGuard
from pricewire.net.proxy import guard_proxy

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

log = structlog.get_logger()

RENDERS_PER_PAGE = 25
RENDERS_PER_BROWSER = 1000
_PREFETCH_AHEAD = 2
_PARK_AFTER = 0.25
_CLOSE_TIMEOUT = 5.0
_OPEN_TIMEOUT = 60.0
IDLE_SECONDS = 60.0
"""After this long without a render, the browser is closed."""
_OFFLINE = ""
"""The shop name under which offline pages are pooled."""


@dataclass(eq=False)
class _PooledPage:
    tab: Tab
    browser: "Browser"
    owner: tuple[str, Rule]
    parking: asyncio.Task[None] | None = None
    leaving: bool = False


class _PrioritySemaphore:
    """A semaphore at which the urgent go first."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: tuple[deque[asyncio.Future[None]], ...] = (deque(), deque())

    async def take(self, urgent: bool) -> None:
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting[not urgent].append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give()
            raise

    def give(self) -> None:
        for queue in self._waiting:
            while queue:
                if not (turn := queue.popleft()).done():
                    turn.set_result(None)
                    return
        self._free += 1


class BrowserPool:
    """Lends browser pages, one to a render. Chromium starts when the first page is asked for."""

    def __init__(self, settings: Settings, guard: AddressGuard) -> None:
        try:
            self._program = find_chromium(settings.browser) if settings.browser_pages else None
        except ValueError as error:
            raise SettingsError(str(error)) from None
        self._settings = settings
        self._guard = guard
        self._page_slots = _PrioritySemaphore(settings.browser_pages)
        self._prefetch_slots = _PrioritySemaphore(settings.browser_pages + _PREFETCH_AHEAD)
        self._idle: list[_PooledPage] = []
        self._lent = 0
        self._cleanups: set[asyncio.Task[None]] = set()
        self._starting = asyncio.Lock()
        self._resources = AsyncExitStack()
        self._proxy: str | None = None
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._renders = 0
        self._blackhole_proxy: str | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    @property
    def available(self) -> bool:
        return self._program is not None

    @property
    def remedy(self) -> str:
        """What to do about having no browser."""
        if not self._settings.browser_pages:
            return "set PRICEWIRE_BROWSER_PAGES above 0"
        return f"install a Chromium with: {install_hint()}"

    @asynccontextmanager
    async def queued(self, *, urgent: bool) -> AsyncIterator[None]:
        """Wait until a page is about to be free, so that a document fetched for it does not grow old."""
        await self._prefetch_slots.take(urgent)
        try:
            yield
        finally:
            self._prefetch_slots.give()

    @asynccontextmanager
    async def tab(self, url: str, rule: Rule, *, urgent: bool = False, offline: bool = False) -> AsyncIterator[Tab]:
        """An `offline` page is in a context whose proxy leads nowhere, so that nothing of an experiment can leave."""
        if self._playwright is None:  # The import takes long enough to hold up every other lease.
            await asyncio.to_thread(import_module, "playwright.async_api")
        from playwright.async_api import Error
        from playwright.async_api import TimeoutError as PageTimeout

        await self._page_slots.take(urgent)
        self._lent += 1
        slot, reusable, shop = None, False, _OFFLINE if offline else shop_of(url)
        try:
            slot = await self._reuse((shop, rule)) or await self._open(shop, rule)
            self._renders += 1
            yield slot.tab
            reusable = True
        except PageTimeout:
            raise FetchFailed(Status.ERROR, "the page timed out in the browser", FailureKind.TIMEOUT) from None
        except Error as error:
            cause = error.message.partition("\n")[0]
            raise FetchFailed(Status.ERROR, f"the browser failed: {cause}", FailureKind.BROWSER) from None
        finally:
            if slot:
                self._take_back(slot, reusable)
            self._lent -= 1
            self._page_slots.give()
            self._restart_idle_timer()

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        loop = asyncio.get_running_loop()
        self._idle_timer = loop.call_later(IDLE_SECONDS, lambda: self._start_cleanup(self._close_if_idle()))

    async def _close_if_idle(self) -> None:
        async with self._starting:
            if not self._lent:
                self._idle.clear()
                await self._stop_playwright()

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        for cleanup in self._cleanups:
            cleanup.cancel()
        await asyncio.gather(*self._cleanups, return_exceptions=True)
        async with self._starting:
            await self._stop_playwright()
        await self._resources.aclose()

    async def _reuse(self, owner: tuple[str, Rule]) -> _PooledPage | None:
        while slot := next((slot for slot in reversed(self._idle) if slot.owner == owner), None):
            self._idle.remove(slot)
            if slot.parking and not slot.leaving:
                slot.parking.cancel()
            elif slot.parking:
                await asyncio.wait([slot.parking])
            if self._is_reusable(slot):
                return slot
            self._start_cleanup(self._discard(slot))
        # A render is followed by its experiments, so each turn may have a live page and an offline one.
        while self._idle and len(self._idle) + self._lent > 2 * self._settings.browser_pages:
            self._start_cleanup(self._discard(self._idle.pop(0)))
        return None

    def _is_reusable(self, slot: _PooledPage) -> bool:
        is_old = slot.tab.renders >= RENDERS_PER_PAGE or self._renders >= RENDERS_PER_BROWSER
        return not is_old and slot.browser is self._browser and not slot.tab.page.is_closed()

    async def _open(self, shop: str, rule: Rule) -> _PooledPage:
        # A start that is cut short would leave a process which nothing knows of.
        browser = await asyncio.shield(self._running_browser())
        proxy = self._blackhole_proxy if shop == _OFFLINE else rule.proxy
        try:
            async with asyncio.timeout(_OPEN_TIMEOUT):
                context = await launch.new_context(browser, user_agent(self._settings), rule, proxy)
                page = await context.new_page()
                tab = Tab(page, await context.new_cdp_session(page), rule, self._settings)
                await tab.network.start()
        except Exception as error:
            self._retire(browser)
            raise FetchFailed(Status.ERROR, "the browser did not open a page", FailureKind.BROWSER) from error
        context.on("page", lambda popup: self._start_cleanup(popup.close()))
        page.on("crash", lambda _: self._start_cleanup(context.close()))
        return _PooledPage(tab, browser, (shop, rule))

    async def _running_browser(self) -> "Browser":
        from playwright.async_api import async_playwright

        async with self._starting:
            if self._browser and (self._renders >= RENDERS_PER_BROWSER or not self._browser.is_connected()):
                self._retire(self._browser)
            if self._browser is None:
                assert self._program
                if self._proxy is None:
                    self._proxy = await self._resources.enter_async_context(guard_proxy(self._guard))
                    server = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
                    self._resources.callback(server.close)
                    self._blackhole_proxy = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
                try:
                    self._playwright = self._playwright or await async_playwright().start()
                    self._browser = await launch.launch(self._playwright, self._program, self._proxy)
                except Exception as error:
                    await self._stop_playwright()
                    detail = f"the browser {self._program} did not start: {str(error).partition(chr(10))[0]}"
                    raise FetchFailed(Status.ERROR, detail, FailureKind.BROWSER) from None
                self._renders = 0
            return self._browser

    def _retire(self, browser: "Browser") -> None:
        """Open no more pages in this browser. It is closed when its last page is."""
        if browser is self._browser:
            self._browser = None
        for slot in [slot for slot in self._idle if slot.browser is browser]:
            self._idle.remove(slot)
            self._start_cleanup(self._discard(slot))
        if not browser.contexts:
            self._start_cleanup(browser.close())

    def _take_back(self, slot: _PooledPage, reusable: bool) -> None:
        slot.tab.finish()
        if reusable and self._is_reusable(slot):
            slot.leaving = slot.tab.restless
            slot.parking = self._start_cleanup(self._park(slot))
            self._idle.append(slot)
        else:
            self._start_cleanup(self._discard(slot))

    async def _park(self, slot: _PooledPage) -> None:
        # Under load the next render comes at once, and replaces the page anyway.
        if not slot.leaving:
            await asyncio.sleep(_PARK_AFTER)
        slot.leaving = True
        try:
            await slot.tab.park()
        except Exception:
            slot.tab.renders = RENDERS_PER_PAGE
            await self._discard(slot)

    async def _discard(self, slot: _PooledPage) -> None:
        try:
            await asyncio.wait_for(slot.tab.page.context.close(), _CLOSE_TIMEOUT)
        except TimeoutError:
            self._retire(slot.browser)
            await slot.browser.close()
        if slot.browser is not self._browser and not slot.browser.contexts:
            await slot.browser.close()

    def _start_cleanup(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        def done(cleanup: asyncio.Task[Any]) -> None:
            self._cleanups.discard(cleanup)
            if not cleanup.cancelled() and (error := cleanup.exception()):
                log.debug("a page or browser was gone before it was closed", cause=str(error))

        cleanup: asyncio.Task[Any] = asyncio.create_task(work)
        self._cleanups.add(cleanup)
        cleanup.add_done_callback(done)
        return cleanup

    async def _stop_playwright(self) -> None:
        """Stop Playwright's driver, which closes every browser."""
        playwright, self._playwright, self._browser = self._playwright, None, None
        if playwright:
            with suppress(Exception):
                await asyncio.wait_for(playwright.stop(), 2 * _CLOSE_TIMEOUT)

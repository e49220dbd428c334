"""A visit is the work on one lease. Every request of it passes here, for its permit, robots.txt and limits."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ada_url import URL, join_url
from multidict import CIMultiDict

from pricewire.core.clock import to_datetime
from pricewire.core.control import Control, LeaseLost, ShopOnHold
from pricewire.core.errors import BadInput, Unavailable
from pricewire.core.messages.leases import Failure, Lease, Permit, Result, Robots
from pricewire.core.reading import Reading, Status, Via
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.core.urls import canonical_url, shop_of
from pricewire.fetcher.addresses.page_links import refresh_of
from pricewire.fetcher.addresses.redirects import require_no_waiting_room
from pricewire.fetcher.browser.assets import Asset, AssetCache, is_asset
from pricewire.fetcher.browser.network import Answer, Exchange, Load
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.failures import FetchFailed, failure_of
from pricewire.fetcher.http import robots
from pricewire.fetcher.http.client import MOST_REDIRECTS, HttpClient, Request, Response
from pricewire.fetcher.http.cookies import Cookies, cookie_header, may_send_secrets, with_cookies_of
from pricewire.fetcher.workers import ExtractionPool, Job

_NO_RULE = Rule()


@dataclass(frozen=True)
class Equipment:
    """What all of a fetcher's visits share."""

    settings: Settings
    control: Control
    http: HttpClient
    browser: BrowserPool
    workers: ExtractionPool
    assets: AssetCache


class Visit:
    """Its requests go one at a time. Each raises `FetchFailed` if it may not be sent or gets no answer."""

    def __init__(self, lease: Lease, equipment: Equipment, received: float) -> None:
        self.lease = lease
        self.rule = lease.rule or _NO_RULE
        self.settings = equipment.settings
        self.browser = equipment.browser
        self._workers = equipment.workers
        self._assets = equipment.assets
        self._received = received
        self.started_at = self.now()
        self.via = Via.HTTP
        """The tier that was tried last."""
        self.robots: Robots | None = lease.permit.robots
        """Of the lease's shop; known after the first request."""
        self.notes: dict[str, Any] = {}
        """Fields of the result that were found on the way."""
        self.rendered: tuple[str, str] | None = None
        """The HTML and URL of a render that was learned from."""
        self._http = equipment.http
        self._control = equipment.control
        self._unspent: Permit | None = lease.permit
        self._reporting: asyncio.Task[None] | None = None
        self.cookies = Cookies()

    async def get(self, url: str, *, limit: int | None = None, headers: Mapping[str, str] | None = None) -> Response:
        """GET anything, through its redirects, whatever the status. `limit` is in bytes after decompression."""
        request = Request(url, headers=headers or {})
        return await self._follow(request, limit or self.settings.page_size_limit)

    async def send(self, request: Request) -> Response:
        """Send one request, and follow no redirect."""
        return await self._exchange(request, await self._admit(request.url), self.settings.page_size_limit)

    async def extract(self, job: Job) -> Reading:
        return await self._workers.extract(job, urgent=self.lease.urgent)

    @asynccontextmanager
    async def render(self, document: Response | None = None, *, layout: bool = True) -> AsyncIterator[Tab]:
        """The lease's page in a browser, settled, after its rule's steps. Needs `browser.available`.

        The browser is handed a `document` that has been fetched already, and so does not ask the shop for it again.
        Without `layout` the page is laid out only if its scripts need that, which will do for reading but not clicking.
        """

        def from_cache(request: Request) -> Response | None:
            asset = self.cached_asset(request.url) if request.method == "GET" else None
            return asset.response if asset else None

        self.via = Via.BROWSER
        async with self.browser.tab(self.lease.url, self.rule, urgent=self.lease.urgent) as tab:
            await tab.open(Load(self.lease.url, document, from_cache, self._admit_navigation), layout=layout)
            yield tab

    @asynccontextmanager
    async def render_offline(self, document: Response, answer: Answer, ahead: int) -> AsyncIterator[Tab]:
        """As `render`, but `answer` stands in for the network, and the page's clock is `ahead` by so many seconds."""
        # Urgent, so that a visit that has been rendered ends before others start.
        async with self.browser.tab(self.lease.url, self.rule, urgent=True, offline=True) as tab:
            await tab.open(Load(self.lease.url, document, answer, None), layout=False, ahead=ahead)
            yield tab

    def cached_asset(self, url: str) -> Asset | None:
        return self._assets.get(self._scope, url, self.now())

    def keep_asset(self, response: Response) -> None:
        self._assets.keep(self._scope, response, self.now())

    def keep_assets(self, exchanges: list[Exchange], reading: Reading | None) -> None:
        for exchange in exchanges:
            if exchange.response and is_asset(exchange, reading):
                self.keep_asset(exchange.response)
            else:
                self._assets.forget(self._scope, exchange.request.url)

    @cached_property
    def _scope(self) -> str:
        """A rule's locale or cookies may change what the shop sends, and forgetting a shop forgets its files."""
        epoch = self.lease.recipe.epoch if self.lease.recipe else 0
        rule = self.rule
        return repr((self.lease.shop, epoch, rule.locale, rule.headers, rule.cookies, rule.proxy))

    @asynccontextmanager
    async def in_line_for_browser(self) -> AsyncIterator[None]:
        """For a visit that is sure to render: its fetch starts when its turn is near."""
        # The shop's other requests wait for a paced permit to be spent, so that one cannot be kept waiting.
        if self._unspent is None or self._unspent.paced:
            yield
            return
        async with self.browser.next_in_line(urgent=self.lease.urgent):
            self.started_at = self.now()
            yield

    def now(self) -> float:
        """By the scheduler's clock."""
        return self.lease.lent_at + time.monotonic() - self._received

    def require_allowed(self, url: str, rules: Robots | None) -> None:
        if rules and not robots.allows(rules, url):
            raise FetchFailed(Status.DISALLOWED, f"the robots.txt of {shop_of(url)} disallows {URL(url).pathname}")

    def answer(self, reading: Reading, **findings: Any) -> Result:
        """The lease's result: the reading with its URL, time and tier, and the notes."""
        stamp = {"url": self.lease.url, "checked_at": to_datetime(self.started_at), "via": reading.via or self.via}
        return self.lease.answer(reading.model_copy(update=stamp), **self.notes | findings)

    def fail(self, failed: FetchFailed, **findings: Any) -> Result:
        reading = Reading(status=failed.status, detail=failed.detail)
        return self.answer(reading, failure=failed.failure, retry_after=failed.retry_after, **findings)

    async def reported(self) -> None:
        """Wait until the scheduler has heard of the last request."""
        if self._reporting:
            await self._reporting

    async def _follow(self, request: Request, limit: int, *, for_robots: Permit | None = None) -> Response:
        hops: list[Response] = []
        statuses: list[int] = []
        while len(hops) <= MOST_REDIRECTS:
            if for_robots:
                permit = await self._permit(request.url) if hops else for_robots
            else:
                permit = await (self._admit_redirect(request.url) if hops else self._admit(request.url))
            response = await self._exchange(request, permit, limit, truncate=for_robots is not None)
            location, status = response.location, response.status
            refresh = None if for_robots else refresh_of(response)
            if refresh and all(hop.url != _redirect_target(request.url, refresh.location) for hop in hops):
                location, status = refresh
            if location is None:
                if hops and response.status >= 400 and not for_robots:
                    require_no_waiting_room(request.url)
                return (
                    replace(response, headers=with_cookies_of(hops, response), redirects=tuple(statuses))
                    if hops
                    else response
                )
            hops.append(response)
            statuses.append(status)
            request = Request(_redirect_target(request.url, location))
        raise FetchFailed(Status.ERROR, f"too many redirects: more than {MOST_REDIRECTS}")

    async def _admit_redirect(self, url: str) -> Permit:
        try:
            return await self._admit(url)
        except FetchFailed:
            require_no_waiting_room(url)
            raise

    async def _admit(self, url: str) -> Permit:
        """A permit for a request that its shop's robots.txt allows."""
        own = shop_of(url) == self.lease.shop
        if own:
            self.require_allowed(url, self.robots)
        permit = await self._permit(url)
        rules = permit.robots or await self._read_robots(url, permit)
        if own:
            self.robots = rules
        self.require_allowed(url, rules)
        return permit if permit.robots else await self._permit(url)

    async def _admit_navigation(self, url: str) -> Callable[[], None] | None:
        permit = await self._admit(url)
        return self._report_sent if permit.paced else None

    async def _permit(self, url: str) -> Permit:
        permit, self._unspent = self._unspent, None
        if permit and shop_of(url) == self.lease.shop:
            return permit
        await self.reported()
        try:
            return await self._control.permit(self.lease.token, canonical_url(url))
        except ShopOnHold as hold:
            raise FetchFailed(Status.ERROR, str(hold), Failure.THROTTLED) from None
        except BadInput as error:
            raise FetchFailed(Status.ERROR, str(error)) from None

    async def _read_robots(self, url: str, permit: Permit) -> Robots:
        request = Request(join_url(url, "/robots.txt"), headers={"Accept": "text/plain,*/*"})
        try:
            response = await self._follow(request, robots.SIZE_LIMIT, for_robots=permit)
        except FetchFailed as failed:
            if failed.failure or failed.status is Status.REFUSED:
                raise
            rules = Robots()  # Redirects that lead nowhere mean that there is none.
        else:
            refusal = failure_of(response.status, response.headers)
            if refusal and response.status == 429:
                raise refusal
            if refusal and 500 <= response.status < 600:
                detail = f"robots.txt cannot be read (HTTP {response.status}), which disallows everything for now"
                raise FetchFailed(Status.DISALLOWED, detail, Failure.SERVER, refusal.retry_after)
            rules = Robots() if refusal else await asyncio.to_thread(robots.parse_robots, response.body)
        await self._control.learn_robots(self.lease.token, shop_of(canonical_url(url)), rules)
        return rules

    async def _exchange(self, request: Request, permit: Permit, limit: int, *, truncate: bool = False) -> Response:
        own = shop_of(request.url) == self.lease.shop
        cookies = self.cookies.for_url(request.url)
        if cookies or self.rule is not _NO_RULE:
            with_secrets = may_send_secrets(self.lease.url, request.url)
            request = replace(request, headers=_with_rule(request.headers, cookies, self.rule, with_secrets))
        on_sent = self._report_sent if permit.paced else None
        response = await self._http.send(request, limit, truncate=truncate, proxy=self.rule.proxy, on_sent=on_sent)
        if not truncate:
            self.cookies.keep(response)
        if own:
            self.notes["latency"] = response.latency
        return response

    def _report_sent(self) -> None:
        async def report() -> None:
            with suppress(LeaseLost, Unavailable):
                await self._control.sent(self.lease.token)

        self._reporting = asyncio.create_task(report())


def _with_rule(given: Mapping[str, str], cookies: dict[str, str], rule: Rule, with_secrets: bool) -> CIMultiDict[str]:
    headers = CIMultiDict(given)
    if rule.locale:
        headers["Accept-Language"] = rule.locale.replace("_", "-")
    if with_secrets:
        headers.update(rule.headers)
        cookies = cookies | rule.cookies
    if cookies:
        headers["Cookie"] = cookie_header(headers.get("Cookie", ""), cookies)
    return headers


def _redirect_target(url: str, location: str) -> str:
    try:
        target = URL(location, base=url)
        canonical_url(target.href)
    except ValueError:
        raise FetchFailed(Status.ERROR, f"the shop redirects to {location[:200]!r}, which is no web page") from None
    target.username = target.password = ""
    _, mark, fragment = url.partition("#")
    return target.href if target.hash else target.href + mark + fragment

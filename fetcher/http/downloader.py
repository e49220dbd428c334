"""The HTTP requests of one lease. Each waits for a permit, and obeys robots.txt and the size limit."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from ada_url import URL, join_url
from multidict import CIMultiDict

from pricewire.core.control import Control, LeaseLost, ReportRobots, ReportSent, ShopOnHold, TakePermit
from pricewire.core.errors import BadInput, Unavailable
from pricewire.core.messages.leases import FailureKind, Lease, Permit, Robots
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.core.urls import canonical_url, shop_of
from pricewire.fetcher.addresses.page_links import refresh_of
from pricewire.fetcher.addresses.redirects import require_no_waiting_room
from pricewire.fetcher.failures import FetchFailed, failure_of
from pricewire.fetcher.http import robots
from pricewire.fetcher.http.client import MAX_REDIRECTS, HttpClient, Request, Response
from pricewire.fetcher.http.cookies import CookieJar, cookie_header, may_send_secrets, with_cookies_of
from pricewire.net.bot_auth import signature_headers

_NO_RULE = Rule()


class Downloader:
    """Sends one request at a time. Raises `FetchFailed` for one that may not be sent or gets no answer."""

    def __init__(self, lease: Lease, control: Control, http: HttpClient, size_limit: int) -> None:
        self.lease = lease
        self.cookies = CookieJar()
        self.robots: Robots | None = lease.permit.robots
        """Of the lease's shop; known after the first request."""
        self.latency: float | None = None
        """Seconds that the lease's shop took to start its latest answer."""
        self.unused_permit: Permit | None = lease.permit
        """The permit that came with the lease, until a request uses it."""
        self._rule = lease.rule or _NO_RULE
        self._control = control
        self._http = http
        self._size_limit = size_limit
        self._reporting: asyncio.Task[None] | None = None

    async def get(self, url: str, *, limit: int | None = None, headers: Mapping[str, str] | None = None) -> Response:
        """GET anything, through its redirects, whatever the status. `limit` is in bytes after decompression."""
        request = Request(url, headers=headers or {})
        return await self._follow(request, limit or self._size_limit)

    async def send(self, request: Request) -> Response:
        """Send one request, and follow no redirect."""
        return await self._exchange(request, await self._admit(request.url), self._size_limit)

    async def wait_until_reported(self) -> None:
        """Wait until the scheduler has heard of the last request."""
        if self._reporting:
            await self._reporting

    async def _follow(self, request: Request, limit: int, *, for_robots: Permit | None = None) -> Response:
        hops: list[Response] = []
        statuses: list[int] = []
        while len(hops) <= MAX_REDIRECTS:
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
        raise FetchFailed(Status.ERROR, f"too many redirects: more than {MAX_REDIRECTS}")

    def _require_allowed(self, url: str, rules: Robots | None) -> None:
        if rules and not robots.allows(rules, url):
            raise FetchFailed(Status.DISALLOWED, f"the robots.txt of {shop_of(url)} disallows {URL(url).pathname}")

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
            self._require_allowed(url, self.robots)
        permit = await self._permit(url)
        rules = permit.robots or await self._read_robots(url, permit)
        if own:
            self.robots = rules
        self._require_allowed(url, rules)
        return permit if permit.robots else await self._permit(url)

    async def admit_navigation(self, url: str) -> Callable[[], None] | None:
        """Wait until the browser may request `url`. Returns what to call when the shop has answered, if anything."""
        permit = await self._admit(url)
        return self._report_sent if permit.paced else None

    async def _permit(self, url: str) -> Permit:
        permit, self.unused_permit = self.unused_permit, None
        if permit and shop_of(url) == self.lease.shop:
            return permit
        await self.wait_until_reported()
        try:
            return await self._control.call(TakePermit(token=self.lease.token, url=canonical_url(url)))
        except ShopOnHold as hold:
            raise FetchFailed(Status.ERROR, str(hold), FailureKind.THROTTLED) from None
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
                raise FetchFailed(Status.DISALLOWED, detail, FailureKind.SERVER, refusal.retry_after)
            rules = Robots() if refusal else await asyncio.to_thread(robots.parse_robots, response.body)
        await self._control.call(ReportRobots(token=self.lease.token, shop=shop_of(canonical_url(url)), robots=rules))
        return rules

    async def _exchange(self, request: Request, permit: Permit, limit: int, *, truncate: bool = False) -> Response:
        own = shop_of(request.url) == self.lease.shop
        cookies = self.cookies.for_url(request.url)
        if cookies or self.lease.rule:
            with_secrets = may_send_secrets(self.lease.url, request.url)
            request = replace(request, headers=_with_rule(request.headers, cookies, self._rule, with_secrets))
        if self.lease.identity:
            request = replace(
                request, headers={**request.headers, **signature_headers(self.lease.identity, request.url)}
            )
        on_sent = self._report_sent if permit.paced else None
        response = await self._http.send(request, limit, truncate=truncate, proxy=self._rule.proxy, on_sent=on_sent)
        if not truncate:
            self.cookies.keep(response)
        if own:
            self.latency = response.latency
        return response

    def _report_sent(self) -> None:
        async def report() -> None:
            with suppress(LeaseLost, Unavailable):
                await self._control.call(ReportSent(token=self.lease.token))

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

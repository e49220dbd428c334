"""Intercepts all of a browser page's requests.

Online, it supplies the prefetched document, checks navigations against robots.txt, drops trackers, reuses cached assets
and records the answers. Offline, it answers every request from a recording.
"""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from multidict import CIMultiDict, CIMultiDictProxy
from w3lib.encoding import html_body_declared_encoding

from pricewire.core.messages.leases import BotIdentity, FailureKind
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.core.urls import shop_of
from pricewire.fetcher.failures import FetchFailed, too_large
from pricewire.fetcher.http.client import MAX_REDIRECTS, Request, Response
from pricewire.fetcher.http.cookies import may_send_secrets
from pricewire.net.bot_auth import signature_headers
from pricewire.net.proxy import CAUSE_HEADER

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

Admit = Callable[[str], Awaitable[Callable[[], None] | None]]
"""Waits for permission to request a URL, and returns what to call once the request is answered."""
LocalAnswer = Callable[[Request], Response | None]
_Command = tuple[str, dict[str, Any]]

_TRACKERS = tuple(files(__package__).joinpath("trackers.txt").read_text("utf-8").split())
# The body that the browser is handed is whole and unpacked.
_WIRE_HEADERS = frozenset(("content-encoding", "content-length", "transfer-encoding", "link"))
_INPUT_KINDS = frozenset(("Document", "Script", "Stylesheet", "XHR", "Fetch"))
_ENDLESS = re.compile(r"event-stream|ndjson|mixed-replace")
_MAX_EXCHANGES = 300
_ABORT: _Command = ("failRequest", {"errorReason": "Aborted"})
_CONTINUE: _Command = ("continueRequest", {})


@dataclass
class Exchange:
    """A request that a page made for something that it can read, and the answer."""

    request: Request
    kind: str
    """Chromium's resource type."""
    response: Response | None = None
    failed: bool = False

    @property
    def is_data(self) -> bool:
        return self.kind in ("XHR", "Fetch", "Document")


@dataclass
class PageLoad:
    """One page's loading, from its first request until the tab moves on."""

    offer_url: str
    prefetched: Response | None
    answer: LocalAnswer
    """Gives the answers that need no request."""
    admit: Admit | None
    """None if the page is offline."""
    identity: BotIdentity | None = None
    document: Response | None = None
    """The last answer to the main frame. It has a body only if it was prefetched."""
    redirects: list[int] = field(default_factory=list)
    exchanges: dict[str, Exchange] = field(default_factory=dict)
    on_answer: Callable[[], None] | None = None
    error: Exception | None = None
    under_way: bool = False


class RequestInterceptor:
    def __init__(self, session: "CDPSession", rule: Rule, size_limit: int) -> None:
        self.load: PageLoad | None = None
        self._session = session
        self._rule = rule
        self._size_limit = size_limit
        self._main_frame = ""
        self._handlers: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._main_frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._session.on("Fetch.requestPaused", self._on_paused)
        # What the browser took from its own cache would be missing from the recording, and might be an old price.
        await self._session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        await self._session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        await self._session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    def end(self) -> None:
        self.load = None
        for handler in self._handlers:
            handler.cancel()

    def _on_paused(self, event: dict[str, Any]) -> None:
        handler = asyncio.create_task(self._handle(event))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)

    async def _handle(self, event: dict[str, Any]) -> None:
        from playwright.async_api import Error

        load, (command, options) = self.load, _ABORT
        is_answer = "responseStatusCode" in event or "responseErrorReason" in event
        with suppress(Error):  # The page may have been closed meanwhile.
            if load and event["resourceType"] == "Document" and event["frameId"] == self._main_frame:
                try:
                    command, options = self._arrive(load, event) if is_answer else await self._navigate(load, event)
                except Exception as error:
                    load.error, load.under_way = error, False
            elif load:
                command, options = await self._record(load, event) if is_answer else self._route(load, event)
            await self._session.send(f"Fetch.{command}", {"requestId": event["requestId"], **options})

    async def _navigate(self, load: PageLoad, event: dict[str, Any]) -> _Command:
        url = _url_of(event)
        load.exchanges.clear()
        if document := load.prefetched:
            load.prefetched, load.document = None, document
            load.redirects += document.redirects
            return _fulfil(_as_html(document))
        if load.admit is None:
            raise FetchFailed(Status.ERROR, "the page leaves for another")
        if load.document:
            # A script's redirect counts as a temporary one.
            load.redirects.append(load.document.status if load.under_way else 302)
        if len(load.redirects) > MAX_REDIRECTS:
            raise FetchFailed(Status.ERROR, f"too many redirects: more than {MAX_REDIRECTS}")
        load.under_way = True
        load.on_answer = await load.admit(url)
        for name in self._rule.cookies if self._would_leak_cookies(load, url) else ():
            await self._session.send("Network.deleteCookies", {"name": name, "url": load.offer_url})
        return self._send(load, event)

    def _arrive(self, load: PageLoad, event: dict[str, Any]) -> _Command:
        url, headers = _url_of(event), _headers_of(event)
        if load.on_answer:
            load.on_answer()
        if headers.get(CAUSE_HEADER) == "refused":
            raise FetchFailed(Status.REFUSED, f"the address of {shop_of(url)} is not public")
        if "responseErrorReason" in event or CAUSE_HEADER in headers:
            raise FetchFailed(Status.ERROR, f"{shop_of(url)} is unreachable from the browser", FailureKind.UNREACHABLE)
        if self._is_too_large(headers):
            raise too_large(self._size_limit)
        load.document = Response(url, event["responseStatusCode"], headers, b"")
        load.under_way = load.document.location is not None
        if not load.under_way:
            load.document.require_page()
        return _CONTINUE

    def _route(self, load: PageLoad, event: dict[str, Any]) -> _Command:
        request, kind = _request_of(event), event["resourceType"]
        if kind == "Media" or _is_tracker(request.url) or self._would_leak_cookies(load, request.url):
            return _ABORT
        if request.method == "OPTIONS":
            return _CONTINUE if load.admit else _fulfil(_permission_for(request))
        # Scripts cannot see into another site's frame.
        is_foreign_frame = kind == "Document" and load.document and shop_of(request.url) != shop_of(load.document.url)
        if kind not in _INPUT_KINDS or is_foreign_frame:
            return self._send(load, event, record=False) if load.admit else _ABORT
        exchange = Exchange(request, kind, load.answer(request))
        if len(load.exchanges) < _MAX_EXCHANGES:
            load.exchanges[event["requestId"]] = exchange
        if exchange.response:
            return _fulfil(exchange.response)
        return self._send(load, event) if load.admit else _ABORT

    async def _record(self, load: PageLoad, event: dict[str, Any]) -> _Command:
        from playwright.async_api import Error

        exchange, headers = load.exchanges.get(event["requestId"]), _headers_of(event)
        if exchange is None or _ENDLESS.search(headers.get("Content-Type", "")) or self._is_too_large(headers):
            return _CONTINUE
        if "responseErrorReason" in event or CAUSE_HEADER in headers:
            exchange.failed = True
            return _CONTINUE
        response = Response(exchange.request.url, event["responseStatusCode"], headers, b"")
        with suppress(Error):  # The shop broke its answer off.
            if response.location is None:
                got = await self._session.send("Fetch.getResponseBody", {"requestId": event["requestId"]})
                response.body = base64.b64decode(got["body"]) if got["base64Encoded"] else got["body"].encode()
            exchange.response = response if len(response.body) <= self._size_limit else None
        return _CONTINUE

    def _send(self, load: PageLoad, event: dict[str, Any], *, record: bool = True) -> _Command:
        options: dict[str, Any] = {"interceptResponse": record}
        url = event["request"]["url"]
        added = signature_headers(load.identity, url)
        if self._rule.headers and may_send_secrets(load.offer_url, url):
            added |= self._rule.headers
        if added:
            headers = CIMultiDict(event["request"]["headers"])
            headers.update(added)
            options["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
        return "continueRequest", options

    def _would_leak_cookies(self, load: PageLoad, url: str) -> bool:
        """A browser sends a host's cookies to all of its ports, and a rule's are for one origin."""
        is_same_host = bool(self._rule.cookies) and urlsplit(url).hostname == urlsplit(load.offer_url).hostname
        return is_same_host and not may_send_secrets(load.offer_url, url)

    def _is_too_large(self, headers: CIMultiDictProxy[str]) -> bool:
        length = headers.get("Content-Length", "")
        return length.isdecimal() and int(length) > self._size_limit


def _url_of(event: dict[str, Any]) -> str:
    return str(event["request"]["url"] + event["request"].get("urlFragment", ""))


def _request_of(event: dict[str, Any]) -> Request:
    sent = event["request"]
    body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in sent.get("postDataEntries", ()))
    return Request(sent["url"], sent["method"], CIMultiDict(sent["headers"]), body if sent.get("hasPostData") else None)


def _headers_of(event: dict[str, Any]) -> CIMultiDictProxy[str]:
    return CIMultiDictProxy(
        CIMultiDict((header["name"], header["value"]) for header in event.get("responseHeaders", ()))
    )


def _is_tracker(url: str) -> bool:
    return f".{shop_of(url)}".endswith(tuple(f".{host}" for host in _TRACKERS))


def _as_html(document: Response) -> Response:
    """The page keeps its bytes and their encoding, which its outside scripts inherit. The default is UTF-8."""
    parameters = document.content_type.partition(";")[2]
    is_declared = "charset" in parameters.lower() or html_body_declared_encoding(document.body)
    headers = CIMultiDict(document.headers)
    headers["Content-Type"] = f"text/html;{parameters if is_declared else 'charset=utf-8'}"
    return Response(document.url, 200, CIMultiDictProxy(headers), document.body)


def _permission_for(preflight: Request) -> Response:
    allowed = {
        "Access-Control-Allow-Origin": preflight.headers.get("Origin", "*"),
        "Access-Control-Allow-Methods": preflight.headers.get("Access-Control-Request-Method", "*"),
        "Access-Control-Allow-Headers": preflight.headers.get("Access-Control-Request-Headers", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    return Response(preflight.url, 204, CIMultiDictProxy(CIMultiDict(allowed)), b"")


def _fulfil(response: Response) -> _Command:
    headers = [
        {"name": name, "value": value.encode("utf-8", "replace").decode()}
        for name, value in response.headers.items()
        if name.lower() not in _WIRE_HEADERS
    ]
    body = base64.b64encode(response.body).decode()
    return "fulfillRequest", {"responseCode": response.status, "responseHeaders": headers, "body": body}

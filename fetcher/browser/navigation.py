"""Stands between a page and the network: hands it its document, holds its navigations to robots.txt, drops trackers."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from multidict import CIMultiDict, CIMultiDictProxy

from pricewire.core.guard_proxy import CAUSE_HEADER
from pricewire.core.messages.leases import Failure
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.core.urls import shop_of
from pricewire.fetcher.failures import FetchFailed, too_large
from pricewire.fetcher.http import MOST_REDIRECTS, Response

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

Admit = Callable[[str], Awaitable[Callable[[], None] | None]]
"""Waits for leave to ask for a URL, and gives what to call once the request is answered."""

_TRACKERS = tuple(files(__package__).joinpath("trackers.txt").read_text("utf-8").split())
# The body that the browser is handed is whole, unpacked and in UTF-8.
_WIRE_HEADERS = frozenset(("content-encoding", "content-length", "transfer-encoding", "content-type", "link"))


@dataclass
class Journey:
    """The main frame's way to one page."""

    admit: Admit
    prefetched: Response | None
    document: Response | None = None
    """The last answer. It has a body only if it was prefetched."""
    redirects: list[int] = field(default_factory=list)
    on_answer: Callable[[], None] | None = None
    error: Exception | None = None
    under_way: bool = False


class Navigation:
    def __init__(self, session: "CDPSession", shop: str, rule: Rule, size_limit: int) -> None:
        self.journey: Journey | None = None
        self._session = session
        self._shop = shop
        self._headers = rule.headers
        self._size_limit = size_limit
        self._main_frame = ""
        self._handlers: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._main_frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        patterns = [{"resourceType": "Document", "requestStage": stage} for stage in ("Request", "Response")]
        patterns += [{"resourceType": "Media"}, *({"urlPattern": f"*{host}/*"} for host in _TRACKERS)]
        if self._headers:
            patterns.append({"urlPattern": f"*://{self._shop}/*"})
        self._session.on("Fetch.requestPaused", self._on_paused)
        await self._session.send("Fetch.enable", {"patterns": patterns})

    def end(self) -> None:
        self.journey = None
        for handler in self._handlers:
            handler.cancel()

    def _on_paused(self, event: dict[str, Any]) -> None:
        handler = asyncio.create_task(self._handle(event))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)

    async def _handle(self, event: dict[str, Any]) -> None:
        from playwright.async_api import Error

        journey = self.journey
        command, options = "failRequest", {"errorReason": "Aborted"}
        if event["resourceType"] != "Document" or event["frameId"] != self._main_frame:
            if event["resourceType"] != "Media" and not _is_tracker(event["request"]["url"]):
                command, options = "continueRequest", self._with_rule(event)
        elif journey:
            try:
                command, options = await self._navigate(journey, event)
            except Exception as error:
                journey.error, journey.under_way = error, False
        with suppress(Error):  # The page may have been closed meanwhile.
            await self._session.send(f"Fetch.{command}", {"requestId": event["requestId"], **options})

    async def _navigate(self, journey: Journey, event: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        url = event["request"]["url"] + event["request"].get("urlFragment", "")
        if _is_answer(event):
            self._note_answer(journey, url, event)
            return "continueRequest", {}
        if document := journey.prefetched:
            journey.prefetched, journey.document = None, document
            journey.redirects += document.redirects
            return "fulfillRequest", _as_fulfilment(document)
        if journey.document:
            # A script's redirect counts as a temporary one.
            journey.redirects.append(journey.document.status if journey.under_way else 302)
        if len(journey.redirects) > MOST_REDIRECTS:
            raise FetchFailed(Status.ERROR, f"too many redirects: more than {MOST_REDIRECTS}")
        journey.under_way = True
        journey.on_answer = await journey.admit(url)
        return "continueRequest", self._with_rule(event)

    def _note_answer(self, journey: Journey, url: str, event: dict[str, Any]) -> None:
        if journey.on_answer:
            journey.on_answer()
        headers = CIMultiDict((header["name"], header["value"]) for header in event.get("responseHeaders", ()))
        if headers.get(CAUSE_HEADER) == "refused":
            raise FetchFailed(Status.REFUSED, f"the address of {shop_of(url)} is not public")
        if "responseErrorReason" in event or CAUSE_HEADER in headers:
            raise FetchFailed(Status.ERROR, f"{shop_of(url)} is unreachable from the browser", Failure.UNREACHABLE)
        length = headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > self._size_limit:
            raise too_large(self._size_limit)
        journey.document = Response(url, event["responseStatusCode"], CIMultiDictProxy(headers), b"")
        journey.under_way = journey.document.location is not None
        if not journey.under_way:
            journey.document.require_page()

    def _with_rule(self, event: dict[str, Any]) -> dict[str, Any]:
        if not self._headers or _is_answer(event) or shop_of(event["request"]["url"]) != self._shop:
            return {}
        headers = CIMultiDict(event["request"]["headers"])
        headers.update(self._headers)
        return {"headers": [{"name": name, "value": value} for name, value in headers.items()]}


def _is_answer(event: dict[str, Any]) -> bool:
    return "responseStatusCode" in event or "responseErrorReason" in event


def _is_tracker(url: str) -> bool:
    return f".{shop_of(url)}".endswith(tuple(f".{host}" for host in _TRACKERS))


def _as_fulfilment(document: Response) -> dict[str, Any]:
    headers = [
        {"name": name, "value": value.encode("utf-8", "replace").decode()}
        for name, value in document.headers.items()
        if name.lower() not in _WIRE_HEADERS
    ]
    headers.append({"name": "Content-Type", "value": "text/html; charset=utf-8"})
    body = base64.b64encode(document.text.encode("utf-8", "replace")).decode()
    return {"responseCode": 200, "responseHeaders": headers, "body": body}

"""Follows the scripts and styles that a page's code loads. Nothing inside the page can see an `import()` begin."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pricewire.core.urls import shop_of

if TYPE_CHECKING:
    from playwright.async_api import CDPSession


class ImportWatcher:
    """The page sends these events itself, so each one arrives before any later snapshot of it."""

    def __init__(self, session: "CDPSession") -> None:
        self._main_frame: str | None = None
        self._shop = ""
        self._documents: set[str] = set()
        """The loaders of the page and of its own frames."""
        self._under_way: dict[str, str] = {}
        """URLs, by the request's id."""
        self._ended = asyncio.Event()
        session.on("Network.requestWillBeSent", self._on_start)
        session.on("Network.loadingFinished", self._on_end)
        session.on("Network.loadingFailed", self._on_end)

    def unanswered(self, *, besides: Collection[str]) -> list[str]:
        return [url for url in self._under_way.values() if url not in besides]

    async def wait(self, seconds: float, *, besides: Collection[str]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.unanswered(besides=besides):
                    self._ended.clear()
                    await self._ended.wait()

    def _on_start(self, event: dict[str, Any]) -> None:
        kind, url = event.get("type"), event["request"]["url"]
        if kind == "Document":
            shop = shop_of(url) if url.startswith("http") else ""
            self._main_frame = self._main_frame or event["frameId"]
            if event["frameId"] == self._main_frame:
                self._shop, self._documents, self._under_way = shop, set(), {}
            if shop == self._shop:
                self._documents.add(event["loaderId"])
        elif event["loaderId"] in self._documents and (
            kind == "Script" or (kind == "Stylesheet" and event["initiator"]["type"] == "script")
        ):
            # After a redirect it keeps the URL that the page knows it by.
            self._under_way.setdefault(event["requestId"], url)

    def _on_end(self, event: dict[str, Any]) -> None:
        if self._under_way.pop(event["requestId"], None):
            self._ended.set()

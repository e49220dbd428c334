"""Fetching shops' pictures for the pages, so that the viewer's browser never contacts a shop.

Each is fetched once, under a lease: through the address guard, its host's robots.txt and its host's pace.
"""

import asyncio
import time
from contextlib import suppress

import structlog

from pricewire.bus.topics import WakeUpSignal
from pricewire.core.clock import HOUR, MINUTE
from pricewire.core.errors import BadInput, PricewireError
from pricewire.core.offers import OfferReading
from pricewire.core.urls import canonical_url, shop_of
from pricewire.dashboard.picture_files import MAX_PICTURE_BYTES, PictureFiles, fingerprint, media_type
from pricewire.fetcher.api import FetchFailed, HttpClient, download_file
from pricewire.server.node import Node

log = structlog.get_logger()
PICTURE_ARRIVED: WakeUpSignal[list[int]] = WakeUpSignal("pictured")
"""The offers whose picture has arrived."""
_MAX_HOSTS = 16
_MAX_WAITING = 100
_MAX_FAILURES_KEPT = 10_000
_ACCEPT = {"Accept": "image/avif,image/webp,image/png,image/jpeg,image/*;q=0.8"}


class PictureCache:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.files = PictureFiles(node.settings.home / "pictures")
        self._waiting: dict[str, dict[str, int]] = {}
        """For each host, the URLs to fetch, each with an offer that shows it."""
        self._workers: set[asyncio.Task[None]] = set()
        self._retry_at: dict[str, float] = {}

    def address(self, offer: OfferReading) -> str | None:
        """The URL of the offer's cached picture. If it is missing, this starts a download and returns None."""
        if not offer.image:
            return None
        if self.files.has(offer.image):
            return f"/offers/{offer.offer_id}/picture?v={fingerprint(offer.image)[:8]}"
        with suppress(BadInput):
            self._want(shop_of(canonical_url(offer.image)), offer.image, offer.offer_id)
        return None

    def _want(self, host: str, url: str, offer_id: int) -> None:
        if self._retry_at.get(url, 0) > time.monotonic():
            return
        if host not in self._waiting and len(self._waiting) < _MAX_HOSTS:
            self._waiting[host] = {}
            worker = asyncio.create_task(self._work_until_stopping(host))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        if host in self._waiting and len(self._waiting[host]) < _MAX_WAITING:
            self._waiting[host][url] = offer_id

    async def _work_until_stopping(self, host: str) -> None:
        work = asyncio.create_task(self._work(host))
        stopping = asyncio.create_task(self._node.stopping.wait())
        try:
            await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            stopping.cancel()

    async def _work(self, host: str) -> None:
        waiting, http = self._waiting[host], HttpClient(self._node.settings, self._node.guard)
        try:
            while waiting:
                url, began = next(iter(waiting)), time.monotonic()
                if await self._fetch_and_keep(http, url):
                    self._node.bus.signal(PICTURE_ARRIVED, [waiting[url]])
                del waiting[url]
                if waiting:  # use at most a third of the shop's pace, since prices come first
                    await asyncio.sleep(2 * max(time.monotonic() - began, self._node.settings.shop_delay))
        finally:
            del self._waiting[host]
            await http.close()

    async def _fetch_and_keep(self, http: HttpClient, url: str) -> bool:
        try:
            async with asyncio.timeout(5 * MINUTE):
                body = await download_file(self._node.scheduler.control, http, url, MAX_PICTURE_BYTES, _ACCEPT)
            if await asyncio.to_thread(media_type, body):
                await asyncio.to_thread(self.files.store, url, body)
                return True
            cause, wait = "it is no plain picture", HOUR
        except FetchFailed as failed:
            cause, wait = failed.detail, max(failed.retry_after or 0, HOUR)
        except (PricewireError, OSError) as error:  # the shop is on hold, or the fault is ours
            cause, wait = str(error), MINUTE
        log.debug("a picture is left out", url=url, cause=cause)
        if len(self._retry_at) >= _MAX_FAILURES_KEPT:
            self._retry_at.clear()
        self._retry_at[url] = time.monotonic() + wait
        return False

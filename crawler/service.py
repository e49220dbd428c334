"""The crawler service. Its state is in the database, so any number of instances may run."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import Connection, Row, select

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.bus.topics import NOTICES, RESULTS
from pricewire.core import clock
from pricewire.core.errors import NotFound, Unavailable
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import Notice, ProductsListed
from pricewire.core.settings import Settings
from pricewire.crawler import lifecycle
from pricewire.crawler.new_products import track_new_products
from pricewire.crawler.ranking import store_ranks
from pricewire.crawler.recording import record
from pricewire.crawler.seen import SeenUrls
from pricewire.crawler.state import CrawlState
from pricewire.runtime.tasks import run_periodically, run_together
from pricewire.storage.database import Database
from pricewire.storage.tables.crawler import crawls

log = structlog.get_logger()
AnyRow = Row[*tuple[Any, ...]]

_TICK = 1.0
_IDLE_TICK = 15.0
_SAVE_EVERY = 5 * clock.MINUTE


class Crawler:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._folder = settings.home / "crawls"
        self._seen: dict[int, SeenUrls] = {}
        self._saved_at = time.monotonic()

    async def run(self) -> None:
        try:
            await run_together(
                self._bus.consume(RESULTS, "crawler", self._take_results),
                self._bus.consume(NOTICES, "crawler.notices", self._take_notices),
                self._maintain(),
                run_periodically({self._repeat: 10 * clock.MINUTE}),
            )
        finally:
            for seen in self._seen.values():
                seen.save()

    async def _take_results(self, results: list[Result]) -> None:
        by_crawl: defaultdict[int, list[Result]] = defaultdict(list)
        for result in results:
            if result.order and result.order.crawl_id and not result.will_retry:
                by_crawl[result.order.crawl_id].append(result)
        for crawl_id, its_results in by_crawl.items():
            with suppress(NotFound):
                await self._record(crawl_id, its_results)
        if by_crawl and time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._saved_at = time.monotonic()
            for seen in list(self._seen.values()):
                await asyncio.to_thread(seen.save)

    async def _take_notices(self, notices: list[Notice]) -> None:
        for notice in notices:
            if isinstance(notice, ProductsListed):
                await self._database.write(track_new_products, self._bus, notice)

    async def _record(self, crawl_id: int, results: list[Result]) -> None:
        if (seen := self._seen.get(crawl_id)) is None:
            seen = self._seen[crawl_id] = await self._database.read(SeenUrls.open, crawl_id, self._folder)
        seen.remember(await self._database.write(record, self._bus, crawl_id, results, seen, clock.now()))

    async def _repeat(self) -> None:
        await self._database.write(lifecycle.repeat_crawls, self._bus, clock.now())

    async def _maintain(self) -> None:
        changed = asyncio.Event()
        with self._bus.listening(lifecycle.CRAWL_CHANGED, lambda _: changed.set()):
            while True:
                changed.clear()
                busy = await retry_until_available(self._maintain_once)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK if busy else _IDLE_TICK):
                        await changed.wait()

    async def _maintain_once(self) -> bool:
        # List the files first, so that the filter of a crawl that starts meanwhile is not deleted as a leftover.
        files = list(self._folder.glob("*.bloom"))
        active = await self._database.read(_active_crawls)
        self._forget_all_but(active, files)
        for crawl in active:
            try:
                await self._maintain_crawl(crawl)
            except NotFound:
                continue
            except Unavailable:
                raise
            except Exception:
                # One crawl's trouble must not stop the others, or the process that also serves prices.
                log.exception("a crawl could not be tended", crawl=crawl.id)
        return any(crawl.state != CrawlState.PAUSED for crawl in active)

    async def _maintain_crawl(self, crawl: AnyRow) -> None:
        if crawl.rank_wanted:
            await store_ranks(self._database, self._bus, crawl.id)
        elif crawl.state == CrawlState.RUNNING:
            await self._database.write(lifecycle.tick, self._bus, crawl.id, clock.now())

    def _forget_all_but(self, active: list[AnyRow], files: list[Path]) -> None:
        continuing = [crawl for crawl in active if crawl.state in (CrawlState.RUNNING, CrawlState.PAUSED)]
        self._seen = {crawl.id: self._seen[crawl.id] for crawl in continuing if crawl.id in self._seen}
        with suppress(OSError):
            tokens = {crawl.token for crawl in continuing}
            for path in files:
                if path.stem not in tokens:
                    path.unlink()


def _active_crawls(connection: Connection) -> list[AnyRow]:
    query = select(crawls.c.id, crawls.c.token, crawls.c.state, crawls.c.rank_wanted)
    return list(connection.execute(query.where(crawls.c.state.in_(lifecycle.UNFINISHED) | crawls.c.rank_wanted)))

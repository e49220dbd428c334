"""The crawl's duplicate filter: a Bloom filter in front of the stored pages.

The filter holds only URLs that are on disk, and a URL that it lacks is looked up there. So a filter that is out of
date, after a crash or beside other crawlers, costs look-ups and loses nothing.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, bindparam, select

from pricewire.core.errors import NotFound
from pricewire.core.textfile import BadFile
from pricewire.crawler.bloom import BloomFilter
from pricewire.crawler.state import compiled_plan
from pricewire.storage.sql import IN_LIST, chunks
from pricewire.storage.tables.crawler import crawl_pages as pages
from pricewire.storage.tables.crawler import crawls
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import offer_plans

_STORED = select(pages.c.url).where(pages.c.crawl_id == bindparam("crawl"), pages.c.url.in_(IN_LIST))


class SeenUrls:
    def __init__(self, crawl_id: int, bloom: BloomFilter, path: Path, allowed: set[str], *, exact: bool) -> None:
        self._crawl_id = crawl_id
        self._bloom = bloom
        self._path = path
        self._allowed = allowed
        self._exact = exact

    @classmethod
    def open(cls, connection: Connection, crawl_id: int, folder: Path) -> Self:
        crawl = connection.execute(select(crawls.c.token, crawls.c.plan).where(crawls.c.id == crawl_id)).one_or_none()
        if crawl is None:
            raise NotFound(f"there is no crawl {crawl_id}")
        # Named by a random token, since a new database would use the same crawl ids again.
        rules, path = compiled_plan(crawl.plan), folder / f"{crawl.token}.bloom"
        try:
            bloom = BloomFilter.load(path)
        except BadFile:
            bloom = BloomFilter(rules.plan.expected_urls, rules.plan.error_rate)
        tracked = connection.scalars(
            select(offers.c.url).join(offer_plans, offer_plans.c.offer_id == offers.c.id).where(offer_plans.c.tracked)
        )
        return cls(crawl_id, bloom, path, {url for url in tracked if url in rules.scope}, exact=rules.plan.exact)

    def possibly_new(self, urls: list[str]) -> set[str]:
        """The URLs that may be new. Those of tracked offers are always among them, so that no false hit skips one."""
        if self._exact:
            return set(urls)
        hits = self._bloom.contains_many(urls)
        return {url for url, hit in zip(urls, hits, strict=True) if not hit or url in self._allowed}

    def stored(self, connection: Connection, urls: Collection[str]) -> set[str]:
        found = (connection.scalars(_STORED, {"crawl": self._crawl_id, "in_list": part}).all() for part in chunks(urls))
        return set().union(*found)

    def remember(self, urls: Collection[str]) -> None:
        """Add URLs to the filter. Call it only after they are committed."""
        self._bloom.add_many(urls)

    def save(self) -> None:
        # Crawlers that share a folder may write at once; a file that comes out damaged is not loaded.
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._bloom.save(self._path)

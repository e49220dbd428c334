"""The stored link graph. Its nodes are the HTML pages that answered 200; links to anything else are dropped.

A link to a redirect is a link to where that leads, and a page is one node with the page that it names as canonical.
"""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import mmh3
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from pricewire.core.messages.crawl import PageOutcome
from pricewire.storage.tables.crawler import crawl_links
from pricewire.storage.tables.crawler import crawl_pages as pages

_ROWS_AT_ONCE = 1000


def url_id(url: str) -> bytes:
    return mmh3.mmh3_x64_128_digest(url.encode())[:8]


def pack_links(urls: Iterable[str]) -> bytes:
    return b"".join(map(url_id, urls))


@dataclass
class LinkGraph:
    """Links are between positions in `urls`, and may repeat."""

    urls: list[str]
    page_ids: list[int]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]

    def distinct_links(self) -> Iterator[tuple[int, int]]:
        for link in np.unique(self.sources.astype(np.int64) << 32 | self.targets):
            yield divmod(int(link), 2**32)


def load_graph(connection: Connection, crawl_id: int) -> LinkGraph:
    found = (pages.c.crawl_id == crawl_id) & pages.c.outcome.in_([PageOutcome.PAGE.value, PageOutcome.REDIRECT.value])
    query = select(pages.c.id, pages.c.url, pages.c.outcome, pages.c.same_as).where(found).order_by(pages.c.url)
    answered: dict[str, int] = {}
    leads_to: dict[str, str] = {}
    for page_id, url, outcome, same_as in connection.execute(query):
        if outcome == PageOutcome.PAGE:
            answered[url] = page_id
        if same_as:
            leads_to[url] = same_as
    merged = {url: _last_page(url, leads_to, answered) for url in leads_to}
    urls = [url for url in answered if merged.get(url, url) == url]
    positions = {url: position for position, url in enumerate(urls)}
    positions |= {url: positions[page] for url, page in merged.items() if page in positions}
    source_of = {page_id: positions[url] for url, page_id in answered.items() if url in positions}
    return LinkGraph(urls, [answered[url] for url in urls], *_load_links(connection, crawl_id, positions, source_of))


def _last_page(url: str, leads_to: dict[str, str], answered: dict[str, int]) -> str | None:
    """The last page on the way of redirects and canonical links. In a circle, every page stands for itself."""
    way = {url: None}
    step = url
    while step in leads_to:
        if (step := leads_to[step]) in way:
            return next((page for page in way if page in answered), None)
        way[step] = None
    return next((page for page in reversed(way) if page in answered), None)


def _load_links(
    connection: Connection, crawl_id: int, positions: dict[str, int], source_of: dict[int, int]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    ids = np.frombuffer(pack_links(positions), "<i8")
    order = np.argsort(ids)
    ids, position_of = ids[order], np.fromiter(positions.values(), np.int32)[order]
    sources, targets = array("i"), array("i")
    query = select(crawl_links).join(pages, pages.c.id == crawl_links.c.page_id).where(pages.c.crawl_id == crawl_id)
    for rows in connection.execute(query).partitions(_ROWS_AT_ONCE) if positions else ():
        wanted = np.frombuffer(b"".join(row.targets for row in rows), "<i8")
        starts = np.array([source_of.get(row.page_id, -1) for row in rows], np.int32)
        starts = starts.repeat([len(row.targets) // 8 for row in rows])
        places = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
        kept = (ids[places] == wanted) & (starts >= 0)
        sources.frombytes(starts[kept].tobytes())
        targets.frombytes(position_of[places[kept]].tobytes())
    return np.frombuffer(sources, np.int32), np.frombuffer(targets, np.int32)

"""A crawl's findings as tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import Connection

from pricewire.core.errors import BadInput
from pricewire.crawler.graph import load_graph
from pricewire.crawler.pagerank import DAMPING, TOLERANCE, pagerank
from pricewire.crawler.reports import CrawledPage, Selection, list_pages

Rows = Iterable[Sequence[object] | Mapping[str, object]]


def rank_pages(
    names: Sequence[str],
    sources: ArrayLike,
    targets: ArrayLike,
    dangling: Collection[str] = (),
    *,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
) -> list[tuple[str, float]]:
    """Each name with its rank, highest first. Pages without links pass theirs to `dangling`, or else to all."""
    heirs = set(dangling)
    if unknown := heirs.difference(names):
        raise BadInput(f"{min(unknown)} is not among the pages")
    weights = [name in heirs for name in names] if heirs else None
    try:
        ranks = pagerank(
            np.arange(len(names)), sources, targets, damping=damping, tolerance=tolerance, dangling=weights
        )
    except ValueError as error:
        raise BadInput(str(error)) from None
    order = np.argsort(-ranks, kind="stable")
    return list(zip(map(names.__getitem__, order.tolist()), ranks[order].tolist(), strict=True))


def crawl_table(
    connection: Connection,
    crawl_id: int,
    what: Literal["pages", "links", "ranks", "failed", "flagged", "products"],
    prefix: str = "",
) -> tuple[Sequence[str], Rows]:
    """The columns and the rows. Of links, `prefix` selects by the source."""
    if what == "links":
        graph = load_graph(connection, crawl_id)
        links = ((graph.urls[source], graph.urls[target]) for source, target in graph.distinct_links())
        return ("source", "target"), (link for link in links if link[0].startswith(prefix))
    if what == "ranks":
        graph = load_graph(connection, crawl_id)
        ranks = rank_pages(graph.urls, graph.sources, graph.targets)
        return ("url", "rank"), (row for row in ranks if row[0].startswith(prefix))
    return tuple(CrawledPage.model_fields), _pages(connection, crawl_id, "all" if what == "pages" else what, prefix)


def _pages(connection: Connection, crawl_id: int, only: Selection, prefix: str) -> Iterator[dict[str, object]]:
    after = ""
    while pages := list_pages(connection, crawl_id, only, prefix, after):
        yield from (page.model_dump() for page in pages)
        after = pages[-1].url

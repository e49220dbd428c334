"""Ranking a crawl's pages, and passing the ranks on to the offers that it found."""

import numpy as np
from sqlalchemy import Connection, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.messages.commands import DiscoverOffers, RaiseDemand
from pricewire.core.messages.crawl import PageOutcome
from pricewire.crawler.graph import load_graph
from pricewire.crawler.lifecycle import advance
from pricewire.crawler.pagerank import pagerank
from pricewire.crawler.state import Crawl, CrawlState
from pricewire.storage.database import Database
from pricewire.storage.sql import chunks, update_rows
from pricewire.storage.tables.crawler import crawl_pages as pages

_URLS_IN_A_COMMAND = 300


async def store_ranks(database: Database, bus: Bus, crawl_id: int) -> None:
    ranks = await database.read(_ranks, crawl_id)
    # In parts, so that a large crawl does not hold up the prices that are waiting to be written.
    for part in chunks(ranks):
        await database.write(_store_part, crawl_id, part)
    await database.write(_finish_ranking, bus, crawl_id, clock.now())


def _ranks(connection: Connection, crawl_id: int) -> list[tuple[int, float]]:
    graph = load_graph(connection, crawl_id)
    ranks = pagerank(np.arange(len(graph.urls)), graph.sources, graph.targets)
    return sorted(zip(graph.page_ids, ranks.tolist(), strict=True))


def _store_part(connection: Connection, crawl_id: int, ranks: list[tuple[int, float]]) -> None:
    Crawl.lock(connection, crawl_id, clock.now())
    update_rows(connection, pages, [{"id": page_id, "rank": rank} for page_id, rank in ranks])


def _finish_ranking(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    crawl = Crawl.lock(connection, crawl_id, now)
    if not crawl.rank_wanted:
        return  # another crawler was quicker
    if crawl.ranked_at is not None:
        gone = (pages.c.crawl_id == crawl_id) & (pages.c.outcome != PageOutcome.PAGE.value) & pages.c.rank.is_not(None)
        connection.execute(update(pages).where(gone).values(rank=None))
    _promote(connection, bus, crawl)
    _discover_false_copies(connection, bus, crawl)
    crawl.rank_wanted = crawl.graph_changed = False
    crawl.ranked_at = now
    if crawl.state == CrawlState.RANKING:
        crawl.state = CrawlState.DONE.value
    advance(connection, bus, crawl, now)


def _promote(connection: Connection, bus: Bus, crawl: Crawl) -> None:
    """The best-ranked product starts with the demand of one view, and the others with their share of that."""
    ranked = (pages.c.crawl_id == crawl.id) & pages.c.product & pages.c.same_as.is_(None) & pages.c.rank.is_not(None)
    products = connection.execute(select(pages.c.url, pages.c.rank, pages.c.watched).where(ranked)).all()
    best = max((product.rank for product in products), default=1.0)
    newly_found = [product for product in products if not product.watched]
    for part in chunks(newly_found, _URLS_IN_A_COMMAND):
        bus.stage(connection, COMMANDS, [RaiseDemand(demand={product.url: product.rank / best for product in part})])


def _discover_false_copies(connection: Connection, bus: Bus, crawl: Crawl) -> None:
    """Make offers of the product pages whose canonical link turned out to lead to a page that is no product."""
    named = pages.alias()
    same = (named.c.crawl_id == pages.c.crawl_id) & (named.c.url == pages.c.same_as)
    wrong = named.c.outcome.is_not(None) & ~named.c.product
    query = select(pages.c.url).join(named, same).where(pages.c.crawl_id == crawl.id, pages.c.product, wrong)
    for part in chunks(connection.scalars(query).all(), _URLS_IN_A_COMMAND):
        bus.stage(connection, COMMANDS, [DiscoverOffers(urls=tuple(part), track=crawl.plan.track)])

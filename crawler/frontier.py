"""The frontier: a stored queue of pages for each shop. The scheduler is lent a small window of each at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core.clock import MINUTE
from pricewire.core.messages.commands import DropPages, FetchPages, PageOrder
from pricewire.core.messages.crawl import CrawlOptions, CrawlOrder
from pricewire.core.urls import shop_of
from pricewire.crawler.state import Crawl
from pricewire.storage.sql import IN_LIST, chunks, insert_rows, upsert_rows
from pricewire.storage.tables.crawler import crawl_pages as pages
from pricewire.storage.tables.crawler import crawl_queues as queues

WINDOW = 256
# A page that the scheduler has cannot be overtaken by a better link, so a focused crawl uses a small window.
FOCUSED_WINDOW = 8
_REVISITS = -2.0
_RESEND_AFTER = 10 * MINUTE
_COMMAND_BYTES = 500_000
_USUAL_WANTS = CrawlOptions()

Page = Row[*tuple[Any, ...]]


class PageStage(IntEnum):
    IDLE = 0
    QUEUED = 1
    LENT = 2


@dataclass(slots=True)
class FrontierEntry:
    """A URL on its way into the frontier."""

    url: str
    depth: int
    priority: float
    """Lowest first: the depth, or in a focused crawl, minus the link's score. Revisits are -2 or less."""
    is_sitemap: bool = False
    hops: int = 0
    """Redirects, canonical links and sitemap indexes in a row that led here."""
    drift: int = 0
    score: float | None = None
    shape: str | None = None


_OF_CRAWL = pages.c.crawl_id == bindparam("crawl")
_QUEUED = _OF_CRAWL & (pages.c.stage == PageStage.QUEUED.value) & (pages.c.shop == bindparam("queue"))
_LENT = _OF_CRAWL & (pages.c.stage == PageStage.LENT.value)
_HEAD = select(
    select(func.min(pages.c.priority)).where(_QUEUED).correlate(None).scalar_subquery().label("next_priority"),
    func.count().label("lent"),
    func.min(pages.c.priority).label("lent_priority"),
).where(_LENT, pages.c.shop == bindparam("queue"))
_OPEN_QUEUES = select(queues).where(
    queues.c.crawl_id == bindparam("crawl"), queues.c.next_priority.is_not(None) | (queues.c.lent > 0)
)
_ORDERED = select(pages.c.id, pages.c.url, pages.c.depth, pages.c.is_sitemap)
_NEXT = (
    _ORDERED.where(_QUEUED, pages.c.priority <= bindparam("level"))
    .order_by(pages.c.priority, pages.c.id)
    .limit(bindparam("most"))
)
_LEND = update(pages).where(pages.c.id.in_(IN_LIST)).values(stage=PageStage.LENT.value, lent_at=bindparam("now"))


def enqueue(connection: Connection, crawl: Crawl, entries: Collection[FrontierEntry]) -> set[str]:
    """Add URLs that the crawl does not have, and return their shops."""
    rows = [
        {
            "crawl_id": crawl.id,
            "url": entry.url,
            "shop": shop_of(entry.url),
            "is_sitemap": entry.is_sitemap,
            "depth": entry.depth,
            "hops": entry.hops,
            "drift": entry.drift,
            "score": entry.score,
            "shape": entry.shape,
            "stage": PageStage.QUEUED.value,
            "priority": entry.priority,
        }
        for entry in entries
    ]
    insert_rows(connection, pages, rows)
    crawl.counts["queued"] += len(rows)
    return {str(row["shop"]) for row in rows}


def refresh_queues(connection: Connection, crawl: Crawl, shops: Collection[str]) -> None:
    """Update the stored head of these shops' queues. Call it after any change to their pages."""
    heads = {shop: connection.execute(_HEAD, {"crawl": crawl.id, "queue": shop}).one() for shop in shops}
    upsert_rows(connection, queues, [{"crawl_id": crawl.id, "shop": shop, **heads[shop]._asdict()} for shop in shops])


def lend(connection: Connection, bus: Bus, crawl: Crawl, now: float) -> int:
    """Top up the scheduler's windows, and return how many pages it holds. With none, there is nothing more to lend."""
    open_queues = connection.execute(_OPEN_QUEUES, {"crawl": crawl.id}).all()
    held: int = sum(queue.lent for queue in open_queues)
    plan, focused = crawl.plan, crawl.rules.focus is not None
    window = FOCUSED_WINDOW if focused else WINDOW
    room = math.inf if plan.max_pages is None else plan.max_pages - crawl.fetched - held
    # No page is lent while a shallower one is open, so each is found by its shortest path. Shops wait for each other
    # only where that decides which pages are fetched at all.
    together = plan.max_pages is not None or plan.max_depth is not None
    common_level = min(map(_level, open_queues), default=0.0)
    taken: dict[str, list[Page]] = {}
    for queue in open_queues:
        level = 0.0 if focused else common_level if together else _level(queue)
        if queue.next_priority is None or queue.next_priority > level or queue.lent > window // 2:
            continue
        revisiting = queue.next_priority <= _REVISITS
        if (most := min(window - queue.lent, math.inf if revisiting else room)) > 0:
            wanted = {"crawl": crawl.id, "queue": queue.shop, "level": level, "most": most}
            taken[queue.shop] = list(connection.execute(_NEXT, wanted))
            room -= len(taken[queue.shop])
    lent = [page for shop_pages in taken.values() for page in shop_pages]
    _send(connection, bus, crawl, lent, now)
    refresh_queues(connection, crawl, taken)
    return held + len(lent)


def resend_overdue(connection: Connection, bus: Bus, crawl: Crawl, now: float) -> None:
    """Send long-overdue pages to the scheduler again, in case their command or their result became a dead letter."""
    overdue = _ORDERED.where(_LENT, pages.c.lent_at < now - _RESEND_AFTER)
    _send(connection, bus, crawl, connection.execute(overdue, {"crawl": crawl.id}).all(), now)


def requeue_lent(connection: Connection, bus: Bus, crawl: Crawl) -> None:
    """Queue the lent pages again. The results of those that are being fetched still count."""
    shops = connection.scalars(select(queues.c.shop).where(queues.c.crawl_id == crawl.id, queues.c.lent > 0)).all()
    connection.execute(update(pages).where(_LENT).values(stage=PageStage.QUEUED.value), {"crawl": crawl.id})
    refresh_queues(connection, crawl, shops)
    bus.stage(connection, COMMANDS, [DropPages(crawl_id=crawl.id)])


def queue_revisits(connection: Connection, crawl: Crawl, now: float) -> bool:
    """Queue the pages that are due, highest rank first, and say whether there were any."""
    due = update(pages).where(pages.c.crawl_id == crawl.id, pages.c.due_at <= now)
    queued = due.values(stage=PageStage.QUEUED.value, due_at=None, priority=_REVISITS - func.coalesce(pages.c.rank, 0))
    shops = connection.scalars(queued.returning(pages.c.shop)).all()
    crawl.counts["queued"] += len(shops)
    refresh_queues(connection, crawl, set(shops))
    return bool(shops)


def _level(queue: Page) -> float:
    """The highest priority that may be lent now. Revisits are one level, ahead of the seeds."""
    first: float = min(priority for priority in (queue.next_priority, queue.lent_priority) if priority is not None)
    return max(first, _REVISITS)


def _send(connection: Connection, bus: Bus, crawl: Crawl, lent: Sequence[Page], now: float) -> None:
    if not lent:
        return
    wants = crawl.rules.wants
    order_bytes = 3 * len(wants.block_words + wants.flag_words + wants.keywords) + max(len(page.url) for page in lent)
    for part in chunks(lent, max(1, _COMMAND_BYTES // (order_bytes + 300))):
        connection.execute(_LEND, {"in_list": [page.id for page in part], "now": now})
        orders = tuple(PageOrder(url=page.url, order=_order(crawl, page)) for page in part)
        bus.stage(connection, COMMANDS, [FetchPages(pages=orders)])


def _order(crawl: Crawl, page: Page) -> CrawlOrder:
    plan, wants = crawl.plan, crawl.rules.wants
    if page.is_sitemap:
        wants = CrawlOptions(sitemap=True)
    elif page.depth == 0 and plan.sitemaps and not plan.listing:
        # A seed that is an inner page, with a depth limit, asks for that page's neighbourhood. Sitemaps would add the
        # whole shop.
        whole_shop = plan.max_depth is None or (plan.max_depth > 0 and not page.url.split("/", 3)[3])
        wants = wants.model_copy(update={"find_sitemaps": whole_shop})
    usual = wants == _USUAL_WANTS
    return CrawlOrder(crawl_id=crawl.id, page_id=page.id, track=plan.track, wants=None if usual else wants)

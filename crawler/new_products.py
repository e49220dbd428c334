"""Taking on the products that a shop adds after a crawl that tracks or repeats, as its bulk source lists them."""

from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core.messages.commands import DiscoverOffers
from pricewire.core.messages.notices import ProductsListed
from pricewire.crawler.frontier import PageStage
from pricewire.crawler.state import CrawlState, compiled_plan
from pricewire.storage.sql import IN_LIST, insert_missing, select_in
from pricewire.storage.tables.crawler import crawl_pages, crawl_queues, crawls

_KNOWN = select(crawl_pages.c.url).where(crawl_pages.c.url.in_(IN_LIST))


def track_new_products(connection: Connection, bus: Bus, notice: ProductsListed) -> None:
    """The shop's latest such crawl of all that it could reach decides. A URL that it has met is not new."""
    finished = (
        select(crawls.c.id, crawls.c.plan)
        .join(crawl_queues, crawl_queues.c.crawl_id == crawls.c.id)
        .where(crawl_queues.c.shop == notice.shop, crawls.c.state == CrawlState.DONE.value, crawls.c.ended_by.is_(None))
    )
    for crawl_id, stored_plan in connection.execute(finished.order_by(crawls.c.id.desc())).all():
        plan, scope = compiled_plan(stored_plan).plan, compiled_plan(stored_plan).scope
        if (plan.track or plan.repeat_seconds) and plan.deepest is None and not (plan.keywords or plan.block_words):
            listed = {*notice.products, *(notice.variants if plan.variants else ())}
            known = select_in(connection, _KNOWN.where(crawl_pages.c.crawl_id == crawl_id), listed)
            new = sorted(url for url in listed - {row.url for row in known} if url in scope)
            met = {"crawl_id": crawl_id, "shop": notice.shop, "depth": 1, "priority": 1, "stage": PageStage.IDLE.value}
            insert_missing(
                connection, crawl_pages, [met | {"url": url, "is_sitemap": False, "hops": 0, "drift": 0} for url in new]
            )
            bus.stage(connection, COMMANDS, [DiscoverOffers(urls=tuple(new), track=plan.track)] if new else [])
            return

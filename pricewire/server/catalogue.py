"""What the routes and the pages of a catalogue share: importing, competitors, and each report as a table."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.catalogue import CatalogueItem, CatalogueOptions
from pricewire.crawler import api as crawler
from pricewire.observers import api as observers
from pricewire.server.access import Caller
from pricewire.server.node import Node
from pricewire.transfer.rows import MAX_ROWS

Report = Literal["position", "map", "assortment", "brands", "tags", "rivals", "activity", "catalogue"]
Table = tuple[Sequence[str], Iterable[Any]]
_CRAWLED_AGAIN_AFTER = 7 * clock.DAY
_MAX_PAGES_FOR_OTHERS = 20_000


class ImportedItems(BaseModel):
    new_items: int = Field(description="Those whose own SKU was not in your catalogue.")
    known_items: int


async def import_items(node: Node, caller: Caller, items: Sequence[CatalogueItem]) -> ImportedItems:
    """Store the items, and match them to the offers that are known."""
    limit = MAX_ROWS if caller.is_admin else node.settings.tracked_per_person
    stored = await node.database.write(observers.store_items, node.bus, caller.person, items, limit)
    await observers.ItemMatcher(node.settings, node.database, node.bus).match_items(stored.to_match)
    await catch_up(node, caller.person, len(items))
    return ImportedItems(new_items=stored.new, known_items=stored.known)


async def catch_up(node: Node, person: str, most: int) -> None:
    """Refresh about so many of the person's items, so that their next page does not wait for the observers."""
    for _ in range(most // observers.REFRESHED_AT_ONCE + 1):
        if not await node.database.write(observers.refresh_some, node.bus, person):
            return


def add_competitor(connection: Connection, node: Node, caller: Caller, url: str) -> None:
    observers.add_competitor(connection, node.bus, caller.person, url, node.settings.tracked_per_person)
    crawler.ensure_crawl(connection, node.bus, _crawl_plan(url, is_admin=caller.is_admin), clock.now())


def remove_competitor(connection: Connection, node: Node, person: str, shop: str) -> None:
    if url := observers.remove_competitor(connection, person, shop):
        for is_admin in (True, False):
            crawler.remove_crawls_of(connection, node.bus, _crawl_plan(url, is_admin=is_admin), clock.now())


def report_table(
    connection: Connection, caller: Caller, report: Report, since: float, options: CatalogueOptions | None = None
) -> Table:
    """The column names, and the rows as they are worked out."""
    person, loader = caller.person, observers.RivalLoader(connection, caller.person, options)
    pages = observers.item_pages(connection, person)
    match report:
        case "position":
            return _table(observers.Position, (row for page in pages for row in observers.positions(loader, page)))
        case "map":
            return _table(observers.Violation, (row for page in pages for row in observers.violations(loader, page)))
        case "catalogue":
            return _table(CatalogueItem, (row for page in pages for row in observers.shown_items(connection, page)))
        case "assortment":
            return _table(observers.AssortmentChange, observers.assortment_changes(connection, caller.viewer, since))
        case "activity":
            return _table(observers.ShopActivity, observers.shop_activity(connection, caller.viewer, since))
        case "brands" | "tags":
            return _table(
                observers.GroupSummary, observers.by_group(connection, person, "brand" if report == "brands" else "tag")
            )
        case "rivals":
            return _table(observers.RivalSummary, observers.by_rival(connection, person))


def _table(kind: type[BaseModel], rows: Iterable[BaseModel]) -> Table:
    columns = [name for name in kind.model_fields if name != "rivals"]
    return columns, ([getattr(row, name) for name in columns] for row in rows)


def _crawl_plan(url: str, *, is_admin: bool) -> crawler.CrawlPlan:
    return crawler.CrawlPlan(
        seeds=(url,), repeat_seconds=_CRAWLED_AGAIN_AFTER, max_pages=None if is_admin else _MAX_PAGES_FOR_OTHERS
    )

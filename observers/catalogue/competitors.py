"""The shops that a person has named as competitors. There, whatever matches an item is tracked."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, PricewireError
from pricewire.core.messages.commands import DiscoverOffers
from pricewire.core.people import ADMIN_ID
from pricewire.core.urls import shop_of
from pricewire.observers.catalogue.items import IS_JOINED, count_items, item_pages
from pricewire.observers.comparison.lookups.queries import product_query
from pricewire.observers.comparison.lookups.selection import PlannedLookups
from pricewire.observers.comparison.lookups.shop_searches import load_searches
from pricewire.observers.matching import Listing
from pricewire.storage.sql import chunks, update_rows, upsert_rows
from pricewire.storage.tables.catalogue import catalogue_items, competitors, item_matches
from pricewire.storage.tables.crawler import crawled_shops
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.products import lookups

_MAX_COMPETITORS = 50
_LOOKUPS_AT_ONCE = 20


def add_competitor(connection: Connection, bus: Bus, person: str, url: str, tracked_limit: int) -> None:
    if not count_items(connection, person):
        raise BadInput("import your catalogue first, so that there is something to look for")
    upsert_rows(connection, competitors, [{"person": person, "shop": shop_of(url), "url": url, "searched_to": 0}])
    if person != ADMIN_ID and len(competitor_urls(connection, person)) > _MAX_COMPETITORS:
        raise PricewireError(f"you may have {_MAX_COMPETITORS} competitors at most; remove some first")
    track_matches(connection, bus, (item_matches.c.person == person) & (offers.c.shop == shop_of(url)), tracked_limit)


def remove_competitor(connection: Connection, person: str, shop: str) -> str | None:
    """Its offers stay tracked. Returns its URL if nobody else has it as a competitor."""
    url: str | None = connection.scalar(
        delete(competitors).filter_by(person=person, shop=shop).returning(competitors.c.url)
    )
    if url is None:
        raise NotFound(f"{shop} is not among your competitors")
    return None if connection.scalar(select(exists().where(competitors.c.url == url))) else url


def competitor_urls(connection: Connection, person: str) -> dict[str, str]:
    return {row.shop: row.url for row in connection.execute(select(competitors).filter_by(person=person))}


def track_matches(connection: Connection, bus: Bus, among: ColumnElement[bool], limit: int) -> None:
    """Have the joined offers that a crawl or a search found at a competitor tracked, within each person's limit."""
    theirs = (list_entries.c.person == item_matches.c.person) & (list_entries.c.offer_id == offers.c.id)
    query = (
        select(item_matches.c.person, offers.c.url)
        .join(offers, offers.c.id == item_matches.c.offer_id)
        .join(competitors, (competitors.c.person == item_matches.c.person) & (competitors.c.shop == offers.c.shop))
        .outerjoin(list_entries, theirs)
        .where(
            among, IS_JOINED, list_entries.c.tracked.is_not(True), offers.c.crawled | list_entries.c.person.is_not(None)
        )
    )
    wanted = defaultdict(list)
    for person, url in connection.execute(query.distinct()):
        wanted[person].append(url)
    for person, urls in wanted.items():
        tracked = select(func.count()).where(list_entries.c.person == person, list_entries.c.tracked)
        room = len(urls) if person == ADMIN_ID else max(0, limit - (connection.scalar(tracked) or 0))
        bus.stage(
            connection,
            COMMANDS,
            [DiscoverOffers(urls=tuple(some), track=True, people=(person,)) for some in chunks(urls[:room], 200)],
        )


def next_lookups(connection: Connection, budget: int) -> PlannedLookups:
    """For the next items that a competitor's crawl did not find: what to ask its own search, if it declares one."""
    planned: PlannedLookups = []
    crawled = select(competitors).join(crawled_shops, crawled_shops.c.shop == competitors.c.shop)
    for rival in connection.execute(crawled).all():
        searches = [search for search in load_searches(connection, shop=rival.shop) if search.template]
        today = select(func.count()).where(lookups.c.shop == rival.shop, lookups.c.asked_at > clock.now() - clock.DAY)
        if (
            not searches or (connection.scalar(today) or 0) + 4 * _LOOKUPS_AT_ONCE > budget
        ):  # each has up to four queries
            continue
        found = exists().where(
            item_matches.c.item_id == catalogue_items.c.id,
            item_matches.c.offer_id == offers.c.id,
            offers.c.shop == rival.shop,
        )
        for item in (
            items := next(
                item_pages(connection, rival.person, ~found, after=rival.searched_to, size=_LOOKUPS_AT_ONCE), ()
            )
        ):
            if query := product_query(Listing(title=item.name, brand=item.brand, mpn=item.mpn, gtin=item.gtin)):
                planned.append((searches[0], query.model_copy(update={"people": (rival.person,)})))
        if items:
            update_rows(
                connection, competitors, [{"person": rival.person, "shop": rival.shop, "searched_to": items[-1].id}]
            )
    return planned

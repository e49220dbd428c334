"""Which products are worth looking up, and at which shops. These only read."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, exists, select

from pricewire.observers.comparison.descriptions import load_descriptions
from pricewire.observers.comparison.lookups.queries import LookupQuery, product_query
from pricewire.observers.comparison.lookups.shop_searches import ShopSearch, load_searches
from pricewire.storage.products import product_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import aliases, list_entries, offers
from pricewire.storage.tables.products import lookup_finds
from pricewire.storage.tables.scheduler import IS_TRACKED, offer_plans

PlannedLookups = list[tuple[ShopSearch, LookupQuery]]

_CAUGHT_UP = 25
# Offers that someone has viewed or tracks, except those found by a look-up, so that look-ups cannot cause each other.
_WANTED = (
    select(offers.c.id)
    .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
    .where(
        IS_TRACKED | (offer_plans.c.views > 0),
        ~exists().where(lookup_finds.c.url == offers.c.url),
        ~exists().where(aliases.c.offer_id == offers.c.id, lookup_finds.c.url == aliases.c.url),
    )
)
_WANTED_AMONG = _WANTED.where(offers.c.id.in_(IN_LIST))
_LAST_VIEWED = (
    _WANTED.join(readings, readings.c.offer_id == offers.c.id)
    .where(readings.c.title.is_not(None))
    .order_by(offer_plans.c.viewed_at.desc())
    .limit(_CAUGHT_UP)
)


def lookups_for_offer(connection: Connection, offer_id: int) -> PlannedLookups:
    return _plan_lookups(connection, [offer_id], load_searches(connection, enabled_only=True))


def lookups_for_new(connection: Connection, offer_ids: Collection[int]) -> PlannedLookups:
    if not (searches := load_searches(connection, enabled_only=True)):
        return []
    return _plan_lookups(connection, [row.id for row in select_in(connection, _WANTED_AMONG, offer_ids)], searches)


def lookups_to_catch_up(connection: Connection, searches: Sequence[ShopSearch]) -> PlannedLookups:
    """Look-ups of the most recently viewed products, for shops whose search has just become usable."""
    return _plan_lookups(connection, connection.scalars(_LAST_VIEWED).all(), searches)


def _plan_lookups(connection: Connection, offer_ids: Collection[int], searches: Sequence[ShopSearch]) -> PlannedLookups:
    """One look-up for each product and each shop that is not yet known to sell it."""
    planned: PlannedLookups = []
    covered: set[int] = set()
    for offer_id in offer_ids:
        members = {} if offer_id in covered else load_descriptions(connection, product_of(connection, offer_id))
        if offer_id in members and (query := product_query(members[offer_id].listing)):
            covered |= members.keys()
            selling = {member.shop for member in members.values()}
            interested = select(list_entries.c.person).where(list_entries.c.offer_id == offer_id)
            query = query.model_copy(update={"people": tuple(connection.scalars(interested))})
            planned += [(search, query) for search in searches if search.shop not in selling]
    return planned

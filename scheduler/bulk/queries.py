"""What the choice between a page and a source has to know of the queue. Each function is a database job."""

import math
from typing import Any

from sqlalchemy import Connection, Double, bindparam, func, select

from pricewire.core import clock
from pricewire.scheduler.bulk.agreement import ANSWERABLE, EntryState
from pricewire.scheduler.queue.plan import Lane
from pricewire.storage.prepared import select_rows, select_value
from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import IS_TRACKED, bulk_entries, offer_plans

_WINDOW = 2000
"""How far into a queue is looked."""
_IS_ANSWERABLE = bulk_entries.c.state.in_(ANSWERABLE) & (offer_plans.c.bulk_until > bindparam("now"))
# As `OfferPlan.is_half_due`. Beside an event's offer only other requests count, so a lone view gets its page.
_IS_TIMELY = offer_plans.c.asked_at.is_not(None) | (
    offer_plans.c.due_at + func.coalesce(offer_plans.c.checked_at, 0) <= bindparam("twice_now", type_=Double)
)
_first = (
    select(offer_plans.c.offer_id)
    .where(
        offer_plans.c.lane == bindparam("lane"),
        offer_plans.c.shop == bindparam("shop"),
        offer_plans.c.due_at.is_not(None),
    )
    .order_by(offer_plans.c.due_at)
    .limit(_WINDOW)
    .subquery()
)
_NEXT = (
    select()
    .select_from(_first)
    .join(offer_plans, offer_plans.c.offer_id == _first.c.offer_id)
    .outerjoin(bulk_entries, bulk_entries.c.offer_id == _first.c.offer_id)
    .where(_IS_TIMELY)
)
_UNPLACED = _NEXT.where(
    bulk_entries.c.offer_id.is_(None),
    offer_plans.c.bulk_until.is_not(None) | (offer_plans.c.checked_at.is_(None) & IS_TRACKED),
)
_UNPLACED_COUNT = _UNPLACED.add_columns(func.count())
_PLACES = (
    _NEXT.add_columns(bulk_entries.c.place)
    .where(bulk_entries.c.source == bindparam("source"), _IS_ANSWERABLE)
    .order_by(offer_plans.c.due_at)
    .limit(bindparam("most"))
)
_IN_PART = (
    select(bulk_entries.c.offer_id)
    .join(offer_plans, offer_plans.c.offer_id == bulk_entries.c.offer_id)
    .where(
        bulk_entries.c.shop == bindparam("shop"),
        bulk_entries.c.source == bindparam("source"),
        bulk_entries.c.place == bindparam("part"),
    )
    .where(_IS_ANSWERABLE, _IS_TIMELY)
    .limit(bindparam("most"))
)


def count_in_part(connection: Connection, shop: str, source: str, part: str, lane: Lane, most: int) -> int:
    """How many offers, up to `most`, it would be timely to answer with this part."""
    return len(select_rows(connection, _IN_PART, source=source, part=part, most=most, **_queue(shop, lane)))


def timely_ids(connection: Connection, shop: str, source: str, lane: Lane, most: int) -> list[str]:
    """The ids under which a source knows the next offers of a queue."""
    rows = select_rows(connection, _PLACES, source=source, most=most, **_queue(shop, lane))
    return list(dict.fromkeys(row.place for row in rows))


def count_unplaced(connection: Connection, shop: str, lane: Lane) -> int:
    """How many of a queue's next offers have no source, and may be checked again."""
    return select_value(connection, _UNPLACED_COUNT, **_queue(shop, lane)) or 0


def place_by_identifier(connection: Connection, shop: str, source: str, lane: Lane, keyed_by: str) -> int:
    """Give a source that takes SKUs or URLs the next offers that have no source. Returns how many."""
    table, id_column = (readings, readings.c.offer_id) if keyed_by == "sku" else (offers, offers.c.id)
    query = _UNPLACED.add_columns(offer_plans.c.offer_id, table.c[keyed_by]).join(
        table, id_column == offer_plans.c.offer_id
    )
    unseen = {"shop": shop, "source": source, "state": EntryState.UNSEEN.value, "sequence": 0}
    found = connection.execute(query, _queue(shop, lane))
    rows = [unseen | {"offer_id": offer_id, "place": key} for offer_id, key in found if key]
    insert_missing(connection, bulk_entries, rows)
    return len(rows)


def open_disputes(connection: Connection) -> list[tuple[str, str, str]]:
    disputed = select(*bulk_entries.c["shop", "source", "place"]).where(
        bulk_entries.c.state == EntryState.DISPUTED.value
    )
    return [(row.shop, row.source, row.place) for row in connection.execute(disputed.distinct())]


def _queue(shop: str, lane: Lane) -> dict[str, Any]:
    """The parameters that the queries share. For an event's lane, no offer counts as half due."""
    now = clock.now()
    return {"shop": shop, "lane": lane.value, "now": now, "twice_now": -math.inf if lane == Lane.ASKED else 2 * now}

"""What the choice between a page and a source has to know of the queue. Each function is a database job."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from pricewire.core import clock
from pricewire.scheduler.bulk.agreement import ANSWERABLE, EntryState
from pricewire.scheduler.queue.plan import Lane
from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import IS_TRACKED, bulk_entries, offer_plans

_WINDOW = 2000
"""How far into a queue is looked."""


def count_in_part(connection: Connection, shop: str, source: str, part: str, lane: Lane, most: int) -> int:
    """How many offers, up to `most`, it would be timely to answer with this part."""
    timely = (
        select(bulk_entries.c.offer_id)
        .join(offer_plans, offer_plans.c.offer_id == bulk_entries.c.offer_id)
        .where(bulk_entries.c.shop == shop, bulk_entries.c.source == source, bulk_entries.c.place == part)
        .where(_is_answerable(), _is_timely(lane))
    )
    return len(connection.execute(timely.limit(most)).all())


def timely_ids(connection: Connection, shop: str, source: str, lane: Lane, most: int) -> list[str]:
    """The ids under which a source knows the next offers of a queue."""
    query = _window(shop, lane, bulk_entries.c.place).where(bulk_entries.c.source == source, _is_answerable())
    return list(dict.fromkeys(connection.scalars(query.order_by(offer_plans.c.due_at).limit(most))))


def count_unplaced(connection: Connection, shop: str, lane: Lane) -> int:
    """How many of a queue's next offers have no source, and may be checked again."""
    return connection.scalar(_unplaced(shop, lane, func.count())) or 0


def place_by_identifier(connection: Connection, shop: str, source: str, lane: Lane, keyed_by: str) -> int:
    """Give a source that takes SKUs or URLs the next offers that have no source. Returns how many."""
    table, id_column = (readings, readings.c.offer_id) if keyed_by == "sku" else (offers, offers.c.id)
    query = _unplaced(shop, lane, offer_plans.c.offer_id, table.c[keyed_by]).join(
        table, id_column == offer_plans.c.offer_id
    )
    unseen = {"shop": shop, "source": source, "state": EntryState.UNSEEN.value, "sequence": 0}
    rows = [unseen | {"offer_id": offer_id, "place": key} for offer_id, key in connection.execute(query) if key]
    insert_missing(connection, bulk_entries, rows)
    return len(rows)


def open_disputes(connection: Connection) -> list[tuple[str, str, str]]:
    disputed = select(*bulk_entries.c["shop", "source", "place"]).where(
        bulk_entries.c.state == EntryState.DISPUTED.value
    )
    return [(row.shop, row.source, row.place) for row in connection.execute(disputed.distinct())]


def _unplaced(shop: str, lane: Lane, *columns: Any) -> Select[*tuple[Any, ...]]:
    is_readable = offer_plans.c.bulk_until.is_not(None) | (offer_plans.c.checked_at.is_(None) & IS_TRACKED)
    return _window(shop, lane, *columns).where(bulk_entries.c.offer_id.is_(None), is_readable)


def _window(shop: str, lane: Lane, *columns: Any) -> Select[*tuple[Any, ...]]:
    queue = (offer_plans.c.lane == lane.value) & (offer_plans.c.shop == shop) & offer_plans.c.due_at.is_not(None)
    first = select(offer_plans.c.offer_id).where(queue).order_by(offer_plans.c.due_at).limit(_WINDOW).subquery()
    return (
        select(*columns)
        .select_from(first)
        .join(offer_plans, offer_plans.c.offer_id == first.c.offer_id)
        .outerjoin(bulk_entries, bulk_entries.c.offer_id == first.c.offer_id)
        .where(_is_timely(lane))
    )


def _is_answerable() -> ColumnElement[bool]:
    return bulk_entries.c.state.in_(ANSWERABLE) & (offer_plans.c.bulk_until > clock.now())


def _is_timely(lane: Lane) -> ColumnElement[bool]:
    """As `OfferPlan.is_half_due`. Beside an event's offer only other requests count, so a lone view gets its page."""
    if lane == Lane.ASKED:
        return offer_plans.c.asked_at.is_not(None)
    half_due = offer_plans.c.due_at + func.coalesce(offer_plans.c.checked_at, 0) <= 2 * clock.now()
    return offer_plans.c.asked_at.is_not(None) | half_due

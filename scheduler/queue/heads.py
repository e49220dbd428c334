"""Reading the head of a shop's queue. It is one index range, however long the queue is."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    Connection,
    Integer,
    Row,
    Text,
    all_,
    bindparam,
    column,
    func,
    select,
    true,
)

from pricewire.scheduler.queue.plan import Lane
from pricewire.storage.prepared import select_rows
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offer_rules, offers
from pricewire.storage.tables.scheduler import bulk_entries, crawl_tasks, fetch_cache, offer_plans

_BUSY: Any = bindparam("busy", expanding=True)
_QUEUED = (
    select(
        *offers.c["id", "url"],
        *offer_plans.c["due_at", "attempt", "fresh_after", "render", "trace", "bulk_until"],
        *(bulk_entries.c[name].label(f"bulk_{name}") for name in ("source", "place", "state")),
        offer_rules.c.rule,
        fetch_cache.c.entry.label("cache_entry"),
        *readings.c["priced_at", "price", "currency", "availability", "title", "gtin", "sku"],
    )
    .select_from(offer_plans)
    .join(offers, offers.c.id == offer_plans.c.offer_id)
    .outerjoin(offer_rules, offer_rules.c.offer_id == offer_plans.c.offer_id)
    .outerjoin(fetch_cache, fetch_cache.c.offer_id == offer_plans.c.offer_id)
    .outerjoin(bulk_entries, bulk_entries.c.offer_id == offer_plans.c.offer_id)
    .outerjoin(readings, readings.c.offer_id == offer_plans.c.offer_id)
    .where(offer_plans.c.due_at.is_not(None))
    .order_by(offer_plans.c.due_at)
)
_OFFERS = _QUEUED.where(
    offer_plans.c.lane == bindparam("lane"),
    offer_plans.c.shop == bindparam("shop"),
    offer_plans.c.offer_id.not_in(_BUSY),
).limit(bindparam("limit"))
# On PostgreSQL a query costs a round trip, so one serves all the shops.
_asked = (
    func.json_to_recordset(bindparam("wanted", type_=JSON))
    .table_valued(
        column("shop", Text), column("lane", Integer), column("limit", Integer), column("busy", ARRAY(BigInteger))
    )
    .render_derived(with_types=True)
)
_head = (
    _QUEUED.where(
        offer_plans.c.lane == _asked.c.lane,
        offer_plans.c.shop == _asked.c.shop,
        offer_plans.c.offer_id != all_(_asked.c.busy),
    )
    .limit(_asked.c["limit"] + 1)
    .lateral()
)
_OF_MANY_SHOPS = select(_asked.c.shop, _head).select_from(_asked.join(_head, true())).order_by(_head.c.due_at)
_PAGES = (
    select(*crawl_tasks.c["id", "url", "due_at", "attempt", "order"])
    .where(crawl_tasks.c.shop == bindparam("shop"), crawl_tasks.c.id.not_in(_BUSY))
    .order_by(crawl_tasks.c.due_at, crawl_tasks.c.id)
    .limit(bindparam("limit"))
)


class HeadQuery(NamedTuple):
    """Asks for up to `limit` due entries of one shop and lane, apart from the ids in `busy`."""

    shop: str
    lane: Lane
    limit: int
    busy: list[int]


class QueueHead(NamedTuple):
    """The entries that are due, and when the next one after them will be."""

    due: Sequence[Row[*tuple[Any, ...]]]
    next_due_at: float


def read_heads(connection: Connection, wanted: Sequence[HeadQuery], now: float) -> list[QueueHead]:
    heads = []
    together = [each for each in wanted if each.lane != Lane.CRAWL and connection.dialect.name == "postgresql"]
    read: dict[str, list[Row[*tuple[Any, ...]]]] = {each.shop: [] for each in together}
    if together:
        for row in connection.execute(_OF_MANY_SHOPS, {"wanted": [each._asdict() for each in together]}):
            read[row.shop].append(row)
    for shop, lane, limit, busy in wanted:
        arguments = {"shop": shop, "lane": lane.value, "limit": limit + 1, "busy": busy}
        query = _PAGES if lane == Lane.CRAWL else _OFFERS
        rows = read[shop] if shop in read else select_rows(connection, query, **arguments)
        due = list(takewhile(partial(_is_due, lane, now), rows[:limit]))
        heads.append(QueueHead(due, rows[len(due)].due_at if len(rows) > len(due) else math.inf))
    return heads


def _is_due(lane: Lane, now: float, row: Row[*tuple[Any, ...]]) -> bool:
    # What an event asked for is due at once, even if the scheduler that took it has a clock that is ahead.
    return bool(row.due_at <= now or (lane <= Lane.ASKED and not row.attempt))

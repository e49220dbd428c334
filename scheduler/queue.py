"""Reading the head of a shop's queue. It is one index range, however long the queue is."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from pricewire.core.tables.ingest import readings
from pricewire.core.tables.scheduler import crawl_tasks, offers
from pricewire.scheduler.plan import Lane

_BUSY: Any = bindparam("busy", expanding=True)
_OFFERS = (
    select(
        *offers.c["id", "url", "due_at", "attempt", "render", "trace", "rule", "memo"],
        *readings.c["priced_at", "price", "currency", "availability", "title", "gtin", "sku"],
    )
    .outerjoin(readings, readings.c.offer_id == offers.c.id)
    .where(offers.c.lane == bindparam("lane"), offers.c.shop == bindparam("shop"), offers.c.due_at.is_not(None))
    .where(offers.c.id.not_in(_BUSY))
    .order_by(offers.c.due_at)
    .limit(bindparam("most"))
)
_PAGES = (
    select(*crawl_tasks.c["id", "url", "due_at", "attempt", "order"])
    .where(crawl_tasks.c.shop == bindparam("shop"), crawl_tasks.c.id.not_in(_BUSY))
    .order_by(crawl_tasks.c.due_at, crawl_tasks.c.id)
    .limit(bindparam("most"))
)


class Wanted(NamedTuple):
    shop: str
    lane: Lane
    most: int
    busy: list[int]


class Head(NamedTuple):
    due: Sequence[Row[*tuple[Any, ...]]]
    next_due_at: float


def read_heads(connection: Connection, wanted: Sequence[Wanted], now: float) -> list[Head]:
    heads = []
    for shop, lane, most, busy in wanted:
        arguments = {"shop": shop, "lane": lane.value, "most": most + 1, "busy": busy}
        rows = connection.execute(_PAGES if lane == Lane.CRAWL else _OFFERS, arguments).all()
        due = [row for row in rows[:most] if row.due_at <= now]
        heads.append(Head(due, rows[len(due)].due_at if len(rows) > len(due) else math.inf))
    return heads

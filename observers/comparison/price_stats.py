"""An offer's lowest and usual price in recent days, which show whether a discount is real."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from pricewire.observers.comparison.eligibility import is_sold_out
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import history


class PricePoint(NamedTuple):
    at: float
    price: Decimal | None
    """None while nothing could be bought."""
    currency: str | None


def load_points(connection: Connection, offer_ids: Collection[int], since: float) -> dict[int, list[PricePoint]]:
    """Each offer's points, oldest first, starting with the one that held at `since`."""
    earlier = history.alias()
    start = select(func.max(earlier.c.at)).where(
        earlier.c.offer_id == history.c.offer_id, earlier.c.at <= since, ~earlier.c.struck
    )
    query = (
        select(history)
        .where(
            history.c.offer_id.in_(IN_LIST),
            ~history.c.struck,
            history.c.at >= func.coalesce(start.scalar_subquery(), since),
        )
        .order_by(history.c.at, history.c.id)
    )
    points: dict[int, list[PricePoint]] = {offer_id: [] for offer_id in offer_ids}
    for row in select_in(connection, query, offer_ids):
        price = None if is_sold_out(row.availability) else row.price
        points[row.offer_id].append(PricePoint(row.at, price, row.currency))
    return points


def lowest_and_usual(
    points: Sequence[PricePoint], currency: str | None, since: float, until: float
) -> tuple[Decimal, Decimal] | tuple[None, None]:
    """The lowest price between two times, and the median weighted by how long each price held."""
    held: defaultdict[Decimal, float] = defaultdict(float)
    ends = [*(point.at for point in points[1:]), until]
    for point, end in zip(points, ends, strict=False):
        if point.price is not None and point.currency == currency and min(end, until) > since:
            held[point.price] += max(0, end - max(point.at, since))
    if not held:
        return None, None
    remaining = sum(held.values()) / 2
    for price in sorted(held):
        if (remaining := remaining - held[price]) <= 0:
            break
    return min(held), price

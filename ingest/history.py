"""Adding points to history, which is read in the order of their times."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from pricewire.core.clock import DAY
from pricewire.storage.sql import IN_LIST, insert_rows, select_in
from pricewire.storage.tables.ingest import history

_MAX_REDATED_SECONDS = DAY
_LAST_TIMES = (
    select(history.c.offer_id, func.max(history.c.at))
    .where(history.c.offer_id.in_(IN_LIST), history.c.at > bindparam("after"))
    .group_by(history.c.offer_id)
)


def add_points(connection: Connection, points: Sequence[dict[str, Any]]) -> None:
    """Store each point as its offer's newest, even if the clock has been set back since the one before."""
    if not points:
        return
    offer_ids, earliest = {point["offer_id"] for point in points}, min(point["at"] for point in points)
    last_at = {row[0]: row[1] for row in select_in(connection, _LAST_TIMES, offer_ids, after=earliest)}
    waiting: list[dict[str, Any]] = []
    for point in points:
        offer_id, at = point["offer_id"], point["at"]
        if at < last_at.get(offer_id, at):
            insert_rows(connection, history, waiting)
            waiting = []
            at = _make_room(connection, offer_id, at)
        waiting.append(point | {"at": at})
        last_at[offer_id] = at
    insert_rows(connection, history, waiting)


def _make_room(connection: Connection, offer_id: int, at: float) -> float:
    """The time to give a new point that the clock dates before older ones. Points of one time are ordered by id.

    Mostly the clock was ahead for a short while, and the points from that while are moved back to `at`. If they span
    more than a day, the clock is more likely wrong now: they keep their times, and the new point takes the last.
    """
    later = (history.c.offer_id == offer_id) & (history.c.at > at)
    first, last = connection.execute(select(func.min(history.c.at), func.max(history.c.at)).where(later)).one()
    if last - first > _MAX_REDATED_SECONDS:
        return float(last)
    connection.execute(update(history).where(later).values(at=at))
    return at

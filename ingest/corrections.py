"""Changes to history that no fetch causes: merges, struck points, imports and pruning."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, delete, exists, select, update

from pricewire.core import clock
from pricewire.core.bus import Bus
from pricewire.core.bus.topics import CHECKED, COMMANDS
from pricewire.core.errors import NotFound
from pricewire.core.messages.commands import Recheck
from pricewire.core.messages.notices import OffersMerged
from pricewire.core.sql import insert_rows
from pricewire.core.tables.ingest import history, readings
from pricewire.ingest import store

_PRUNED_AT_ONCE = 5000


def merge_offers(connection: Connection, bus: Bus, notice: OffersMerged) -> None:
    """The survivor takes the other's history, and its reading if that is the newer."""
    survivor = store.lock_latest(connection, [notice.offer_id])[notice.offer_id]
    connection.execute(update(history).where(history.c.offer_id == notice.merged_id).values(offer_id=survivor.offer_id))
    if merged := store.load_latest(connection, [notice.merged_id]).get(notice.merged_id):
        connection.execute(delete(readings).where(readings.c.offer_id == notice.merged_id))
        kept, dropped = (merged, survivor) if merged.sequence > survivor.sequence else (survivor, merged)
        kept.offer_id = survivor.offer_id
        store.save_latest(connection, [kept])
        store.add_to_totals(connection, priced=-(dropped.price is not None))
    bus.signal_on_commit(connection, CHECKED, [notice.merged_id, survivor.offer_id])


def strike_point(connection: Connection, bus: Bus, point_id: int) -> None:
    """Take a bad point out of history. If it is the current price, the one before stands until a new check."""
    striking = update(history).where(history.c.id == point_id, ~history.c.struck).values(struck=True)
    if (point := connection.execute(striking.returning(history.c.offer_id, history.c.at)).first()) is None:
        raise NotFound(f"there is no history point {point_id}")
    latest = store.lock_latest(connection, [point.offer_id])[point.offer_id]
    standing = select(history).where(history.c.offer_id == point.offer_id, ~history.c.struck)
    points = connection.execute(standing.order_by(history.c.at.desc(), history.c.id.desc()).limit(100)).all()
    if latest.priced_at is None:
        return
    had_price = latest.price is not None
    if not points or points[0].at < point.at:
        last = points[0] if points else None
        latest.price, latest.availability = (last.price, last.availability) if last else (None, None)
        latest.currency, latest.priced_at = (last.currency, last.at) if last else (None, None)
        latest.evidence = latest.changed_at = None
        bus.stage(connection, COMMANDS, [Recheck(offer_id=latest.offer_id, fresh_after=clock.now(), render=True)])
    latest.previous_price = next((row.price for row in points if row.price not in (None, latest.price)), None)
    store.save_latest(connection, [latest])
    store.add_to_totals(connection, priced=(latest.price is not None) - had_price)


def import_history(connection: Connection, offer_id: int, points: Sequence[Mapping[str, Any]]) -> int:
    """Add past points (`at`, `price`, `currency`, `availability`) that are not there yet. They make no events."""
    known = set(connection.scalars(select(history.c.at).where(history.c.offer_id == offer_id)))
    # Once we read the offer ourselves, that is its history.
    ours_from = connection.scalar(select(readings.c.changed_at).where(readings.c.offer_id == offer_id))
    new = {
        point["at"]: point for point in points if point["at"] not in known and point["at"] < (ours_from or clock.now())
    }
    insert_rows(connection, history, [{**point, "offer_id": offer_id} for _, point in sorted(new.items())])
    return len(new)


def prune_history(connection: Connection, before: float) -> int:
    """Drop some points older than `before`, but for each offer the one that was in force then. Repeat until 0."""
    point, later = history.alias(), history.alias()
    replaced = exists().where(
        later.c.offer_id == point.c.offer_id, later.c.at > point.c.at, later.c.at <= before, ~later.c.struck
    )
    old = select(point.c.id).where(point.c.at < before, replaced).limit(_PRUNED_AT_ONCE)
    return connection.execute(delete(history).where(history.c.id.in_(old))).rowcount

"""Changes to history that no fetch causes: merges, struck points, imports, removals and pruning."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, literal, select, tuple_, update

from pricewire.bus import Bus
from pricewire.bus.topics import CHECKED, COMMANDS, NOTICES
from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.commands import Recheck
from pricewire.core.messages.notices import OffersMerged, PointStruck
from pricewire.ingest import store
from pricewire.storage.database import Database
from pricewire.storage.removed_rows import RemovedRows
from pricewire.storage.sql import delete_in, insert_rows, update_rows
from pricewire.storage.tables.ingest import history, readings

_PRUNED_AT_ONCE = 5000
_ID_RANGE = select(*(select(end(history.c.id)).scalar_subquery() for end in (func.min, func.max)))


def merge_offers(connection: Connection, bus: Bus, notice: OffersMerged) -> None:
    """The survivor takes the other's history, and its reading if that is the newer."""
    if (survivor := store.lock_latest(connection, [notice.offer_id]).get(notice.offer_id)) is None:
        for table in (history, readings):  # the survivor has been deleted since
            delete_in(connection, table.c.offer_id, [notice.merged_id])
        return
    connection.execute(update(history).where(history.c.offer_id == notice.merged_id).values(offer_id=survivor.offer_id))
    if merged := store.load_latest(connection, [notice.merged_id]).get(notice.merged_id):
        connection.execute(delete(readings).where(readings.c.offer_id == notice.merged_id))
        kept, dropped = (merged, survivor) if merged.sequence > survivor.sequence else (survivor, merged)
        kept.offer_id = survivor.offer_id
        store.save_latest(connection, [kept])
        store.add_to_totals(connection, priced=-(dropped.price is not None))
    bus.signal_on_commit(connection, CHECKED, [notice.merged_id, survivor.offer_id])


def strike_point(connection: Connection, bus: Bus, point_id: int) -> None:
    """Mark a history point as wrong. If it is the current price, the previous price applies until the next check."""
    striking = update(history).where(history.c.id == point_id, ~history.c.struck).values(struck=True)
    if (point := connection.execute(striking.returning(history)).first()) is None:
        raise NotFound(f"there is no history point {point_id}")
    _strike_repeats(connection, point)
    if point.price is not None:
        bus.stage(connection, NOTICES, [PointStruck(offer_id=point.offer_id, price=point.price)])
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


def _strike_repeats(connection: Connection, point: Row[*tuple[Any, ...]]) -> None:
    """Strike the points that follow and say the same. History shows such a run as its first point alone."""
    is_later = tuple_(history.c.at, history.c.id) > tuple_(literal(point.at), literal(point.id))
    later = select(history).where(history.c.offer_id == point.offer_id, ~history.c.struck, is_later)
    state = attrgetter("price", "currency", "availability")
    rows = connection.execute(later.order_by(history.c.at, history.c.id)).all()
    repeats = takewhile(lambda row: state(row) == state(point), rows)
    update_rows(connection, history, [{"id": row.id, "struck": True} for row in repeats])


def delete_readings(removed: RemovedRows, offer_id: int) -> None:
    """Delete an offer's reading and history."""
    removed.take(history, history.c.offer_id == offer_id)
    taken = removed.take(readings, readings.c.offer_id == offer_id)
    store.add_to_totals(removed.connection, priced=-sum(row["price"] is not None for row in taken))


def restore_readings(removed: RemovedRows, offer_id: int) -> None:
    """Undo `delete_readings`. A reading that has been made since stays."""
    removed.put_back(history)
    if not store.load_latest(removed.connection, [offer_id]):
        store.add_to_totals(
            removed.connection, priced=sum(row["price"] is not None for row in removed.put_back(readings))
        )


def import_history(connection: Connection, offer_id: int, points: Sequence[Mapping[str, Any]]) -> int:
    """Add past points (`at`, `price`, `currency`, `availability`) that are not there yet. They make no events."""
    known = set(connection.scalars(select(history.c.at).where(history.c.offer_id == offer_id)))
    new = {point["at"]: point for point in points if point["at"] not in known and point["at"] < clock.now()}
    insert_rows(connection, history, [{**point, "offer_id": offer_id} for _, point in sorted(new.items())])
    return len(new)


async def prune_history(database: Database, before: float) -> int:
    """Drop the points older than `before`, but for each offer the one that was in force then. Says how many."""
    first, last = await database.read(lambda connection: connection.execute(_ID_RANGE).one())
    # One range of ids to a transaction, so that other writes are not kept waiting.
    starts = range(first, last + 1, _PRUNED_AT_ONCE) if first is not None else ()
    return sum([await database.write(_prune_stretch, start, before) for start in starts])


def _prune_stretch(connection: Connection, start: int, before: float) -> int:
    later = history.alias()
    replaced = exists().where(
        later.c.offer_id == history.c.offer_id, later.c.at > history.c.at, later.c.at <= before, ~later.c.struck
    )
    stretch = history.c.id.between(start, start + _PRUNED_AT_ONCE - 1)
    return connection.execute(delete(history).where(stretch, history.c.at < before, replaced)).rowcount

"""Ingest's SQL."""

import dataclasses
from collections.abc import Collection
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Insert, select

from pricewire.ingest.latest import StoredReading
from pricewire.storage.bulk import WriteMode, write_columns
from pricewire.storage.offers import load_following_merges
from pricewire.storage.sql import IN_LIST, dialect_insert, select_in
from pricewire.storage.tables.ingest import readings, totals
from pricewire.storage.tables.offers import offers

_COLUMNS = tuple(field.name for field in dataclasses.fields(StoredReading))
# The offer's row is locked, since its reading's may not exist yet: in a rebalance two processes may hold one result.
_OFFERS = select(offers.c.id).where(offers.c.id.in_(IN_LIST)).order_by(offers.c.id).with_for_update()
_READINGS = select(*readings.c[_COLUMNS]).where(readings.c.offer_id.in_(IN_LIST))


def lock_latest(connection: Connection, offer_ids: Collection[int]) -> dict[int, StoredReading]:
    """The latest readings by the ids asked for, which may be those of merged offers. Unknown ids are left out."""

    def lock(ids: Collection[int]) -> dict[int, StoredReading]:
        existing = {row.id for row in select_in(connection, _OFFERS, sorted(ids))}
        stored = load_latest(connection, existing)
        return {offer_id: stored.get(offer_id) or StoredReading(offer_id) for offer_id in existing}

    return load_following_merges(connection, offer_ids, lock)


def load_latest(connection: Connection, offer_ids: Collection[int]) -> dict[int, StoredReading]:
    return {row[0]: StoredReading(*row) for row in select_in(connection, _READINGS, offer_ids)}


def save_latest(connection: Connection, changed: Collection[StoredReading]) -> None:
    write_columns(
        connection, WriteMode.UPSERT, readings, {name: list(map(attrgetter(name), changed)) for name in _COLUMNS}
    )


def history_point(latest: StoredReading) -> dict[str, Any]:
    return {
        "offer_id": latest.offer_id,
        "at": latest.checked_at,
        "price": latest.price,
        "currency": latest.currency,
        "availability": latest.availability,
    }


def add_to_totals(connection: Connection, **amounts: int) -> None:
    if rows := [{"name": name, "value": amount} for name, amount in sorted(amounts.items()) if amount]:
        connection.execute(_adding(connection.dialect.name), rows)


@cache
def _adding(dialect: str) -> Insert:
    insert = dialect_insert(dialect, totals)
    more = {"value": totals.c.value + insert.excluded.value}
    return insert.on_conflict_do_update(index_elements=[totals.c.name], set_=more)


def read_totals(connection: Connection) -> dict[str, int]:
    return {"fetches": 0, "priced": 0} | {row.name: row.value for row in connection.execute(select(totals))}

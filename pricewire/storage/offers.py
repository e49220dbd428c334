"""Looking up offers, their latest readings and their history."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, select

from pricewire.core.clock import to_datetime
from pricewire.core.errors import NotFound
from pricewire.core.offers import HistoryPoint, OfferReading
from pricewire.core.reading import Status
from pricewire.storage import freshness
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import aliases, merges, offers

Loaded = TypeVar("Loaded")

_BY_URL = select(offers.c.url, offers.c.id).where(offers.c.url.in_(IN_LIST))
_BY_ALIAS = select(aliases.c.url, aliases.c.offer_id).where(aliases.c.url.in_(IN_LIST))
_SURVIVORS = select(merges.c.merged_id, merges.c.offer_id).where(merges.c.merged_id.in_(IN_LIST))
OFFER_READINGS = select(offers.c.id, offers.c.url, offers.c.shop, readings, freshness.CLOCK_EPOCH).select_from(
    offers.outerjoin(readings, readings.c.offer_id == offers.c.id)
)
"""Every offer with its latest reading. Add conditions, and turn each row into a model with `offer_reading`."""
_READINGS_BY_ID = OFFER_READINGS.where(offers.c.id.in_(IN_LIST))


def find_offers(connection: Connection, urls: Collection[str]) -> dict[str, int]:
    """The ids of those canonical URLs that are known."""
    found = {url: offer_id for url, offer_id in select_in(connection, _BY_URL, urls)}  # noqa: C416
    moved = select_in(connection, _BY_ALIAS, [url for url in urls if url not in found])
    return found | {row.url: row.offer_id for row in moved}


def require_offer(connection: Connection, url: str) -> int:
    if (offer_id := find_offers(connection, [url]).get(url)) is None:
        raise NotFound(f"no offer is known at {url}")
    return offer_id


def surviving_ids(connection: Connection, offer_ids: Collection[int]) -> dict[int, int]:
    """For each id, the offer that it means now: itself, unless it was merged."""
    merged = {row.merged_id: row.offer_id for row in select_in(connection, _SURVIVORS, offer_ids)}
    return {offer_id: merged.get(offer_id, offer_id) for offer_id in offer_ids}


def load_following_merges(
    connection: Connection, offer_ids: Collection[int], load: Callable[[Collection[int]], dict[int, Loaded]]
) -> dict[int, Loaded]:
    """What `load` gives for each id. The id of a merged offer gets the same object as the offer that it became."""
    loaded = load(offer_ids)
    missing = surviving_ids(connection, [offer_id for offer_id in offer_ids if offer_id not in loaded])
    if merged := {old: new for old, new in missing.items() if old != new}:
        survivors = load_following_merges(connection, set(merged.values()), load) | loaded
        loaded |= {old: survivors[new] for old, new in merged.items() if new in survivors}
    return loaded


def load_readings(connection: Connection, offer_ids: Collection[int], fresh_after: float) -> dict[int, OfferReading]:
    return {row.id: offer_reading(row, fresh_after) for row in select_in(connection, _READINGS_BY_ID, offer_ids)}


def offer_reading(row: Row[*tuple[Any, ...]], fresh_after: float) -> OfferReading:
    """The model for a row of `OFFER_READINGS`.

    It is stale unless its last check succeeded at `fresh_after` or later.
    """
    fields = row._asdict()
    fresh = is_recent(row, fresh_after) and Status(row.status).succeeded
    times = {name: to_datetime(fields[name]) for name in ("checked_at", "priced_at", "changed_at")}
    fields |= times | {"offer_id": row.id, "variants": row.variants or (), "stale": not fresh}
    return OfferReading(**without_stock_if_gone(fields))


def is_recent(row: Row[*tuple[Any, ...]], fresh_after: float) -> bool:
    """Whether the last check in a row of `OFFER_READINGS` is known to have started at `fresh_after` or later."""
    return freshness.is_recent(row.checked_at, row.sequence, row.clock_epoch, fresh_after)


def without_stock_if_gone(fields: dict[str, Any]) -> dict[str, Any]:
    """An offer that is gone keeps its last price, but neither it nor a variant of it is said to be in stock."""
    if fields["status"] != Status.GONE:
        return fields
    variants = [variant | {"availability": None} for variant in fields.get("variants", ())]
    return fields | {"availability": None, "variants": variants}


def load_history(connection: Connection, offer_id: int) -> list[HistoryPoint]:
    """A point per change, oldest first."""
    query = select(history).where(history.c.offer_id == offer_id, ~history.c.struck)
    points: list[HistoryPoint] = []
    last_state = None
    for row in connection.execute(query.order_by(history.c.at, history.c.id)):
        # Striking a point, or merging two offers, can leave neighbours that say the same.
        if (state := (row.price, row.currency, row.availability)) != last_state:
            points.append(HistoryPoint(**row._asdict() | {"at": to_datetime(row.at)}))
            last_state = state
    return points

"""The pairs of an item and an offer that wait for a person. Each function is a database job."""

from typing import Any

from sqlalchemy import Connection, Select, func, literal_column, select

from pricewire.bus import Bus
from pricewire.core.catalogue import CatalogueItem
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.offers import OfferReading
from pricewire.observers.catalogue.competitors import track_matches
from pricewire.observers.catalogue.items import MatchState, load_items, mark_for_refresh, require_item, shown_items
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.lists import is_listed, load_readings_for, viewer_of
from pricewire.storage.offers import require_offer
from pricewire.storage.sql import insert_missing, update_rows
from pricewire.storage.tables.catalogue import item_matches
from pricewire.storage.tables.offers import offers


class DoubtfulPair(FrozenModel):
    item: CatalogueItem
    offer: OfferReading
    score: float
    reason: str | None


def doubtful_pairs(connection: Connection, person: str, limit: int, skip: int = 0) -> list[DoubtfulPair]:
    """The likeliest first."""
    order = (item_matches.c.score.desc(), *item_matches.c["item_id", "offer_id"])
    rows = connection.execute(
        _waiting(connection, person, item_matches).order_by(*order).offset(skip).limit(limit)
    ).all()
    stored = load_items(connection, {row.item_id for row in rows})
    items = dict(zip((item.id for item in stored), shown_items(connection, stored), strict=True))
    found = load_readings_for(connection, viewer_of(connection, person), {row.offer_id for row in rows}, 0)
    return [
        DoubtfulPair(item=items[row.item_id], offer=found[row.offer_id], score=row.score, reason=row.reason)
        for row in rows
        if row.item_id in items and row.offer_id in found
    ]


def count_doubtful(connection: Connection, person: str) -> int:
    return connection.scalar(_waiting(connection, person, func.count())) or 0


def matched_url(connection: Connection, person: str, own_sku: str, offer_id: int) -> str:
    """The URL of an offer that has been paired with this item, in whatever state."""
    paired = (item_matches.c.item_id == require_item(connection, person, own_sku).id) & (
        item_matches.c.offer_id == offers.c.id
    )
    url: str | None = connection.scalar(
        select(offers.c.url).where(offers.c.id == offer_id, paired, is_listed(viewer_of(connection, person)))
    )
    if url is None:
        raise NotFound("this pair no longer exists")
    return url


def decide_pair(
    connection: Connection, bus: Bus, person: str, own_sku: str, url: str, state: MatchState, tracked_limit: int
) -> None:
    """Accept or reject any pair, or put it back among the doubtful. The matcher never overrules the first two."""
    take_lock(connection, AdvisoryLock.CATALOGUES)
    pair = {"item_id": require_item(connection, person, own_sku).id, "offer_id": require_offer(connection, url)}
    insert_missing(connection, item_matches, [pair | {"person": person, "state": state.value, "score": 0.5}])
    update_rows(connection, item_matches, [pair | {"state": state.value}])
    mark_for_refresh(connection, bus, [pair["item_id"]])
    track_matches(connection, bus, item_matches.c.item_id == pair["item_id"], tracked_limit)


def _waiting(connection: Connection, person: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    # Written out, since SQLite uses a partial index only for a constant.
    is_suggested = item_matches.c.state == literal_column(f"'{MatchState.SUGGESTED}'")
    return (
        select(*columns)
        .select_from(item_matches)
        .join(offers, offers.c.id == item_matches.c.offer_id)
        .where(item_matches.c.person == person, is_suggested, is_listed(viewer_of(connection, person)))
    )

"""Working out again the positions of items that something has happened to, with what follows from them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.observers.catalogue.findings import update_findings
from pricewire.observers.catalogue.items import IS_JOINED
from pricewire.observers.catalogue.position import standing_of
from pricewire.observers.catalogue.rivals import ItemRivals, RivalLoader, price_index
from pricewire.observers.comparison.eligibility import Exclusion
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import IN_LIST, select_in, update_rows
from pricewire.storage.tables.catalogue import catalogue_items, item_matches

REFRESHED_AT_ONCE = 50
_INTERVAL = 12 * clock.HOUR
"""For what no message tells of, such as a price that has grown too old."""
_ITEMS_OF = select(item_matches.c.item_id).where(item_matches.c.offer_id.in_(IN_LIST), IS_JOINED)
_NOT_BEST = {"best_at": None, "standing": None, "price_index": None}
_NOT_BROKEN = dict.fromkeys(("floor_broken_at", "evidence_id", "evidence_tries", "evidence_due_at"))


def items_of_offers(connection: Connection, offer_ids: Collection[int]) -> set[int]:
    return {row.item_id for row in select_in(connection, _ITEMS_OF, offer_ids)}


def has_due_items(connection: Connection) -> bool:
    return (
        connection.scalar(select(catalogue_items.c.id).where(catalogue_items.c.refresh_at <= clock.now()).limit(1))
        is not None
    )


def refresh_some(connection: Connection, bus: Bus, person: str | None = None) -> bool:
    """Refresh the next items that are due, of one person or of any. Says whether there may be more."""
    take_lock(connection, AdvisoryLock.CATALOGUES)
    due = (
        select(catalogue_items)
        .where(catalogue_items.c.refresh_at <= clock.now())
        .order_by(catalogue_items.c.refresh_at)
    )
    items = connection.execute(
        (due.filter_by(person=person) if person else due).limit(REFRESHED_AT_ONCE).with_for_update()
    ).all()
    by_person = defaultdict(list)
    for item in items:
        by_person[item.person].append(item)
    for owner, own in by_person.items():
        loader = RivalLoader(connection, owner)
        loaded = loader.load(own)
        waiting = update_findings(loader, bus, owner, loaded)
        rows = [
            {"id": of.item.id, "price_index": of.price_index, "gap_percent": of.gap_percent}
            | {"refresh_at": loader.now + (clock.MINUTE if of.item.id in waiting else _INTERVAL)}
            for of in loaded
        ]
        update_rows(connection, catalogue_items, rows)
        _save_matches(connection, loaded, loader.now)
    return len(items) == REFRESHED_AT_ONCE


def _save_matches(connection: Connection, loaded: Sequence[ItemRivals], now: float) -> None:
    marked = item_matches.c.best_at.is_not(None) | item_matches.c.floor_broken_at.is_not(None)
    stored = select_in(
        connection,
        select(item_matches).where(item_matches.c.item_id.in_(IN_LIST), marked),
        [of.item.id for of in loaded],
    )
    was_best = {
        (row.item_id, row.offer_id): {name: getattr(row, name) for name in _NOT_BEST} for row in stored if row.best_at
    }
    best = {
        (of.item.id, one.offer.offer_id): {"best_at": shop, "standing": standing_of(one).value}
        | {"price_index": price_index(of.own, [] if one.compared is None else [one.compared])}
        for of in loaded
        for shop, one in of.best_by_shop.items()
    }
    was_broken = {(row.item_id, row.offer_id) for row in stored if row.floor_broken_at}
    broken = {(of.item.id, one.offer.offer_id) for of in loaded for one in of.under_floor}
    # A failed check does not end a violation.
    unknown = {
        (of.item.id, one.offer.offer_id) for of in loaded for one in of.rivals if one.left_out is Exclusion.FAILING
    }
    begun = _NOT_BROKEN | {"floor_broken_at": now, "evidence_tries": 0, "evidence_due_at": now}
    for changes in (
        dict.fromkeys(was_best.keys() - best.keys(), _NOT_BEST)
        | {pair: new for pair, new in best.items() if new != was_best.get(pair)},
        dict.fromkeys(was_broken - broken - unknown, _NOT_BROKEN) | dict.fromkeys(broken - was_broken, begun),
    ):
        update_rows(
            connection,
            item_matches,
            [{"item_id": item, "offer_id": offer, **new} for (item, offer), new in changes.items()],
        )

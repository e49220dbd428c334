"""Storing a catalogue's items and options. Each function is a database job."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import AwareDatetime
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, true, update

from pricewire.bus import Bus
from pricewire.bus.topics import WakeUpSignal
from pricewire.core import clock
from pricewire.core.catalogue import CatalogueItem, CatalogueOptions
from pricewire.core.errors import BadInput, NotFound, PricewireError
from pricewire.core.messages.base import FrozenModel
from pricewire.core.people import fold_tag
from pricewire.core.reading import Amount
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import IN_LIST, delete_in, insert_missing, insert_rows, select_in, update_rows, upsert_rows
from pricewire.storage.tables.catalogue import (
    alert_findings,
    catalogue_items,
    catalogue_options,
    competitors,
    evidence,
    item_keys,
    item_matches,
    item_tags,
    own_prices,
)

ItemRow = Row[*tuple[Any, ...]]
ITEMS_CHANGED: WakeUpSignal[None] = WakeUpSignal("items-changed")
_IDENTITY = ("name", "brand", "gtin", "mpn")
_PRICES = ("own_price", "map", "currency")
_FIELDS = (*_IDENTITY, *_PRICES, "cost")
_BY_ID = select(catalogue_items).where(catalogue_items.c.id.in_(IN_LIST)).order_by(catalogue_items.c.id)


class MatchState(StrEnum):
    LINKED = "linked"
    """The person gave the offer the item's SKU."""
    MATCHED = "matched"
    SUGGESTED = "suggested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


IS_JOINED = item_matches.c.state.in_([MatchState.LINKED.value, MatchState.MATCHED.value, MatchState.ACCEPTED.value])


class StoredItems(NamedTuple):
    new: int
    known: int
    to_match: list[int]
    """The items that are new, or whose name or identifiers have changed."""


class OwnPrice(FrozenModel):
    at: AwareDatetime
    own_price: Amount | None
    map: Amount | None
    currency: str | None


def store_items(
    connection: Connection, bus: Bus, person: str, items: Sequence[CatalogueItem], limit: int
) -> StoredItems:
    take_lock(connection, AdvisoryLock.CATALOGUES)
    given = {item.own_sku: item for item in items}
    old = find_items(connection, person, given)
    if (new := given.keys() - old.keys()) and count_items(connection, person) + len(new) > limit:
        raise PricewireError(f"your catalogue may have {limit:,} items at most; remove some first")
    insert_rows(
        connection,
        catalogue_items,
        [{"person": person, "own_sku": sku, "refresh_at": 0} for sku in given if sku in new],
    )
    changed, prices, to_match, tags, now = [], [], [], [], clock.now()
    for sku, row in (old | find_items(connection, person, new)).items():
        item = given[sku]
        values = {name: getattr(item, name) or getattr(row, name) for name in _FIELDS}
        differs = {name for name in _FIELDS if values[name] != getattr(row, name)}
        changed += [values | {"id": row.id, "refresh_at": 0}] if differs else []
        prices += (
            [{name: values[name] for name in _PRICES} | {"item_id": row.id, "at": now}]
            if differs & set(_PRICES)
            else []
        )
        to_match += [row.id] if differs & set(_IDENTITY) else []
        tags += [{"item_id": row.id, "folded": fold_tag(tag), "tag": tag} for tag in item.tags]
    update_rows(connection, catalogue_items, changed)
    upsert_rows(connection, own_prices, prices)
    delete_in(connection, item_tags.c.item_id, {tag["item_id"] for tag in tags})
    upsert_rows(connection, item_tags, tags)
    bus.signal_on_commit(connection, ITEMS_CHANGED, None)
    return StoredItems(len(new), len(old), to_match)


def link_by_sku(connection: Connection, bus: Bus, person: str, own_skus: Mapping[int, str | None]) -> None:
    """Follow the own SKUs that a person has given these offers, or taken from them."""
    take_lock(connection, AdvisoryLock.CATALOGUES)
    linked = (
        select(item_matches)
        .where(item_matches.c.offer_id.in_(IN_LIST))
        .filter_by(person=person, state=MatchState.LINKED.value)
    )
    before = {(row.item_id, row.offer_id) for row in select_in(connection, linked, own_skus)}
    named = {sku for sku in own_skus.values() if sku}
    insert_missing(
        connection, catalogue_items, [{"person": person, "own_sku": sku, "refresh_at": 0} for sku in sorted(named)]
    )
    items = find_items(connection, person, named)
    after = {(items[sku].id, offer_id) for offer_id, sku in own_skus.items() if sku}
    drop_matches(connection, before - after)
    joined = {"person": person, "state": MatchState.LINKED.value, "score": 1.0}
    upsert_rows(
        connection, item_matches, [joined | {"item_id": item, "offer_id": offer} for item, offer in after - before]
    )
    mark_for_refresh(connection, bus, {item_id for item_id, _ in before ^ after})


def drop_matches(connection: Connection, pairs: Collection[tuple[int, int]]) -> None:
    for item_id, offer_id in pairs:
        connection.execute(delete(item_matches).filter_by(item_id=item_id, offer_id=offer_id))


def mark_for_refresh(connection: Connection, bus: Bus, item_ids: Collection[int]) -> None:
    if item_ids:
        update_rows(connection, catalogue_items, [{"id": item_id, "refresh_at": 0} for item_id in sorted(item_ids)])
        bus.signal_on_commit(connection, ITEMS_CHANGED, None)


def refresh_all(connection: Connection, bus: Bus, person: str | None = None) -> None:
    """Have a person's positions worked out again, or everyone's."""
    whose = catalogue_items.c.person == person if person else true()
    connection.execute(update(catalogue_items).where(whose).values(refresh_at=0))
    bus.signal_on_commit(connection, ITEMS_CHANGED, None)


def find_items(connection: Connection, person: str, own_skus: Collection[str]) -> dict[str, ItemRow]:
    query = select(catalogue_items).where(catalogue_items.c.person == person, catalogue_items.c.own_sku.in_(IN_LIST))
    return {row.own_sku: row for row in select_in(connection, query, own_skus)}


def require_item(connection: Connection, person: str, own_sku: str) -> ItemRow:
    if (item := find_items(connection, person, [own_sku]).get(own_sku)) is None:
        raise NotFound(f"your catalogue has no item {own_sku!r}")
    return item


def load_items(connection: Connection, item_ids: Collection[int]) -> list[ItemRow]:
    return select_in(connection, _BY_ID, item_ids)


def item_pages(
    connection: Connection, person: str, *where: ColumnElement[bool], after: int = 0, size: int = 500
) -> Iterator[Sequence[ItemRow]]:
    """A person's items, in the order in which they were first imported."""
    query = select(catalogue_items).where(catalogue_items.c.person == person, *where).order_by(catalogue_items.c.id)
    while page := connection.execute(query.where(catalogue_items.c.id > after).limit(size)).all():
        yield page
        after = page[-1].id


def count_items(connection: Connection, person: str) -> int:
    return connection.scalar(select(func.count()).where(catalogue_items.c.person == person)) or 0


def shown_items(connection: Connection, items: Sequence[ItemRow]) -> list[CatalogueItem]:
    tags = defaultdict(list)
    for row in select_in(
        connection, select(item_tags).where(item_tags.c.item_id.in_(IN_LIST)), [item.id for item in items]
    ):
        tags[row.item_id].append(row.tag)
    return [
        CatalogueItem.model_construct(
            **{name: getattr(item, name) for name in ("own_sku", *_FIELDS)}, tags=tuple(sorted(tags[item.id]))
        )
        for item in items
    ]


def own_price_history(connection: Connection, person: str, own_sku: str) -> list[OwnPrice]:
    query = select(own_prices).filter_by(item_id=require_item(connection, person, own_sku).id).order_by(own_prices.c.at)
    return [OwnPrice(**row._asdict() | {"at": clock.to_datetime(row.at)}) for row in connection.execute(query)]


def remove_items(connection: Connection, person: str, own_skus: Collection[str] | None) -> int:
    """Remove these items or, with None, some of all. Returns how many. Their offers stay tracked."""
    take_lock(connection, AdvisoryLock.CATALOGUES)
    found = (
        next(item_pages(connection, person), ())
        if own_skus is None
        else find_items(connection, person, own_skus).values()
    )
    item_ids = [item.id for item in found]
    for table in (item_tags, own_prices, item_keys, item_matches, alert_findings):
        delete_in(connection, table.c.item_id, item_ids)
    delete_in(connection, catalogue_items.c.id, item_ids)
    return len(item_ids)


def forget_catalogue(connection: Connection, person: str) -> bool:
    """Delete some of a person's catalogue and, with the last of it, all else. Says whether more may be left."""
    if remove_items(connection, person, None):
        return True
    for table in (evidence, competitors, catalogue_options):
        delete_in(connection, table.c.person, [person])
    return False


def load_options(connection: Connection, person: str) -> CatalogueOptions:
    return CatalogueOptions.model_validate(
        connection.scalar(select(catalogue_options.c.options).filter_by(person=person)) or {}
    )


def save_options(connection: Connection, bus: Bus, person: str, options: CatalogueOptions) -> None:
    require_own_delivery(options)
    upsert_rows(connection, catalogue_options, [{"person": person, "options": options.model_dump(mode="json")}])
    refresh_all(connection, bus, person)


def require_own_delivery(options: CatalogueOptions) -> None:
    if options.with_delivery and options.own_delivery.flat is None:
        raise BadInput("to compare totals, say what you charge for delivery yourself; it may be 0")

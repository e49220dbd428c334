"""Removing offers, undoing that, and deleting a person. Each service deletes its own rows, in one transaction."""

from collections.abc import Collection, Sequence

from pydantic import Field
from sqlalchemy import Connection, delete, func, select

from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.people import ADMIN_ID
from pricewire.ingest import api as ingest
from pricewire.observers import api as observers
from pricewire.scheduler import api as scheduler
from pricewire.server.access import Caller
from pricewire.server.catalogue import remove_competitor
from pricewire.server.node import Node
from pricewire.server.people import delete_account, get_person
from pricewire.storage.removed_rows import RemovedRows
from pricewire.storage.sql import chunks, insert_rows
from pricewire.storage.tables.offers import list_entries, offers, removals

# So many to a transaction, so that other writes are not kept waiting.
_AT_ONCE = 10


class RemovedOffers(FrozenModel):
    urls: list[str] = Field(description="Those that were taken off the list, or deleted.")
    at: float = Field(exclude=True)


async def remove_offers(node: Node, caller: Caller, offer_ids: Collection[int]) -> RemovedOffers:
    """An admin deletes the offers. Others take them off their own list, and delete those that nobody else has."""
    urls, now = [], clock.now()
    for some in chunks(offer_ids, _AT_ONCE):
        urls += await node.database.write(_remove, node, caller.person, caller.is_admin, some, now)
    return RemovedOffers(urls=urls, at=now)


async def undo_removals(node: Node, person: str, urls: Collection[str] | None, at: float | None = None) -> list[str]:
    """Bring back the offers at these URLs, or those removed at one time, or else the last. Returns their URLs."""
    found = await node.database.read(_find_removals, person, urls, at)
    if not found:
        raise NotFound("there is nothing to undo: a removal is kept for a day")
    for some in chunks(found, _AT_ONCE):
        await node.database.write(_undo, node, some)
    return list(dict.fromkeys(found.values()))


async def delete_person(node: Node, person: str) -> None:
    """Delete all that is a person's, and the offers that nobody else has. It cannot be undone."""
    if person == ADMIN_ID:
        raise BadInput("the admin cannot be deleted")
    await node.database.read(get_person, person)
    while await node.database.write(observers.delete_alerts_of, node.bus, person, 10 * _AT_ONCE):
        pass
    for shop in await node.database.read(observers.competitor_urls, person):
        await node.database.write(remove_competitor, node, person, shop)
    while await node.database.write(observers.forget_catalogue, person):
        pass
    while await node.database.write(_remove_some_of, node, person):
        pass


def _remove_some_of(connection: Connection, node: Node, person: str) -> bool:
    listed = connection.scalars(
        select(list_entries.c.offer_id).where(list_entries.c.person == person).limit(_AT_ONCE)
    ).all()
    _remove(connection, node, person, False, listed, clock.now())
    if not listed:
        observers.delete_alerts_of(connection, node.bus, person, _AT_ONCE)  # any that were made meanwhile
        observers.forget_person(connection, person)
        delete_account(connection, person)
    return bool(listed)


def _remove(
    connection: Connection, node: Node, person: str, for_everyone: bool, offer_ids: Sequence[int], now: float
) -> list[str]:
    whose, done = None if for_everyone else person, []
    for offer_id, url in connection.execute(select(*offers.c["id", "url"]).where(offers.c.id.in_(offer_ids))).all():
        removed = RemovedRows(connection)
        observers.remove_alerts_on(removed, node.bus, offer_id, whose)
        observers.mark_for_refresh(connection, node.bus, observers.items_of_offers(connection, [offer_id]))
        scheduler.unlist_offer(removed, node.scheduler.store, offer_id, whose)
        if not (for_everyone or removed.by_table):
            continue
        if for_everyone or not (
            scheduler.is_on_a_list(connection, offer_id) or observers.is_watched_by_others(connection, offer_id, person)
        ):
            observers.remove_alerts_on(removed, node.bus, offer_id, None)
            ingest.delete_readings(removed, offer_id)
            scheduler.delete_offer(removed, node.bus, offer_id)
        done.append({"person": person, "at": now, "url": url, "former_id": offer_id, "rows": removed.by_table})
    insert_rows(connection, removals, done)
    return [row["url"] for row in done]


def _find_removals(
    connection: Connection, person: str, urls: Collection[str] | None, at: float | None
) -> dict[int, str]:
    kept = (removals.c.person == person) & (removals.c.at > clock.now() - scheduler.UNDO_SECONDS)
    at = at or connection.scalar(select(func.max(removals.c.at)).where(kept))
    chosen = removals.c.url.in_(urls) if urls else removals.c.at == at
    query = select(*removals.c["id", "url"]).where(kept, chosen).order_by(removals.c.id.desc())
    return {row.id: row.url for row in connection.execute(query)}


def _undo(connection: Connection, node: Node, removal_ids: Sequence[int]) -> None:
    for row in connection.execute(delete(removals).where(removals.c.id.in_(removal_ids)).returning(removals)).all():
        removed = RemovedRows(connection, row.rows)
        offer_id = scheduler.restore_offer(removed, node.bus, node.scheduler.store, row.url, row.former_id)
        ingest.restore_readings(removed, offer_id)
        observers.restore_alerts(removed, node.bus, offer_id)

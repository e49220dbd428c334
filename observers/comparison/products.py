"""Changing links, and with them the products that they make."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.observers.comparison.cheapest import announce_cheapest
from pricewire.observers.comparison.descriptions import OfferDescription, load_descriptions
from pricewire.observers.comparison.grouping import group_offers
from pricewire.observers.comparison.links import LinkKind, OfferLink, load_links, store_links
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.products import product_members
from pricewire.storage.sql import delete_in, upsert_rows
from pricewire.storage.tables.products import product_offers

# Whether a link holds depends on the offers beyond its ends. The limit keeps a long chain from being read whole.
_MAX_HOPS = 4


@dataclass(frozen=True)
class LinkEdit:
    added: set[OfferLink] = field(default_factory=set)
    removed: set[OfferLink] = field(default_factory=set)
    changed: set[int] = field(default_factory=set)
    """Offers whose links must be weighed again, although none was added or removed."""


@dataclass(frozen=True)
class _AffectedOffers:
    """The products that an edit can affect, with their links as they will be after it."""

    edit: LinkEdit
    offers: dict[int, OfferDescription]
    links: set[OfferLink]
    products: dict[int, int]

    def regrouped(self) -> dict[int, int]:
        return group_offers(self.offers, self.links, self.products, self.edit.added)


async def apply_link_edit(database: Database, bus: Bus, decide: Callable[[Connection], LinkEdit]) -> None:
    """Make the edit that `decide` reads from the database, and regroup the offers around it."""

    def plan(connection: Connection) -> tuple[_AffectedOffers, dict[int, int]]:
        seen = _load_affected(connection, decide(connection))
        return seen, seen.regrouped()

    def apply(connection: Connection) -> None:
        take_lock(connection, AdvisoryLock.PRODUCTS)
        # The grouping was worked out outside the write transaction. Redo it only if its inputs have changed since.
        now = _load_affected(connection, decide(connection))
        store_links(connection, added=now.edit.added, removed=now.edit.removed)
        _move(connection, bus, now.products, planned if now == seen else now.regrouped())

    seen, planned = await database.read(plan)
    if seen.edit.added or seen.edit.removed or planned != seen.products:
        await database.write(apply)


def _load_affected(connection: Connection, edit: LinkEdit) -> _AffectedOffers:
    def linked(offer_ids: set[int]) -> set[OfferLink]:
        return (load_links(connection, offer_ids) - edit.removed) | edit.added

    binding = [link for link in edit.added | edit.removed if link.kind is not LinkKind.SUGGESTED]
    added = edit.changed | {end for link in binding for end in link.ends}
    seen: set[int] = set()
    links: set[OfferLink] = set()
    products: dict[int, int] = {}
    for _ in range(_MAX_HOPS + 1):
        if not added:
            break
        products |= (members := product_members(connection, added))
        added |= members.keys()
        seen |= added
        links |= linked(added)
        added = {end for link in links if link.kind.joins for end in link.ends} - seen
    return _AffectedOffers(edit, load_descriptions(connection, seen), links, products)


def _move(connection: Connection, bus: Bus, before: dict[int, int], after: dict[int, int]) -> None:
    left = before.keys() - after.keys()
    moved = {offer_id: product_id for offer_id, product_id in after.items() if before.get(offer_id) != product_id}
    delete_in(connection, product_offers.c.offer_id, left)
    upsert_rows(connection, product_offers, [{"offer_id": one, "product_id": of} for one, of in moved.items()])
    affected = {*moved.values(), *(before[offer_id] for offer_id in left | moved.keys() if offer_id in before)}
    continued = {after[offer_id] for offer_id in before.keys() & after.keys()}
    announce_cheapest(connection, bus, affected, formed=set(moved.values()) - continued)

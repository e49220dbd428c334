"""Looking up which offers are the same product: for everyone, or with one person's own decisions on top."""

from collections import defaultdict, deque
from collections.abc import Collection
from enum import StrEnum
from functools import lru_cache

from sqlalchemy import Connection, Executable, literal, select, union_all

from pricewire.core.people import ADMIN_ID
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.offers import list_entries
from pricewire.storage.tables.products import personal_links, product_offers

_peers = product_offers.alias()
_MEMBERS = select(*product_offers.c["offer_id", "product_id"]).where(
    product_offers.c.product_id.in_(select(_peers.c.product_id).where(_peers.c.offer_id.in_(IN_LIST)))
)
# Each hop follows a person's links from one shared product to the next.
_MAX_HOPS = 5


class PersonalLink(StrEnum):
    """What one person has said of two offers."""

    MERGED = "merged"
    ALSO = "also"
    """The same product, unless their identifiers turn out to conflict."""
    OWN_SKU = "own_sku"
    """Not stored: it follows from the person's list."""
    APART = "apart"
    SPLIT = "split"
    """Of one offer: it is not part of the product that everyone else has it in."""


Links = defaultdict[int, dict[int, str]]


def product_members(connection: Connection, offer_ids: Collection[int]) -> dict[int, int]:
    """The shared product id of every offer that shares a product with one of these. Lone offers are left out."""
    return {row.offer_id: row.product_id for row in select_in(connection, _MEMBERS, offer_ids)}


def product_of(connection: Connection, offer_id: int, person: str | None = None) -> set[int]:
    return products_of(connection, [offer_id], person)[offer_id]


def products_of(connection: Connection, offer_ids: Collection[int], person: str | None = None) -> dict[int, set[int]]:
    """For each offer, the ids of all offers of its product, its own among them."""
    shared = _shared_products(connection, offer_ids)
    links: Links = defaultdict(dict)
    pending = set(shared) if person else set()
    for _ in range(_MAX_HOPS):
        for offer_id, other_id, kind in select_in(connection, _links_query(person), pending):
            if kind != PersonalLink.OWN_SKU or other_id not in links[offer_id]:
                links[offer_id][other_id] = kind
        reached = _shared_products(connection, {other for own in links.values() for other in own} - shared.keys())
        if not (pending := reached.keys() - shared.keys()):
            break
        shared |= reached
    return {one: _own_product(one, shared, links) if links else shared[one] for one in offer_ids}


def _shared_products(connection: Connection, offer_ids: Collection[int]) -> dict[int, set[int]]:
    """The product of each of these offers, and of each other offer in those products."""
    product_ids = product_members(connection, offer_ids)
    members = defaultdict(set)
    for offer_id, product_id in product_ids.items():
        members[product_id].add(offer_id)
    return {one: {one} for one in offer_ids} | {one: members[product_id] for one, product_id in product_ids.items()}


@lru_cache(maxsize=1024)
def _links_query(person: str | None) -> Executable:
    stored = select(*personal_links.c["offer_id", "other_id", "kind"]).where(
        personal_links.c.person == person, personal_links.c.offer_id.in_(IN_LIST)
    )
    if person == ADMIN_ID:  # the admin's SKUs join offers for everyone
        return stored
    own, other = list_entries.alias(), list_entries.alias()
    same_sku = (other.c.person == own.c.person) & (other.c.own_sku == own.c.own_sku) & other.c.own_sku.is_not(None)
    by_sku = (
        select(own.c.offer_id, other.c.offer_id, literal(PersonalLink.OWN_SKU.value))
        .join(other, same_sku & (other.c.offer_id != own.c.offer_id))
        .where(own.c.person == person, own.c.offer_id.in_(IN_LIST))
    )
    return union_all(stored, by_sku)


def _own_product(start: int, shared: dict[int, set[int]], links: Links) -> set[int]:
    def is_split(one: int) -> bool:
        return links[one].get(one) == PersonalLink.SPLIT

    def linked(one: int, *kinds: PersonalLink) -> set[int]:
        return {other for other, kind in links[one].items() if kind in kinds}

    found, waiting = {start}, deque([start])
    apart = linked(start, PersonalLink.APART)
    while waiting:
        one = waiting.popleft()
        implied = set() if is_split(one) else shared.get(one, set()) | linked(one, PersonalLink.OWN_SKU)
        chosen = linked(one, PersonalLink.MERGED, PersonalLink.ALSO)
        for other in sorted((chosen | {other for other in implied if not is_split(other)}) - found):
            if other not in apart:
                found.add(other)
                waiting.append(other)
                apart |= linked(other, PersonalLink.APART)
    return found

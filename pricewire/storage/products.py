"""Looking up which offers are the same product."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, select

from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.products import product_offers

_peers = product_offers.alias()
_MEMBERS = select(*product_offers.c["offer_id", "product_id"]).where(
    product_offers.c.product_id.in_(select(_peers.c.product_id).where(_peers.c.offer_id.in_(IN_LIST)))
)


def product_members(connection: Connection, offer_ids: Collection[int]) -> dict[int, int]:
    """The product id of every offer that shares a product with one of these. Lone offers are left out."""
    return {row.offer_id: row.product_id for row in select_in(connection, _MEMBERS, offer_ids)}


def product_of(connection: Connection, offer_id: int) -> set[int]:
    return {offer_id, *product_members(connection, [offer_id])}


def products_of(connection: Connection, offer_ids: Collection[int]) -> dict[int, set[int]]:
    """For each offer, the ids of all offers of its product, its own among them."""
    product_ids = product_members(connection, offer_ids)
    members = defaultdict(set)
    for offer_id, product_id in product_ids.items():
        members[product_id].add(offer_id)
    return {one: members[product_ids[one]] if one in product_ids else {one} for one in offer_ids}

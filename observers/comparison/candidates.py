"""The index that finds an offer's likely matches, at a cost that does not grow with the number of offers."""

import heapq
import struct
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import mmh3
import orjson
from sqlalchemy import Column, Connection, bindparam, delete, select, text

from pricewire.observers.comparison.descriptions import OfferDescription
from pricewire.observers.matching import Listing, blocking_keys
from pricewire.storage.sql import IN_LIST, insert_missing, select_in, upsert_rows
from pricewire.storage.tables.products import keyed_offers, offer_keys

MAX_CANDIDATES = 8
_PER_RANGE = 12
# A single shared key that many offers have is too little evidence to be worth a comparison.
_MIN_EVIDENCE = 0.2

_STORED = select(keyed_offers).where(keyed_offers.c.offer_id.in_(IN_LIST))
_FORGET_KEY = delete(offer_keys).where(*(column == bindparam(column.name) for column in offer_keys.c))
_FORGET_OFFERS = delete(keyed_offers).where(keyed_offers.c.offer_id.in_(IN_LIST))


def _first_of_range(gather: str, comparison: str) -> str:
    rows = f"SELECT offer_id FROM offer_keys WHERE key = asked_key AND shop {comparison} asked_shop LIMIT {_PER_RANGE}"
    return f"(SELECT {gather} FROM ({rows}) AS found)"


def _holders_query(asked: str, gather: str, *comparisons: str) -> str:
    ranges = ", ".join(_first_of_range(gather, comparison) for comparison in comparisons)
    return f"SELECT asked_key, asked_shop, {ranges} FROM ({asked}) AS asked"


# For each database: how it reads a JSON list of pairs, and how it gathers ids into a text.
_DIALECTS = {
    "sqlite": (
        "SELECT json_extract(value, '$[0]') AS asked_key, json_extract(value, '$[1]') AS asked_shop"
        " FROM json_each(:asked)",
        "group_concat(offer_id)",
    ),
    "postgresql": (
        "SELECT CAST(value ->> 0 AS BIGINT) AS asked_key, CAST(value ->> 1 AS INTEGER) AS asked_shop"
        " FROM json_array_elements(CAST(:asked AS JSON))",
        "string_agg(CAST(offer_id AS TEXT), ',')",
    ),
}
# Two index ranges, below and above the offer's own shop, skip that shop however many similar offers it has.
_ELSEWHERE = {name: text(_holders_query(*parts, "<", ">")) for name, parts in _DIALECTS.items()}
_IN_SHOP = {name: text(_holders_query(*parts, "=")) for name, parts in _DIALECTS.items()}


class BlockingKeys(NamedTuple):
    shop: int
    all: list[int]
    identifying: list[int]
    """Those that come from a GTIN or part number."""


def keys_of(offer: OfferDescription) -> BlockingKeys:
    listing = offer.listing
    identifiers = Listing(gtin=listing.gtin, mpn=listing.mpn, shop=listing.shop)
    identifying = blocking_keys(identifiers) if listing.gtin or listing.mpn else []
    return BlockingKeys(mmh3.hash(offer.shop), _hashed(blocking_keys(listing)), _hashed(identifying))


def store_keys(connection: Connection, keys: Mapping[int, BlockingKeys | None]) -> None:
    """Replace these offers' keys. None takes an offer out of the index."""
    stored = select_in(connection, _STORED, keys)
    old = {(key, row.shop, row.offer_id) for row in stored for (key,) in struct.iter_unpack("<q", row.packed_keys)}
    kept = {offer_id: own for offer_id, own in keys.items() if own}
    new = {(key, own.shop, offer_id) for offer_id, own in kept.items() for key in own.all}
    if outdated := _rows(old - new):
        connection.execute(_FORGET_KEY, outdated)
    if gone := [offer_id for offer_id in keys if offer_id not in kept]:
        connection.execute(_FORGET_OFFERS, {"in_list": gone})
    insert_missing(connection, offer_keys, _rows(new - old))
    packed = [
        {"offer_id": offer_id, "shop": own.shop, "packed_keys": struct.pack(f"<{len(own.all)}q", *own.all)}
        for offer_id, own in kept.items()
    ]
    upsert_rows(connection, keyed_offers, packed)


def find_candidates(connection: Connection, keys: Mapping[int, BlockingKeys]) -> dict[int, list[int]]:
    """For each offer, the few that share most with it: by any key at other shops, by identifiers at its own."""
    elsewhere = _holders(connection, {(key, own.shop) for own in keys.values() for key in own.all}, in_shop=False)
    asked = {(key, own.shop) for own in keys.values() for key in own.identifying}
    # An identifier that a shop gives to a great many offers is a placeholder.
    in_shop = {key: ids for key, ids in _holders(connection, asked, in_shop=True).items() if len(ids) < _PER_RANGE}
    candidates = {}
    for offer_id, own in keys.items():
        shared: defaultdict[int, float] = defaultdict(float)
        for key in own.all:
            holders = elsewhere.get((key, own.shop), []) + in_shop.get((key, own.shop), [])
            for holder in holders:
                # The fewer offers have a key, the more it counts.
                shared[holder] += len(own.all) if key in own.identifying else 1 / len(holders)
        shared.pop(offer_id, None)
        likeliest = heapq.nlargest(MAX_CANDIDATES, shared, key=shared.__getitem__)
        candidates[offer_id] = [holder for holder in likeliest if shared[holder] >= _MIN_EVIDENCE]
    return candidates


def _holders(connection: Connection, asked: set[tuple[int, int]], *, in_shop: bool) -> dict[tuple[int, int], list[int]]:
    if not asked:
        return {}
    query = (_IN_SHOP if in_shop else _ELSEWHERE)[connection.dialect.name]
    rows = connection.execute(query, {"asked": orjson.dumps(sorted(asked)).decode()})
    return {
        (key, shop): [int(offer_id) for offer_id in ",".join(filter(None, ranges)).split(",")]
        for key, shop, *ranges in rows
        if any(ranges)
    }


def key_holders(connection: Connection, holder: Column[int], keys: Collection[int], most: int) -> dict[int, list[int]]:
    """For each key, up to `most` of the ids that an index of keys has for it."""
    asked, gather = _DIALECTS[connection.dialect.name]
    rows = f"SELECT {holder.name} AS offer_id FROM {holder.table.name} WHERE key = asked_key LIMIT {most:d}"
    query = text(f"SELECT asked_key, (SELECT {gather} FROM ({rows}) AS found) FROM ({asked}) AS asked")
    found = connection.execute(query, {"asked": orjson.dumps([(key, 0) for key in sorted(keys)]).decode()})
    return {key: list(map(int, ids.split(","))) for key, ids in found if ids}


def _hashed(keys: list[str]) -> list[int]:
    # Six bytes are stored more tightly than eight, and a collision costs only a needless comparison.
    return [mmh3.hash64(key.encode(errors="replace"))[0] >> 16 for key in keys]


def _rows(entries: set[tuple[int, int, int]]) -> list[dict[str, int]]:
    return [{"key": key, "shop": shop, "offer_id": offer_id} for key, shop, offer_id in sorted(entries)]

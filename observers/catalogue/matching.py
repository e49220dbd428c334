"""Items meet offers, whichever came first: by identifier, then by the matcher, then through the offer's product."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, Table, select

from pricewire.bus import Bus
from pricewire.core.settings import Settings
from pricewire.observers.catalogue.competitors import track_matches
from pricewire.observers.catalogue.items import (
    ItemRow,
    MatchState,
    drop_matches,
    load_items,
    mark_for_refresh,
)
from pricewire.observers.comparison.candidates import BlockingKeys, key_holders, keys_of
from pricewire.observers.comparison.descriptions import OfferDescription, load_descriptions
from pricewire.observers.matching import Listing, Match, identifiers_conflict, match_pairs
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.offers import surviving_ids
from pricewire.storage.products import product_members, products_of
from pricewire.storage.sql import IN_LIST, chunks, delete_in, insert_missing, select_in, upsert_rows
from pricewire.storage.tables.catalogue import catalogue_items, item_keys, item_matches
from pricewire.storage.tables.products import offer_keys

Pair = tuple[int, int]
"""An item's id and an offer's."""
_OFFERS_PER_ITEM = 60
_ITEMS_PER_OFFER = 8
_MIN_EVIDENCE = 0.1
_BY_THE_MATCHER = (MatchState.MATCHED, MatchState.SUGGESTED)
_THROUGH_PRODUCT = Match(0.99, True, True, "the same product as another of its offers")


class Verdicts(NamedTuple):
    found: dict[Pair, Match]
    refuted: set[Pair]
    """Earlier matches that no longer hold."""


class ItemMatcher:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._limit = settings.tracked_per_person
        self._database = database
        self._bus = bus

    async def match_items(self, item_ids: Collection[int]) -> None:
        for some in chunks(item_ids, 100):
            keys = await self._database.read(_keys_of_items, some)
            # Keys are stored first, so that of an item and an offer that arrive at once, one sees the other.
            await self._database.write(_store_keys, keys)
            await self._database.write(self._store, await self._database.read(_judge_items, keys))

    async def match_offers(self, keys: Mapping[int, BlockingKeys]) -> None:
        if (verdicts := await self._database.read(_judge_offers, keys)) and any(verdicts):
            await self._database.write(self._store, verdicts)

    def _store(self, connection: Connection, verdicts: Verdicts) -> None:
        take_lock(connection, AdvisoryLock.CATALOGUES)
        item_ids = {item_id for item_id, _ in (*verdicts.found, *verdicts.refuted)}
        owners = {item.id: item.person for item in load_items(connection, item_ids)}
        stored = select_in(connection, select(item_matches).where(item_matches.c.item_id.in_(IN_LIST)), item_ids)
        decided = {(row.item_id, row.offer_id) for row in stored if row.state not in _BY_THE_MATCHER}
        rows = [
            {
                "item_id": item_id,
                "offer_id": offer_id,
                "person": owners[item_id],
                "score": match.score,
                "reason": match.reason,
            }
            | {"state": (MatchState.MATCHED if match.certain else MatchState.SUGGESTED).value}
            for (item_id, offer_id), match in verdicts.found.items()
            if item_id in owners and (item_id, offer_id) not in decided
        ]
        drop_matches(connection, verdicts.refuted - decided)
        upsert_rows(connection, item_matches, rows)
        mark_for_refresh(connection, self._bus, owners)
        track_matches(connection, self._bus, item_matches.c.item_id.in_(owners), self._limit)


def follow_offer_merges(connection: Connection, bus: Bus, merged_ids: Collection[int]) -> None:
    rows = select_in(connection, select(item_matches).where(item_matches.c.offer_id.in_(IN_LIST)), merged_ids)
    surviving = surviving_ids(connection, merged_ids)
    drop_matches(connection, [(row.item_id, row.offer_id) for row in rows])
    for row in rows:
        write = insert_missing if row.state in _BY_THE_MATCHER else upsert_rows
        write(connection, item_matches, [row._asdict() | {"offer_id": surviving[row.offer_id]}])
    mark_for_refresh(connection, bus, {row.item_id for row in rows})


def _description(item: ItemRow) -> OfferDescription:
    listing = Listing(title=item.name, brand=item.brand, mpn=item.mpn, gtin=item.gtin)
    return OfferDescription("", listing, price=item.own_price, currency=item.currency)


def _keys_of_items(connection: Connection, item_ids: Collection[int]) -> dict[int, BlockingKeys]:
    return {item.id: keys_of(_description(item)) for item in load_items(connection, item_ids)}


def _store_keys(connection: Connection, keys: Mapping[int, BlockingKeys]) -> None:
    delete_in(connection, item_keys.c.item_id, keys)
    insert_missing(
        connection, item_keys, [{"key": key, "item_id": one} for one, own in keys.items() for key in own.all]
    )


def _judge_items(connection: Connection, keys: Mapping[int, BlockingKeys]) -> Verdicts:
    candidates = _candidates(connection, offer_keys, "offer_id", keys, _OFFERS_PER_ITEM)
    earlier = select_in(connection, select(item_matches).where(item_matches.c.item_id.in_(IN_LIST)), keys)
    return _judge(connection, candidates, {(row.item_id, row.offer_id): row.state for row in earlier})


def _judge_offers(connection: Connection, keys: Mapping[int, BlockingKeys]) -> Verdicts | None:
    if connection.scalar(select(catalogue_items.c.id).limit(1)) is None:
        return None
    candidates = _candidates(connection, item_keys, "item_id", keys, _ITEMS_PER_OFFER)
    related = {*keys, *product_members(connection, keys)}
    earlier = select(item_matches).where(item_matches.c.offer_id.in_(IN_LIST))
    states = {(row.item_id, row.offer_id): row.state for row in select_in(connection, earlier, related)}
    return _judge(connection, [(item_id, offer_id) for offer_id, item_id in candidates], states)


def _candidates(
    connection: Connection, index: Table, column: str, keys: Mapping[int, BlockingKeys], most: int
) -> list[tuple[int, int]]:
    """For each of the keyed things, the others that share most with it, and all that share an identifier."""
    holders = key_holders(
        connection, index.c[column], {key for own in keys.values() for key in own.all}, 2 * _OFFERS_PER_ITEM
    )
    pairs = []
    for own_id, own in keys.items():
        shared: defaultdict[int, float] = defaultdict(float)
        for key in own.all:
            for holder in holders.get(key, ()):
                shared[holder] += 1 / len(holders[key])
        likeliest = {
            one for one in heapq.nlargest(most, shared, key=shared.__getitem__) if shared[one] >= _MIN_EVIDENCE
        }
        pairs += [(own_id, one) for one in likeliest.union(*(holders.get(key, ()) for key in own.identifying))]
    return pairs


def _judge(connection: Connection, candidates: Iterable[Pair], earlier: Mapping[Pair, str]) -> Verdicts:
    """Earlier matches are judged again, since either side may have changed."""
    automatic = {pair for pair, state in earlier.items() if state in _BY_THE_MATCHER}
    pairs = sorted({*candidates, *automatic})
    items = {
        item.id: _description(item) for item in load_items(connection, {item_id for item_id, _ in (*pairs, *earlier)})
    }
    known = load_descriptions(connection, {offer_id for _, offer_id in pairs})
    pairs = [(item_id, offer_id) for item_id, offer_id in pairs if item_id in items and offer_id in known]
    matches = match_pairs((items[one].beside(known[other]), known[other].beside(items[one])) for one, other in pairs)
    found = {pair: match for pair, match in zip(pairs, matches, strict=True) if match.same}
    by_hand = [
        pair
        for pair, state in earlier.items()
        if state in (MatchState.LINKED, MatchState.ACCEPTED) and pair[0] in items
    ]
    joined = [*by_hand, *(pair for pair, match in found.items() if match.certain)]
    products = products_of(connection, {offer_id for _, offer_id in joined})
    mates = {(item_id, mate) for item_id, offer_id in joined for mate in products[offer_id]} - set(joined)
    known |= load_descriptions(connection, {mate for _, mate in mates} - known.keys())
    for item_id, mate in mates:
        if mate in known and not identifiers_conflict(items[item_id].listing, known[mate].listing):
            found[item_id, mate] = _THROUGH_PRODUCT
    return Verdicts(found, {pair for pair in automatic - found.keys() if pair[1] in known})

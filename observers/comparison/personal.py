"""Merges, splits and rejections that hold for one person only, so that nobody can change another's alerts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, select, true

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core.messages.notices import OffersLinked, PersonalProductsChanged
from pricewire.observers.comparison.descriptions import load_descriptions
from pricewire.observers.matching import identifiers_conflict
from pricewire.storage.lists import existing_people
from pricewire.storage.offers import surviving_ids
from pricewire.storage.products import PersonalLink, product_of, products_of
from pricewire.storage.sql import IN_LIST, delete_in, insert_missing, select_in, upsert_rows
from pricewire.storage.tables.products import personal_links

_MINE = personal_links.c.person == bindparam("who")
_UNPROVED = select(personal_links).where(
    personal_links.c.offer_id.in_(IN_LIST), personal_links.c.kind == PersonalLink.ALSO
)


def join(connection: Connection, bus: Bus, person: str, offer_ids: Sequence[int], kind: PersonalLink) -> None:
    """Join these offers' products, whatever the person said against that before."""
    members = set().union(*products_of(connection, offer_ids, person).values())
    _delete(connection, person, members, members, PersonalLink.APART)
    _store(connection, person, pairwise(offer_ids), kind)
    _announce(connection, bus, person, members)


def apply_also_lists(connection: Connection, bus: Bus, notices: Sequence[OffersLinked]) -> None:
    """Join the offers of browse events' `also` lists, unless the person has decided otherwise or identifiers differ."""
    present = existing_people(connection, {notice.person or "" for notice in notices})
    surviving = surviving_ids(connection, {offer_id for notice in notices for offer_id in notice.offer_ids})
    described = load_descriptions(connection, set(surviving.values()))
    for notice in notices:
        if notice.person not in present:
            continue
        split = _split_offers(connection, notice.person, set(surviving.values()))
        ids = [
            one
            for one in dict.fromkeys(map(surviving.__getitem__, notice.offer_ids))
            if one in described and one not in split
        ]
        pairs = [
            (ids[0], other)
            for other in ids[1:]
            if not identifiers_conflict(described[ids[0]].listing, described[other].listing)
        ]
        insert_missing(connection, personal_links, _rows(notice.person, pairs, PersonalLink.ALSO))
        _announce(connection, bus, notice.person, ids)


def split(connection: Connection, bus: Bus, person: str, offer_id: int) -> None:
    """Take an offer out of the person's product. The others stay together."""
    members = product_of(connection, offer_id, person)
    own = select(personal_links).where(_MINE, personal_links.c.offer_id == offer_id).order_by(personal_links.c.other_id)
    ties = [
        row for row in connection.execute(own, {"who": person}) if row.kind in (PersonalLink.MERGED, PersonalLink.ALSO)
    ]
    _delete(connection, person, [offer_id], [row.other_id for row in ties])
    _store(connection, person, [(offer_id, offer_id)], PersonalLink.SPLIT)
    rest = sorted(members - {offer_id})
    parts = sorted({min(part) for part in products_of(connection, rest, person).values()})
    _store(connection, person, pairwise(parts), PersonalLink.MERGED)
    _announce(connection, bus, person, members)


def keep_apart(connection: Connection, bus: Bus, person: str, one: int, other: int) -> None:
    _store(connection, person, [(one, other)], PersonalLink.APART)
    _announce(connection, bus, person, (one, other))


def forget_decisions(connection: Connection, person: str, offer_ids: Collection[int]) -> None:
    """Drop what a person has said of these offers among themselves, since they now decide it for everyone."""
    _delete(connection, person, offer_ids, offer_ids)


def forget_person(connection: Connection, person: str) -> None:
    delete_in(connection, personal_links.c.person, [person])


def rejected_pairs(connection: Connection, person: str, offer_ids: Collection[int]) -> set[tuple[int, int]]:
    query = select(*personal_links.c["offer_id", "other_id"]).where(
        personal_links.c.person == person,
        personal_links.c.offer_id.in_(IN_LIST),
        personal_links.c.kind == PersonalLink.APART,
    )
    return {(row.offer_id, row.other_id) for row in select_in(connection, query, offer_ids)}


def count_splits(connection: Connection, offer_ids: Collection[int]) -> Counter[int]:
    """For each offer, how many people have taken it out of its product."""
    query = select(personal_links.c.offer_id).where(
        personal_links.c.offer_id.in_(IN_LIST), personal_links.c.kind == PersonalLink.SPLIT
    )
    return Counter(row.offer_id for row in select_in(connection, query, offer_ids))


def find_refuted(connection: Connection, offer_ids: Collection[int]) -> list[Row[*tuple[Any, ...]]]:
    """The `also` links of these offers whose ends have turned out to have different identifiers."""
    links = select_in(connection, _UNPROVED, offer_ids)
    known = load_descriptions(connection, {end for row in links for end in (row.offer_id, row.other_id)})
    return [
        row
        for row in links
        if {row.offer_id, row.other_id} <= known.keys()
        and identifiers_conflict(known[row.offer_id].listing, known[row.other_id].listing)
    ]


def drop_refuted(connection: Connection, bus: Bus, offer_ids: Collection[int]) -> None:
    for row in find_refuted(connection, offer_ids):
        _delete(connection, row.person, [row.offer_id], [row.other_id])
        _announce(connection, bus, row.person, (row.offer_id, row.other_id))


def follow_merges(connection: Connection, merged_ids: Collection[int]) -> None:
    """Move the links of merged offers to the offers that they were merged into."""
    old = select_in(connection, select(personal_links).where(personal_links.c.offer_id.in_(IN_LIST)), merged_ids)
    surviving = surviving_ids(connection, {end for row in old for end in (row.offer_id, row.other_id)})
    for row in old:
        _delete(connection, row.person, [row.offer_id], [row.other_id])
        one, other = surviving[row.offer_id], surviving[row.other_id]
        if one != other or row.kind == PersonalLink.SPLIT:
            insert_missing(connection, personal_links, _rows(row.person, [(one, other)], row.kind))


def _split_offers(connection: Connection, person: str, offer_ids: Collection[int]) -> set[int]:
    query = select(personal_links.c.offer_id).filter_by(person=person, kind=PersonalLink.SPLIT)
    return {
        row.offer_id for row in select_in(connection, query.where(personal_links.c.offer_id.in_(IN_LIST)), offer_ids)
    }


def _rows(person: str, pairs: Iterable[tuple[int, int]], kind: str) -> list[dict[str, object]]:
    both_ways = {pair for one, other in pairs for pair in ((one, other), (other, one))}
    return [
        {"person": person, "offer_id": one, "other_id": other, "kind": str(kind)} for one, other in sorted(both_ways)
    ]


def _store(connection: Connection, person: str, pairs: Iterable[tuple[int, int]], kind: PersonalLink) -> None:
    upsert_rows(connection, personal_links, _rows(person, pairs, kind))


def _delete(
    connection: Connection,
    person: str,
    ones: Collection[int],
    others: Collection[int],
    kind: PersonalLink | None = None,
) -> None:
    first, second = personal_links.c["offer_id", "other_id"]
    between = (first.in_(ones) & second.in_(others)) | (first.in_(others) & second.in_(ones))
    of_kind = true() if kind is None else personal_links.c.kind == kind
    connection.execute(delete(personal_links).where(_MINE, between, of_kind), {"who": person})


def _announce(connection: Connection, bus: Bus, person: str, offer_ids: Collection[int]) -> None:
    bus.stage(connection, NOTICES, [PersonalProductsChanged(person=person, offer_ids=tuple(offer_ids))])

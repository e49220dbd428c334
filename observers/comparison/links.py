"""Links between pairs of offers. Each says that the two are, are not, or may be the same product."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from pricewire.storage.sql import AMONG, select_among, upsert_rows
from pricewire.storage.tables.products import offer_links

_FROM_EITHER_END = [select(offer_links).where(end.in_(AMONG)) for end in offer_links.c["low_id", "high_id"]]
_DELETE = delete(offer_links).where(*(column == bindparam(column.name) for column in offer_links.primary_key))


class Kind(StrEnum):
    """Where a link comes from, the strongest first."""

    APART = "apart"
    """A person split them, or rejected the suggestion."""
    MERGED = "merged"
    """A person joined them."""
    OWN_SKU = "own_sku"
    IDENTIFIERS = "identifiers"
    ALSO = "also"
    TITLE = "title"
    SUGGESTED = "suggested"

    @property
    def joins(self) -> bool:
        return self not in (Kind.APART, Kind.SUGGESTED)

    @property
    def is_matchers(self) -> bool:
        """Whether the matcher made it, and so replaces it when either offer's description changes."""
        return self in (Kind.IDENTIFIERS, Kind.TITLE, Kind.SUGGESTED)


class Link(NamedTuple):
    low_id: int
    high_id: int
    kind: Kind
    score: float
    reason: str | None

    @property
    def ends(self) -> tuple[int, int]:
        return self.low_id, self.high_id


def link(one: int, other: int, kind: Kind, score: float = 1.0, reason: str | None = None) -> Link:
    return Link(min(one, other), max(one, other), kind, score, reason)


def load_links(connection: Connection, offer_ids: Collection[int]) -> set[Link]:
    """The links with an end among these offers."""
    return {
        Link(low_id, high_id, Kind(kind), score, reason)
        for query in _FROM_EITHER_END
        for low_id, high_id, kind, score, reason in select_among(connection, query, offer_ids)
    }


def store_links(connection: Connection, *, added: Collection[Link], removed: Collection[Link]) -> None:
    if removed:
        connection.execute(_DELETE, [gone._asdict() for gone in removed])
    upsert_rows(connection, offer_links, [new._asdict() for new in added])

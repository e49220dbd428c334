"""Links between pairs of offers. Each says that the two are, are not, or may be the same product."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from pricewire.storage.sql import IN_LIST, select_in, upsert_rows
from pricewire.storage.tables.products import offer_links

_FROM_EITHER_END = [select(offer_links).where(end.in_(IN_LIST)) for end in offer_links.c["low_id", "high_id"]]
_DELETE = delete(offer_links).where(*(column == bindparam(column.name) for column in offer_links.primary_key))


class LinkKind(StrEnum):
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
        return self not in (LinkKind.APART, LinkKind.SUGGESTED)

    @property
    def is_matchers(self) -> bool:
        """Whether the matcher made it, and so replaces it when either offer's description changes."""
        return self in (LinkKind.IDENTIFIERS, LinkKind.TITLE, LinkKind.SUGGESTED)


class OfferLink(NamedTuple):
    low_id: int
    high_id: int
    kind: LinkKind
    score: float
    reason: str | None

    @property
    def ends(self) -> tuple[int, int]:
        return self.low_id, self.high_id


def link(one: int, other: int, kind: LinkKind, score: float = 1.0, reason: str | None = None) -> OfferLink:
    return OfferLink(min(one, other), max(one, other), kind, score, reason)


def load_links(connection: Connection, offer_ids: Collection[int]) -> set[OfferLink]:
    """The links with an end among these offers."""
    return {
        OfferLink(low_id, high_id, LinkKind(kind), score, reason)
        for query in _FROM_EITHER_END
        for low_id, high_id, kind, score, reason in select_in(connection, query, offer_ids)
    }


def store_links(connection: Connection, *, added: Collection[OfferLink], removed: Collection[OfferLink]) -> None:
    if removed:
        connection.execute(_DELETE, [gone._asdict() for gone in removed])
    upsert_rows(connection, offer_links, [new._asdict() for new in added])

"""Pairs of offers that may be the same product, for a person to decide."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from sqlalchemy import Connection, Double, Select, exists, literal, or_, select, true, union_all

from pricewire.core.messages.base import FrozenModel
from pricewire.core.offers import OfferReading
from pricewire.core.people import Viewer
from pricewire.observers.comparison.links import LinkKind, OfferLink, load_links
from pricewire.observers.comparison.personal import rejected_pairs
from pricewire.storage.lists import is_listed, load_readings_for
from pricewire.storage.offers import require_offer
from pricewire.storage.products import PersonalLink, product_of, products_of
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.products import offer_links, personal_links

_PAGE = 1000
_BY_A_PERSON = "someone has joined them for themselves"


class MatchSuggestion(FrozenModel):
    """Two offers that may be the same product."""

    offer: OfferReading
    other: OfferReading
    score: float
    reason: str | None


def list_suggestions(
    connection: Connection, viewer: Viewer, url: str | None, limit: int, fresh_after: float, *, for_admin: bool = False
) -> list[MatchSuggestion]:
    """The likeliest first, one for each pair of products. With a URL, only its product's, which is then `offer`.

    An admin is also shown what others have joined, and can accept that for everyone.
    """
    own = product_of(connection, require_offer(connection, url), viewer.person) if url else set()
    query = _suggested(viewer, own, for_admin).limit(_PAGE)
    best: dict[frozenset[int], OfferLink] = {}
    for offset in count(0, _PAGE):
        page = [OfferLink(*row) for row in connection.execute(query.offset(offset))]
        best = _undecided(connection, viewer.person, page) | best
        if len(best) >= limit or len(page) < _PAGE:
            break
    chosen = sorted(best.values(), key=lambda link: (-link.score, link.ends))[:limit]
    found = load_readings_for(connection, viewer, {end for link in chosen for end in link.ends}, fresh_after)
    suggestions = []
    for link in chosen:
        one, other = reversed(link.ends) if link.high_id in own else link.ends
        if one in found and other in found:
            suggestions.append(
                MatchSuggestion(offer=found[one], other=found[other], score=link.score, reason=link.reason)
            )
    return suggestions


def _suggested(viewer: Viewer, own: set[int], for_admin: bool) -> Select[*tuple[Any, ...]]:
    sources: list[Select[*tuple[Any, ...]]] = [select(offer_links).where(offer_links.c.kind == LinkKind.SUGGESTED)]
    if for_admin:
        low, high, kind = personal_links.c["offer_id", "other_id", "kind"]
        joined = select(low, high, literal(LinkKind.SUGGESTED.value), literal(1.0, Double), literal(_BY_A_PERSON))
        sources.append(joined.where(low < high, kind.in_([PersonalLink.MERGED, PersonalLink.ALSO])))
    links = union_all(*sources).subquery()
    ends = links.c["low_id", "high_id"]
    query = select(links).where(or_(*(end.in_(own) for end in ends)) if own else true())
    for end in () if viewer.sees_all else ends:
        query = query.where(end.in_(own) | exists().where(offers.c.id == end, is_listed(viewer)))
    return query.order_by(links.c.score.desc(), *ends)


def _undecided(connection: Connection, person: str, suggested: Sequence[OfferLink]) -> dict[frozenset[int], OfferLink]:
    """The first link for each pair of products that is neither joined nor kept apart."""
    members = products_of(connection, {end for link in suggested for end in link.ends}, person)
    products = {member: min(product) for product in members.values() for member in product}

    def pair(ends: tuple[int, int]) -> frozenset[int]:
        return frozenset(products.get(end, end) for end in ends)

    rejected = {link.ends for link in load_links(connection, products) if link.kind is LinkKind.APART}
    apart = set(map(pair, rejected | rejected_pairs(connection, person, products)))
    paired = ((pair(link.ends), link) for link in reversed(suggested))
    return {products: link for products, link in paired if len(products) == 2 and products not in apart}

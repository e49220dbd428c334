"""From links between pairs to products: the strongest link first, and none that would bridge a conflict. Pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from pricewire.observers.comparison.described import Described
from pricewire.observers.comparison.links import Kind, Link
from pricewire.observers.matching import Listing, identifiers_conflict
from pricewire.observers.matching.decide import match_by_rule
from pricewire.observers.matching.profile import profile_of

LARGEST_PRODUCT = 200
"""Only a person makes a product of more offers than this."""

_STRENGTH = {kind: place for place, kind in enumerate(Kind)}


def group_offers(offers: Mapping[int, Described], links: Collection[Link]) -> dict[int, int]:
    """The product id of each offer that is not alone. Links that lead outside `offers` are ignored."""
    inside = [link for link in links if link.low_id in offers and link.high_id in offers]
    apart: defaultdict[int, set[int]] = defaultdict(set)
    for link in inside:
        if link.kind is Kind.APART:
            apart[link.low_id].add(link.high_id)
            apart[link.high_id].add(link.low_id)
    groups = {offer_id: {offer_id} for offer_id in offers}
    for link in _strongest_first([link for link in inside if link.kind.joins]):
        ours, theirs = groups[link.low_id], groups[link.high_id]
        if ours is theirs or any(one in ours and not others.isdisjoint(theirs) for one, others in apart.items()):
            continue
        if _holds(link, ours, theirs, offers):
            smaller, larger = sorted((ours, theirs), key=len)
            larger |= smaller
            groups.update(dict.fromkeys(smaller, larger))
    products: dict[int, int] = {}
    for offer_id, group in sorted(groups.items()):
        if len(group) > 1 and offer_id not in products:
            products |= dict.fromkeys(group, offer_id)
    return products


def _strongest_first(links: list[Link]) -> list[Link]:
    # Between equals, a newcomer goes with the well-linked offers rather than with one that was split off.
    degree = Counter(end for link in links for end in link.ends)
    return sorted(
        links,
        key=lambda link: (_STRENGTH[link.kind], -link.score, -degree[link.low_id] - degree[link.high_id], link.ends),
    )


def _holds(link: Link, ours: set[int], theirs: set[int], offers: Mapping[int, Described]) -> bool:
    if link.kind is Kind.MERGED:
        return True
    if link.kind is Kind.OWN_SKU:
        return offers[link.low_id].own_sku == offers[link.high_id].own_sku
    if len(ours) + len(theirs) > LARGEST_PRODUCT:
        return False
    conflict: Callable[[Listing, Listing], bool] = identifiers_conflict if link.kind is Kind.ALSO else _differ

    def agreeing_with(end: int, group: set[int]) -> list[Listing]:
        # What conflicts with the link's own end was put there by something stronger, and has no say.
        listings = {offers[member].listing for member in group}
        return [listing for listing in listings if not conflict(offers[end].listing, listing)]

    others = agreeing_with(link.high_id, theirs)
    return not any(conflict(a, b) for a in agreeing_with(link.low_id, ours) for b in others)


@lru_cache(maxsize=2**14)
def _differ(a: Listing, b: Listing) -> bool:
    """Whether an identifier or an attribute, such as size or colour, tells the two apart."""
    if a == b:
        return False
    if identifiers_conflict(a, b):
        return True
    verdict = match_by_rule(profile_of(a), profile_of(b)) if a.title and b.title else None
    return verdict is not None and not verdict.same

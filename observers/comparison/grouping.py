"""Grouping offers into products by their links: the strongest first, and none that joins conflicting offers. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from itertools import combinations

from pricewire.observers.comparison.descriptions import OfferDescription
from pricewire.observers.comparison.links import LinkKind, OfferLink
from pricewire.observers.comparison.variants import are_variants, resembles_more
from pricewire.observers.matching import Listing, identifiers_conflict
from pricewire.observers.matching.decide import match_by_rule, size_difference
from pricewire.observers.matching.profile import profile_of

MAX_PRODUCT_SIZE = 200
"""Only a person makes a product of more offers than this."""

_STRENGTH = {kind: place for place, kind in enumerate(LinkKind)}


def group_offers(
    offers: Mapping[int, OfferDescription],
    links: Collection[OfferLink],
    current: Mapping[int, int],
    new: Collection[OfferLink],
) -> dict[int, int]:
    """The product id of each offer that is not alone. Links that lead outside `offers` are ignored.

    `current` is the answer from before the `new` links were added. Its products are kept where the links allow.
    """
    inside = [link for link in links if link.low_id in offers and link.high_id in offers]
    apart: defaultdict[int, set[int]] = defaultdict(set)
    for link in inside:
        if link.kind is LinkKind.APART:
            apart[link.low_id].add(link.high_id)
            apart[link.high_id].add(link.low_id)
    groups = {offer_id: {offer_id} for offer_id in offers}
    joining = {link for link in inside if link.kind.joins}
    for link in _strongest_first(joining - _ambiguous(joining, offers), current, new):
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


def _ambiguous(links: Collection[OfferLink], offers: Mapping[int, OfferDescription]) -> set[OfferLink]:
    """The matcher's links from an offer that fits several variants of a product, and does not say which it is."""
    matches: defaultdict[int, dict[int, OfferLink]] = defaultdict(dict)
    for link in links:
        if link.kind.is_matchers:
            matches[link.low_id][link.high_id] = matches[link.high_id][link.low_id] = link
    differ = cache(lambda low_id, high_id: are_variants(offers[low_id], offers[high_id]))
    ambiguous = set()
    for offer_id, others in matches.items():
        for pair in combinations(sorted(others), 2):
            if differ(*pair):
                ambiguous |= {
                    others[one]
                    for one, rival in (pair, pair[::-1])
                    if not resembles_more(offers[offer_id], offers[one], offers[rival])
                }
    return ambiguous


def _strongest_first(
    links: Collection[OfferLink], current: Mapping[int, int], new: Collection[OfferLink]
) -> list[OfferLink]:
    degree = Counter(end for link in links for end in link.ends)

    def rank(link: OfferLink) -> tuple[float, ...]:
        in_force = link.low_id in current and current[link.low_id] == current.get(link.high_id)
        overruled_merge = link.kind is LinkKind.MERGED and not in_force and link not in new
        # On a tie, a new offer joins the well-linked offers rather than one that was split off.
        connections = degree[link.low_id] + degree[link.high_id]
        return overruled_merge, _STRENGTH[link.kind], not in_force, -link.score, -connections, *link.ends

    return sorted(links, key=rank)


def _holds(link: OfferLink, ours: set[int], theirs: set[int], offers: Mapping[int, OfferDescription]) -> bool:
    if link.kind is LinkKind.MERGED:
        return True
    if link.kind is LinkKind.OWN_SKU:
        return offers[link.low_id].own_sku == offers[link.high_id].own_sku
    if len(ours) + len(theirs) > MAX_PRODUCT_SIZE:
        return False

    def conflict(one: int, other: int) -> bool:
        a, b = offers[one], offers[other]
        if link.kind is LinkKind.ALSO:
            return identifiers_conflict(a.listing, b.listing)
        return one != other and (_differ(a.listing, b.listing) or (a.shop == b.shop and are_variants(a, b)))

    def agreeing_with(end: int, group: set[int]) -> list[int]:
        # A member that conflicts with the link's own end was joined by a stronger link, so it cannot veto this one.
        return [member for member in group if not conflict(end, member)]

    others = agreeing_with(link.high_id, theirs)
    return not any(conflict(a, b) for a in agreeing_with(link.low_id, ours) for b in others)


@lru_cache(maxsize=2**14)
def _differ(a: Listing, b: Listing) -> bool:
    """Whether an identifier or an attribute, such as size or colour, tells the two apart."""
    if a == b:
        return False
    if identifiers_conflict(a, b):
        return True
    if not (a.title and b.title):
        return False
    one, other = profile_of(a), profile_of(b)
    verdict = match_by_rule(one, other)
    return (verdict is not None and not verdict.same) or size_difference(one, other) is not None

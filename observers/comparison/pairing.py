"""Asking the matcher about each offer's candidates. This only reads, so it never holds up the writer."""

from collections.abc import Mapping

from sqlalchemy import Connection

from pricewire.observers.comparison.candidates import BlockingKeys, find_candidates
from pricewire.observers.comparison.descriptions import OfferDescription, load_descriptions
from pricewire.observers.comparison.links import LinkKind, OfferLink, link
from pricewire.observers.comparison.variants import are_variants
from pricewire.observers.matching import Listing, match_pairs
from pricewire.observers.matching.identifiers import barcode_of, mpn_key


def find_links(
    connection: Connection, offers: Mapping[int, OfferDescription], keys: Mapping[int, BlockingKeys]
) -> tuple[set[OfferLink], dict[int, OfferDescription]]:
    """The matcher's links for these offers, and the descriptions on which they rest."""
    candidates = find_candidates(connection, keys)
    pairs = {(min(one, other), max(one, other)) for one, others in candidates.items() for other in others}
    known = load_descriptions(connection, {end for pair in pairs for end in pair} - offers.keys()) | dict(offers)
    worth_scoring = [(a, b) for a, b in sorted(pairs) if a in known and b in known and _may_match(known[a], known[b])]
    if not worth_scoring:
        return set(), known
    matches = match_pairs((known[a].beside(known[b]), known[b].beside(known[a])) for a, b in worth_scoring)
    links = set()
    for (a, b), match in zip(worth_scoring, matches, strict=True):
        if match.same:
            by = LinkKind.IDENTIFIERS if _share_an_identifier(known[a].listing, known[b].listing) else LinkKind.TITLE
            links.add(link(a, b, by if match.certain else LinkKind.SUGGESTED, match.score, match.reason))
    return links, known


def _may_match(a: OfferDescription, b: OfferDescription) -> bool:
    # Within a shop, titles that look alike are those of different things.
    return a.shop != b.shop or (_share_an_identifier(a.listing, b.listing) and not are_variants(a, b))


def _share_an_identifier(a: Listing, b: Listing) -> bool:
    if (barcode := barcode_of(a)) and barcode == barcode_of(b):
        return True
    return bool(a.brand and b.brand and (mpn := mpn_key(a.mpn)) and mpn == mpn_key(b.mpn))

"""What a person decides: merges, splits, and the answers to suggestions. The matcher never overrules these."""

from collections.abc import Sequence
from itertools import combinations, count

from sqlalchemy import Connection, or_, select

from pricewire.bus import Bus
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import FrozenModel
from pricewire.core.offers import OfferReading
from pricewire.observers.comparison import edits
from pricewire.observers.comparison.descriptions import load_descriptions
from pricewire.observers.comparison.links import LinkKind, OfferLink, load_links
from pricewire.observers.comparison.products import LinkEdit, apply_link_edit
from pricewire.observers.matching import identifiers_conflict
from pricewire.storage.database import Database
from pricewire.storage.offers import load_readings, require_offer
from pricewire.storage.products import product_members, product_of
from pricewire.storage.tables.products import offer_links

_PAGE = 1000


class MatchSuggestion(FrozenModel):
    """Two offers that may be the same product."""

    offer: OfferReading
    other: OfferReading
    score: float
    reason: str | None


async def join_offers(database: Database, bus: Bus, urls: Sequence[str], *, trusted: bool = True) -> None:
    """Make one product of the products at these canonical URLs.

    Everyone's alerts follow products, so only someone trusted may overrule the offers' own identifiers.
    """

    def decide(connection: Connection) -> LinkEdit:
        offer_ids = _distinct_offers(connection, urls)
        if not trusted:
            listings = [offer.listing for offer in load_descriptions(connection, offer_ids).values()]
            if any(identifiers_conflict(*pair) for pair in combinations(listings, 2)):
                raise BadInput("their barcodes or part numbers differ; only a trusted key can join them all the same")
        return edits.for_join(connection, offer_ids, LinkKind.MERGED if trusted else LinkKind.ALSO)

    await apply_link_edit(database, bus, decide)


async def split_offer(database: Database, bus: Bus, url: str) -> None:
    """Take an offer out of its product, and keep it out."""
    await apply_link_edit(database, bus, lambda connection: edits.for_split(connection, require_offer(connection, url)))


async def keep_apart(database: Database, bus: Bus, url: str, other_url: str) -> None:
    """Never join or suggest these two offers' products."""
    await apply_link_edit(
        database,
        bus,
        lambda connection: edits.for_rejection(connection, *_distinct_offers(connection, [url, other_url])),
    )


def list_suggestions(connection: Connection, url: str | None, limit: int, fresh_after: float) -> list[MatchSuggestion]:
    """The likeliest first, one for each pair of products. With a URL, only its product's, which is then `offer`."""
    query = select(offer_links).where(offer_links.c.kind == LinkKind.SUGGESTED)
    own = product_of(connection, require_offer(connection, url)) if url else set()
    if own:
        query = query.where(or_(offer_links.c.low_id.in_(own), offer_links.c.high_id.in_(own)))
    query = query.order_by(offer_links.c.score.desc(), *offer_links.c["low_id", "high_id"]).limit(_PAGE)
    best: dict[frozenset[int], OfferLink] = {}
    for offset in count(0, _PAGE):
        page = [OfferLink(*row) for row in connection.execute(query.offset(offset))]
        best = _undecided(connection, page) | best
        if len(best) >= limit or len(page) < _PAGE:
            break
    chosen = sorted(best.values(), key=lambda link: (-link.score, link))[:limit]
    found = load_readings(connection, {end for link in chosen for end in link.ends}, fresh_after)
    suggestions = []
    for link in chosen:
        one, other = reversed(link.ends) if link.high_id in own else link.ends
        if one in found and other in found:
            suggestions.append(
                MatchSuggestion(offer=found[one], other=found[other], score=link.score, reason=link.reason)
            )
    return suggestions


def _undecided(connection: Connection, suggested: Sequence[OfferLink]) -> dict[frozenset[int], OfferLink]:
    """The first link for each pair of products that is neither joined nor kept apart."""
    ends = {end for link in suggested for end in link.ends}
    products = product_members(connection, ends)

    def pair(link: OfferLink) -> frozenset[int]:
        return frozenset(products.get(end, end) for end in link.ends)

    apart = {pair(link) for link in load_links(connection, ends | products.keys()) if link.kind is LinkKind.APART}
    return {pair(link): link for link in reversed(suggested) if len(pair(link)) == 2 and pair(link) not in apart}


def _distinct_offers(connection: Connection, urls: Sequence[str]) -> list[int]:
    offer_ids = list(dict.fromkeys(require_offer(connection, url) for url in urls))
    if len(offer_ids) < 2:
        raise BadInput("these URLs are all the same offer")
    return offer_ids

"""What people decide: merges, splits, and the answers to suggestions. The matcher never overrules these.

An admin decides for everyone. Anyone else decides for themselves.
"""

from collections.abc import Sequence
from itertools import combinations

from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.core.errors import BadInput
from pricewire.core.people import Actor
from pricewire.observers.comparison import edits, personal
from pricewire.observers.comparison.descriptions import load_descriptions
from pricewire.observers.comparison.products import apply_link_edit
from pricewire.observers.matching import identifiers_conflict
from pricewire.storage.database import Database
from pricewire.storage.offers import require_offer
from pricewire.storage.products import PersonalLink, product_of


async def join_offers(database: Database, bus: Bus, by: Actor, urls: Sequence[str]) -> None:
    """Make one product of the products at these canonical URLs. Only someone trusted may overrule their identifiers."""
    offer_ids = await database.read(_distinct_offers, urls)
    if by.is_admin:
        await database.write(personal.forget_decisions, by.person, offer_ids)
        await apply_link_edit(database, bus, lambda on: edits.for_join(on, _distinct_offers(on, urls)))
        return
    listings = [offer.listing for offer in (await database.read(load_descriptions, offer_ids)).values()]
    if not by.is_trusted and any(identifiers_conflict(*pair) for pair in combinations(listings, 2)):
        raise BadInput("their barcodes or part numbers differ; only a trusted key can join them all the same")
    kind = PersonalLink.MERGED if by.is_trusted else PersonalLink.ALSO
    await database.write(personal.join, bus, by.person, offer_ids, kind)


async def split_offer(database: Database, bus: Bus, by: Actor, url: str) -> None:
    """Take an offer out of its product, and keep it out."""
    offer_id = await database.read(require_offer, url)
    if by.is_admin:
        await apply_link_edit(database, bus, lambda on: edits.for_split(on, require_offer(on, url)))
    if not by.is_admin or len(await database.read(product_of, offer_id, by.person)) > 1:
        await database.write(personal.split, bus, by.person, offer_id)


async def keep_apart(database: Database, bus: Bus, by: Actor, url: str, other_url: str) -> None:
    """Never join or suggest these two offers' products."""
    offer_ids = await database.read(_distinct_offers, [url, other_url])
    if by.is_admin:
        await database.write(personal.forget_decisions, by.person, offer_ids)
        await apply_link_edit(
            database, bus, lambda on: edits.for_rejection(on, *_distinct_offers(on, [url, other_url]))
        )
    else:
        await database.write(personal.keep_apart, bus, by.person, *offer_ids)


def _distinct_offers(connection: Connection, urls: Sequence[str]) -> list[int]:
    offer_ids = list(dict.fromkeys(require_offer(connection, url) for url in urls))
    if len(offer_ids) < 2:
        raise BadInput("these URLs are all the same offer")
    return offer_ids

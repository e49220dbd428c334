"""Whether a source and an offer's page agree, and what follows from each new word of either. No I/O."""

from decimal import Decimal
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from pricewire.core.messages.bulk import BulkEntry
from pricewire.core.reading import Availability


class EntryState(StrEnum):
    UNSEEN = "unseen"
    """The offer's id is known, and the source has not been asked for it yet."""
    AGREED = "agreed"
    CHANGED = "changed"
    """They agreed, and now the source says something new. The page is to be read."""
    DISPUTED = "disputed"
    """They agreed, and now the page says something else. The source is to be asked again."""
    APART = "apart"
    """They have not agreed, so the offer is read by its page."""


ANSWERABLE = (EntryState.UNSEEN.value, EntryState.AGREED.value)


class PageFacts(NamedTuple):
    price: Decimal | None
    currency: str | None
    availability: str | None


class Verdict(Enum):
    CONFIRMS = auto()
    NEEDS_PAGE = auto()
    DISAGREES = auto()
    """The page has changed and the source has not."""
    NOTHING = auto()


def agrees(entry: BulkEntry, page: PageFacts) -> bool:
    """Sources seldom tell a pre-order from stock, so only "sold out" has to be the same."""
    stock = entry.availability and page.availability and Availability(page.availability)
    return (
        page.price in entry.prices
        and (None in (entry.currency, page.currency) or entry.currency == page.currency)
        and not (stock and entry.availability and stock.sold_out != entry.availability.sold_out)
    )


def after_reply(
    state: str | None, old: BulkEntry | None, new: BulkEntry, page: PageFacts
) -> tuple[EntryState, Verdict]:
    """`old` is what the source said last, and `page` what the page did."""
    matches = agrees(new, page)
    if old is None:
        return (
            (EntryState.AGREED, Verdict.CONFIRMS) if matches and new.is_exact else (EntryState.APART, Verdict.NOTHING)
        )
    if state == EntryState.DISPUTED:
        if new == old:
            return EntryState.APART, Verdict.DISAGREES
        return (EntryState.AGREED, Verdict.NOTHING) if matches else (EntryState.CHANGED, Verdict.NEEDS_PAGE)
    if state == EntryState.AGREED:
        return (
            (EntryState.AGREED, Verdict.CONFIRMS)
            if matches and new == old
            else (EntryState.CHANGED, Verdict.NEEDS_PAGE)
        )
    waiting = EntryState.CHANGED if state == EntryState.CHANGED else EntryState.APART
    return waiting, Verdict.NOTHING if new == old else Verdict.NEEDS_PAGE


def after_page(state: str, entry: BulkEntry | None, before: PageFacts, page: PageFacts) -> EntryState:
    """For a page that was read after the source last spoke. `before` is its reading until then."""
    if entry is None or state == EntryState.DISPUTED:
        return EntryState(state)
    if page.price is None or not entry.prices:
        return EntryState.APART
    has_moved = (before.price, before.availability) != (page.price, page.availability)
    if agrees(entry, page) and not (state == EntryState.AGREED and has_moved):
        return EntryState.AGREED
    return EntryState.APART if state == EntryState.APART else EntryState.DISPUTED

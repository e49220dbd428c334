"""Bulk sources, which give many offers' prices in one reply: how they are found and asked, and what they answer."""

from enum import StrEnum
from typing import Literal

from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Amount, Availability


class SourceKind(StrEnum):
    """In the order in which a shop's sources are tried."""

    FEED = "feed"
    PLATFORM = "platform"
    OWN_REQUEST = "own_request"
    UCP = "ucp"
    UCP_PROFILE = "ucp_profile"
    """`/.well-known/ucp`. It has no prices, but may declare a source."""
    LISTING = "listing"


class BulkEntry(FrozenModel):
    """What a source says of one offer."""

    key: str
    """A canonical URL, or the id that the source was asked for."""
    prices: tuple[Amount, ...] = ()
    """The page should show one of these. Empty if the source has no price to go by."""
    currency: str | None = None
    availability: Availability | None = None
    digest: str = ""
    """Of the entry's other fields that may bear on the page."""
    is_exact: bool = True
    """False if price and stock leave open what the page shows. The page must then be read after the entry was seen."""
    covers_variants: bool = False
    """The entry changes whenever one of the product's variants does."""
    role: Literal["product", "variant", "alias"] = "product"


class SourceHint(FrozenModel):
    """A source that a page, a shop or an operator has pointed to. It is read in `parts`, or asked for ids."""

    kind: SourceKind
    name: str
    parts: tuple[str, ...] = ()
    """The URLs to begin with."""
    forms: tuple[str, ...] = ()
    """The ways in which it may take a list of ids, the likeliest first. The scheduler does not parse them."""
    keyed_by: Literal["sku", "url"] | None = None
    """What serves as an offer's id. None if each offer's own page has to show that."""


class FoundSource(FrozenModel):
    hint: SourceHint
    entry: BulkEntry | None = None
    """What the source said of this very offer while its page was rendered."""


class BulkOrder(FrozenModel):
    """One request to a source: for a part, or for ids in one of its forms."""

    source: str
    kind: SourceKind
    part: str | None = None
    form: str | None = None
    keys: tuple[str, ...] = ()


class BulkReport(FrozenModel):
    """How a request to a source went. Its entries have been reported before."""

    next_parts: tuple[str, ...] = ()
    """Those that go on with the same list."""
    other_parts: tuple[str, ...] = ()
    """Those that may be further lists."""
    problem: str | None = None
    """Why the reply was of no use, for an operator."""
    is_temporary: bool = False

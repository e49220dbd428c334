"""What is compared, and the answer."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True, slots=True)
class Listing:
    """What a shop says of an offer. Give prices only when both sides of a pair are in one currency."""

    title: str | None = None
    description: str | None = None
    brand: str | None = None
    mpn: str | None = None
    gtin: str | None = None
    price: Decimal | None = None
    shop: str | None = None
    """Where it is sold. A barcode that a shop numbers for itself means something only at that shop."""


@dataclass(frozen=True, slots=True)
class Match:
    score: float
    """From 0 to 1: higher is likelier to be the same product."""
    same: bool
    """The best guess."""
    certain: bool
    """Safe to join without a person. A pair that is `same` and not `certain` is one to suggest."""
    reason: str
    """A few words for people. They never quote the listings."""

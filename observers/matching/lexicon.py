"""What training learned of single words: how rare each is, and what sharing or lacking it tells."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

from pricewire.observers.matching.profile import ListingProfile


@dataclass(frozen=True, slots=True)
class WordStatistics:
    rarity: dict[str, float]
    """From 0 to 1. A word that is not listed counts as 1."""
    if_shared: dict[str, float]
    if_unshared: dict[str, float]

    def weight(self, terms: Iterable[str]) -> float:
        return sum(self.rarities(terms))

    def rarities(self, terms: Iterable[str]) -> list[float]:
        # Sorted, so that a sum does not depend on the order in which a set happens to give its members.
        return sorted(map(self.rarity.get, terms, repeat(1.0)))

    def evidence(self, a: ListingProfile, b: ListingProfile) -> tuple[float, float]:
        """Log-odds from the words that the titles share, and from those that only one has."""
        return (
            sum(sorted(map(self.if_shared.get, a.terms & b.terms, repeat(0.0)))),
            sum(sorted(map(self.if_unshared.get, a.terms ^ b.terms, repeat(0.0)))),
        )

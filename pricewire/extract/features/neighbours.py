"""Which amounts stand near each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pricewire.extract.features.wording import unknown_words
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout


@dataclass(frozen=True)
class NearbyAmounts:
    layout: Layout
    of: Mapping[ShownAmount, list[ShownAmount]]
    """For each of the product's amounts, those near it that have another value in the same currency."""

    @cached_property
    def pairs(self) -> list[tuple[ShownAmount, ShownAmount]]:
        """Each amount with each higher one near it."""
        return [(low, high) for low, others in self.of.items() for high in others if high.amount > low.amount]

    def unknown_letters(self, shown: ShownAmount) -> int:
        """How many letters beside an amount belong to words that are in none of our tables."""
        return unknown_words(self.layout, shown, self.of[shown])

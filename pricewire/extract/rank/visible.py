"""Sums up the amounts that a visitor sees with the product."""

from collections.abc import Mapping
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from pricewire.extract.explanation import Role
from pricewire.extract.features.conditions import SENTENCE
from pricewire.extract.features.feature import Feature
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.rank.roles import TextAmount

_NO_HEADLINE = frozenset({Feature.IN_OPTION, Feature.IN_CHOSEN_OPTION, Feature.IN_PROSE, Feature.OUTSIDE_MAIN})


class VisibleAmounts(NamedTuple):
    all: frozenset[Decimal]
    plain: frozenset[Decimal]
    """Shown with nothing to say that they are not the price."""
    headline: frozenset[Decimal]
    """Plain, and neither in a sentence nor in a list of choices."""
    struck: frozenset[Decimal]
    """Shown struck out, and nowhere plainly."""
    restricted: frozenset[Decimal]
    """Shown for members or subscribers, and nowhere plainly."""
    range_parts: frozenset[ShownAmount]
    """The amounts of "$38 – $48" and "from $38", wherever the page repeats them together."""

    @property
    def range_ends(self) -> frozenset[Decimal]:
        return frozenset(shown.amount for shown in self.range_parts)


def visible_amounts(amounts: Mapping[ShownAmount, TextAmount]) -> VisibleAmounts:
    visible = [amount for amount in amounts.values() if amount.is_visible]
    plain = [amount for amount in visible if amount.role is Role.PRICE]
    values = frozenset(amount.shown.amount for amount in plain)
    headline = (a for a in plain if _NO_HEADLINE.isdisjoint(a.features) and a.features.get(Feature.WORDY, 0) < SENTENCE)
    restricted = (amount for amount in visible if amount.role in (Role.MEMBER, Role.SUBSCRIPTION))
    return VisibleAmounts(
        all=frozenset(amount.shown.amount for amount in visible),
        plain=values,
        headline=frozenset(amount.shown.amount for amount in headline),
        struck=frozenset(amount.shown.amount for amount in visible if Feature.STRUCK in amount.features) - values,
        restricted=frozenset(amount.shown.amount for amount in restricted) - values,
        range_parts=_range_parts([amount for amount in visible if amount.role in (Role.PRICE, Role.RANGE_END)]),
    )


def _range_parts(amounts: list[TextAmount]) -> frozenset[ShownAmount]:
    parts = {a.shown for a in amounts if Feature.LABEL_FROM in a.features or a.role is Role.RANGE_END}
    pairs = list(pairwise(amounts)) if parts else []
    ranges = {(low.shown.amount, high.shown.amount) for low, high in pairs if high.role is Role.RANGE_END}
    # Screen readers are given the range again, in words.
    repeats = (pair for pair in pairs if (pair[0].shown.amount, pair[1].shown.amount) in ranges)
    return frozenset(parts.union(amount.shown for pair in repeats for amount in pair))

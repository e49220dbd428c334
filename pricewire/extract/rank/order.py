"""Features that compare the amounts whose role is the price: which comes first, and which is nearest the button."""

from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal

from pricewire.extract.explanation import Role
from pricewire.extract.features.conditions import SENTENCE
from pricewire.extract.features.feature import Feature, FeatureUpdate
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout
from pricewire.extract.rank.roles import TextAmount


def order_features(layout: Layout, amounts: Mapping[ShownAmount, TextAmount]) -> Iterator[FeatureUpdate]:
    plain = [shown for shown, amount in amounts.items() if amount.role is Role.PRICE]
    terse = [shown for shown in plain if _is_terse(amounts[shown])] or plain
    counts = Counter(shown.amount for shown in plain)
    ranks: dict[Decimal, int] = {}
    for shown in sorted(terse, key=lambda shown: layout.remoteness(shown.run)):
        ranks.setdefault(shown.amount, len(ranks))
    for shown in plain:
        yield FeatureUpdate(shown, Feature.LATER_AMOUNT, min(1.0, ranks.get(shown.amount, 2) / 4))
        yield FeatureUpdate(shown, Feature.REPEATED, counts[shown.amount] > 1)
        yield FeatureUpdate(shown, Feature.ONLY_AMOUNT, len(ranks) == 1 and shown.amount in ranks)
    if first := next((shown for shown in terse if shown.run >= layout.title_runs.start), None):
        yield FeatureUpdate(first, Feature.FIRST_AFTER_TITLE)
    for button in layout.own_buttons[:1]:
        if last := next((shown for shown in reversed(terse) if shown.run <= button.run), None):
            yield FeatureUpdate(last, Feature.LAST_BEFORE_BUTTON)


def _is_terse(amount: TextAmount) -> bool:
    return amount.features.get(Feature.WORDY, 0) < SENTENCE and Feature.UNEXPLAINED_WORDS not in amount.features

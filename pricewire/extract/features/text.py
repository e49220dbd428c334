"""The features of the amounts in the text: first what each shows by itself, then what its neighbours add."""

from pricewire.extract.candidates.labelling import label_amounts
from pricewire.extract.features import comparison, conditions, inference
from pricewire.extract.features.feature import Feature, FeatureTable, FeatureUpdate, present, with_findings
from pricewire.extract.features.neighbours import NearbyAmounts
from pricewire.extract.features.placement import choice, placement, repeated_markup, section
from pricewire.extract.features.wording import wording
from pricewire.extract.fields.currencies import signs
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout

_BESIDE = 8
# Each step sees what the steps before it found.
_STEPS = (
    inference.net_prices,
    conditions.by_contrast,
    conditions.by_invitation,
    inference.unit_prices,
    inference.differences,
    conditions.repeats,
    comparison.unexplained_words,
    comparison.former_prices,
    comparison.against_higher,
    comparison.against_lower,
    conditions.without_alternative,
)


def text_features(layout: Layout, amounts: list[ShownAmount]) -> FeatureTable:
    table: FeatureTable = {shown: placement(layout, shown) for shown in amounts}
    outside_cards = [shown for shown in amounts if Feature.IN_CARD not in table[shown]]
    labels = label_amounts(layout.page, outside_cards, layout.title_runs)
    own = [shown for shown in outside_cards if Feature.IN_RELATED not in table[shown]]
    findings = list(repeated_markup(amounts))
    near = {}
    for index, shown in enumerate(own):
        others = [other for other in own[max(0, index - 4) : index + 5] if other.amount != shown.amount]
        features = {
            **wording(layout, shown, labels[shown], others),
            **choice(layout, shown),
            **section(layout, shown, others),
            **present({Feature.CONVERSION: index > 0 and _is_conversion(own[index - 1], shown)}),
        }
        findings += [FeatureUpdate(shown, *entry) for entry in features.items()]
        near[shown] = [other for other in others if _is_comparable(shown, other, table)]
    table = with_findings(table, findings)
    neighbours = NearbyAmounts(layout, near)
    for step in _STEPS:
        table = with_findings(table, step(neighbours, table))
    return table


def _is_comparable(shown: ShownAmount, other: ShownAmount, table: FeatureTable) -> bool:
    return (
        abs(other.run - shown.run) <= _BESIDE
        and bool(shown.amount and other.amount)
        and (Feature.HIDDEN in table[shown] or Feature.HIDDEN not in table[other])
        and not _differ_in_currency(shown, other)
    )


def _is_conversion(previous: ShownAmount, shown: ShownAmount) -> bool:
    return shown.run - previous.run <= 3 and _differ_in_currency(previous, shown)


def _differ_in_currency(one: ShownAmount, other: ShownAmount) -> bool:
    return bool(
        one.sign and other.sign and one.sign != other.sign and set(signs()[one.sign]).isdisjoint(signs()[other.sign])
    )

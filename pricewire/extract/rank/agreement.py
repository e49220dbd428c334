"""What the product's data and the choice of variant say of each amount, wherever that amount stands."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from pricewire.extract.candidates.products import Offer
from pricewire.extract.explanation import Source
from pricewire.extract.features.feature import Feature, Features
from pricewire.extract.rank.visible import VisibleAmounts
from pricewire.extract.variants.selection import VariantSelectedBy, VariantSelection

ByAmount = Mapping[Decimal, Features]

AGREEMENTS = frozenset({Feature.AGREES_SCHEMA, Feature.AGREES_META, Feature.AGREES_STATE, Feature.AGREES_RANGE})
_BY_SOURCE = {
    Source.META: Feature.AGREES_META,
    Source.STATE: Feature.AGREES_STATE,
    Source.ATTRIBUTE: Feature.AGREES_STATE,
}


def agreement_of(offer: Offer) -> Feature:
    return Feature.AGREES_RANGE if offer.highest else _BY_SOURCE.get(offer.source, Feature.AGREES_SCHEMA)


def declared_features(offers: list[Offer]) -> ByAmount:
    """Which sources declare each amount, and whether only with a condition."""
    unconditional = {offer.amount for offer in offers if not offer.is_conditional}
    features: dict[Decimal, dict[Feature, float]] = defaultdict(dict)
    for offer in offers:
        features[offer.amounts[0]][agreement_of(offer)] = 1.0
        if offer.highest:
            features[offer.highest][Feature.AGREES_RANGE] = 1.0
        if unconditional and offer.amount not in unconditional:
            features[offer.amounts[0]][Feature.DECLARED_CONDITION] = 1.0
    return dict(features)


def variant_features(selection: VariantSelection, offers: list[Offer], visible: VisibleAmounts) -> ByAmount:
    """Favours the prices of the variants that count, and holds every other variant's price against it."""
    selected = {offer.amounts[0] for offer in selection.offers if offer.amounts}
    siblings = [*(offer for variants in selection.lists for offer in variants.offers), *offers]
    others = {offer.amounts[0] for offer in siblings if offer.amounts and offer.source != Source.META} - selected
    if not selected or not others:
        return {}
    if selection.cheapest:
        favoured, opposed = Feature.CHEAPEST_VARIANT, Feature.UNASKED_VARIANT
    elif selection.by is VariantSelectedBy.URL:
        favoured, opposed = Feature.SELECTED_BY_URL, Feature.UNASKED_VARIANT
    else:
        # A script may have shown another variant's price and left the form as it was.
        is_stated = any(offer.source in (Source.TEXT, Source.ATTRIBUTE) and offer.amounts for offer in selection.offers)
        is_firm = is_stated or not (visible.headline - visible.range_ends - selected)
        favoured, opposed = Feature.SELECTED_BY_PAGE, Feature.UNASKED_VARIANT if is_firm else Feature.OTHER_VARIANT
    return {amount: {favoured: 1.0} for amount in selected} | {amount: {opposed: 1.0} for amount in others}

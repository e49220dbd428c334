"""What each amount is: the price, or a list price, a unit price, a delivery cost and so on."""

from collections.abc import Mapping
from typing import NamedTuple

from pricewire.extract.explanation import Role
from pricewire.extract.features.feature import Feature, Features, FeatureTable
from pricewire.extract.features.groups import CONDITIONAL
from pricewire.extract.parse.amounts import ShownAmount

# The first feature that an amount has decides.
_ROLES = {
    Feature.IN_CARD: Role.OTHER_PRODUCT,
    Feature.IN_RELATED: Role.OTHER_PRODUCT,
    Feature.IN_CHROME: Role.NAVIGATION,
    Feature.HIDDEN: Role.HIDDEN,
    Feature.STRUCK: Role.LIST,
    Feature.NAMED_FORMER_BESIDE: Role.LIST,
    Feature.LABEL_FORMER_BESIDE: Role.LIST,
    Feature.BEFORE_DISCOUNT: Role.LIST,
    Feature.LABEL_THRESHOLD: Role.THRESHOLD,
    Feature.LABEL_DELIVERY: Role.DELIVERY,
    Feature.LABEL_SUBSCRIPTION: Role.SUBSCRIPTION,
    Feature.LABEL_MEMBER: Role.MEMBER,
    Feature.LABEL_CONDITIONAL: Role.CONDITIONAL,
    Feature.REPEATS_CONDITIONAL: Role.CONDITIONAL,
    Feature.LABEL_SAVING: Role.SAVING,
    Feature.DIFFERENCE: Role.SAVING,
    Feature.LABEL_INSTALMENT: Role.INSTALMENT,
    Feature.LABEL_EXTRA: Role.EXTRA,
    Feature.BESIDE_CHECKBOX: Role.EXTRA,
    Feature.FREE_BESIDE_PRICE: Role.EXTRA,
    Feature.LABEL_BULK: Role.BULK,
    Feature.LABEL_RANGE_END: Role.RANGE_END,
    Feature.LABEL_TOTAL: Role.TOTAL,
    Feature.IN_TITLE: Role.NAME,
    Feature.NOT_OFFERED: Role.USED,
    Feature.PIECE_OF_PACK: Role.UNIT,
    Feature.LABEL_UNIT: Role.UNIT,
    Feature.LABEL_NET: Role.NET,
    Feature.LABEL_USED: Role.USED,
    Feature.LABEL_OPENING: Role.OPENING_BID,
}
_UNSEEN = frozenset({Role.OTHER_PRODUCT, Role.NAVIGATION, Role.HIDDEN})


class TextAmount(NamedTuple):
    """An amount in the text, with all that is known of it."""

    shown: ShownAmount
    features: Features
    role: Role

    @property
    def is_visible(self) -> bool:
        """Whether a visitor sees it with the product."""
        return self.role not in _UNSEEN


def with_roles(table: FeatureTable) -> Mapping[ShownAmount, TextAmount]:
    return {shown: TextAmount(shown, features, _role(features)) for shown, features in table.items()}


def _role(features: Features) -> Role:
    is_only_offer = Feature.SOLE_CONDITION in features
    for feature, role in _ROLES.items():
        if feature in features and not (is_only_offer and feature in CONDITIONAL):
            return role
    return Role.PRICE

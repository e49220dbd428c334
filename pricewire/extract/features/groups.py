"""Sets of features that say the same kind of thing of an amount."""

from pricewire.extract.features.feature import Feature

# Not in the part of the page where a visitor looks for this product's price.
ELSEWHERE = frozenset({Feature.IN_CARD, Feature.IN_RELATED, Feature.IN_CHROME, Feature.HIDDEN})
# Replaced by a lower price.
FORMER = frozenset({Feature.STRUCK, Feature.NAMED_FORMER_BESIDE, Feature.LABEL_FORMER_BESIDE, Feature.BEFORE_DISCOUNT})
# Called a former price, whatever stands beside it.
CALLED_FORMER = frozenset({Feature.STRUCK, Feature.LABEL_FORMER, Feature.NAMED_FORMER})
CALLED_CURRENT = frozenset({Feature.LABEL_CURRENT, Feature.NAMED_CURRENT, Feature.LABEL_ONE_TIME})
# A real price may carry these too, where the shop offers no other.
CONDITIONAL = frozenset({Feature.LABEL_NET, Feature.LABEL_UNIT, Feature.LABEL_USED, Feature.LABEL_OPENING})
# Anything that makes an amount other than simply the price.
QUALIFIED = (
    CONDITIONAL
    | FORMER
    | {
        Feature.BESIDE_CHECKBOX,
        Feature.DIFFERENCE,
        Feature.PIECE_OF_PACK,
        Feature.IN_TITLE,
        Feature.LABEL_SAVING,
        Feature.LABEL_INSTALMENT,
        Feature.LABEL_MEMBER,
        Feature.LABEL_CONDITIONAL,
        Feature.LABEL_SUBSCRIPTION,
        Feature.REPEATS_CONDITIONAL,
        Feature.LABEL_DELIVERY,
        Feature.LABEL_THRESHOLD,
        Feature.LABEL_EXTRA,
        Feature.LABEL_BULK,
        Feature.LABEL_RANGE_END,
        Feature.LABEL_TOTAL,
        Feature.FREE_BESIDE_PRICE,
        Feature.NOT_OFFERED,
    }
)

"""What an amount's signals make of it."""

from pricewire.extract.features.weights import Signals
from pricewire.extract.vocabulary import words

ELSEWHERE = frozenset({"in_card", "in_related", "in_chrome", "hidden"})
FORMER = frozenset({"struck", "named_former_beside", "label_former_beside", "before_discount"})
SURELY_FORMER = frozenset({"struck", "label_former", "named_former"})
REDUCED = frozenset({"label_current", "named_current"})
# A real price may carry these labels too, where the shop offers no other.
CONDITIONAL = frozenset({"label_net", "label_unit", "label_used", "label_opening"})
_OTHER_LABELS = words("saving instalment member conditional delivery threshold extra bulk range_end total")
QUALIFIED = (
    CONDITIONAL
    | FORMER
    | {"beside_checkbox", "difference", "piece_of_pack", "in_title", *(f"label_{kind}" for kind in _OTHER_LABELS)}
)


def is_plain(signals: Signals) -> bool:
    """Whether an amount is shown with the product, and nothing says that it is not the price."""
    if not ELSEWHERE.isdisjoint(signals):
        return False
    qualifications = QUALIFIED.intersection(signals)
    return not qualifications or ("sole_condition" in signals and qualifications <= CONDITIONAL)

"""Gathers the signals for and against each amount in the text."""

from pricewire.extract.features.comparison import compare
from pricewire.extract.features.placement import choice, mark_lists, mark_order, placement, section
from pricewire.extract.features.standing import ELSEWHERE, FORMER, is_plain
from pricewire.extract.features.weights import Signals
from pricewire.extract.features.wording import wording
from pricewire.extract.fields.currencies import signs
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.layout import Layout

__all__ = ["ELSEWHERE", "FORMER", "is_plain", "text_signals"]

_BESIDE = 8


def text_signals(layout: Layout, amounts: list[Shown]) -> dict[Shown, Signals]:
    evidence = {shown: placement(layout, shown) for shown in amounts}
    mark_lists(evidence)
    own = [shown for shown, signals in evidence.items() if "in_card" not in signals and "in_related" not in signals]
    near = {}
    for index, shown in enumerate(own):
        signals = evidence[shown]
        others = [other for other in own[max(0, index - 4) : index + 5] if other.amount != shown.amount]
        signals |= wording(layout, shown, others) | choice(layout, shown) | section(layout, shown, others)
        if index and _is_conversion(own[index - 1], shown):
            signals["conversion"] = 1.0
        others = [other for other in others if not _differ_in_currency(shown, other)]
        near[shown] = [
            other
            for other in others
            if abs(other.run - shown.run) <= _BESIDE and ("hidden" in signals or "hidden" not in evidence[other])
        ]
    compare(layout, near, evidence)
    mark_order(layout, evidence)
    return evidence


def _is_conversion(previous: Shown, shown: Shown) -> bool:
    return shown.run - previous.run <= 3 and _differ_in_currency(previous, shown)


def _differ_in_currency(one: Shown, other: Shown) -> bool:
    return bool(
        one.sign and other.sign and one.sign != other.sign and set(signs()[one.sign]).isdisjoint(signs()[other.sign])
    )

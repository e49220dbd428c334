"""Signals from setting an amount against those near it. Arithmetic needs no knowledge of the language."""

import re
from decimal import Decimal

from pricewire.extract.features.inference import CENT, adds_tax, infer
from pricewire.extract.features.standing import FORMER, QUALIFIED, REDUCED, SURELY_FORMER
from pricewire.extract.features.weights import Signals
from pricewire.extract.features.wording import FEW_LETTERS, unknown_words
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.layout import Layout

_INSTALMENTS = (3, 4, 5, 6, 10, 12, 18, 24, 36)
_PERCENTAGE = re.compile(r"(?<![\d.,])(\d\d?)\s?%")


def compare(layout: Layout, near: dict[Shown, list[Shown]], evidence: dict[Shown, Signals]) -> None:
    """`near` gives each amount's neighbours of other values. Each step uses what the one before found."""
    infer(layout, near, evidence)
    for shown, others in near.items():
        _mark_proviso(layout, shown, others, near, evidence)
    for shown, others in near.items():
        _mark_former(layout, shown, others, evidence)
    for shown, others in near.items():
        _mark_against_higher(shown, others, evidence)
    for shown, others in near.items():
        _mark_against_lower(shown, others, evidence)


def _mark_proviso(
    layout: Layout, shown: Shown, others: list[Shown], near: dict[Shown, list[Shown]], evidence: dict[Shown, Signals]
) -> None:
    """Of two amounts, the one that needs explaining is seldom simply the price."""
    signals = evidence[shown]
    rivals = [other for other in others if (QUALIFIED | SURELY_FORMER).isdisjoint(evidence[other])]
    if (
        not rivals
        or not (QUALIFIED | REDUCED).isdisjoint(signals)
        or any("struck" in evidence[other] for other in others)
    ):
        return
    letters = unknown_words(layout, shown, others)
    if letters >= FEW_LETTERS and any(3 * unknown_words(layout, other, near[other]) <= letters for other in rivals):
        signals["proviso"] = 1.0


def _mark_former(layout: Layout, shown: Shown, others: list[Shown], evidence: dict[Shown, Signals]) -> None:
    signals = evidence[shown]
    for other in others:
        theirs = evidence[other]
        if (
            other.amount > shown.amount
            or "hidden" in theirs
            or "proviso" in theirs
            or not QUALIFIED.isdisjoint(theirs.keys() - FORMER)
        ):
            continue
        if "label_piece" in theirs and "label_piece" not in signals:
            continue
        if other.amount * 10 > shown.amount or not REDUCED.isdisjoint(theirs):
            is_taxed = "label_gross" in signals and adds_tax(other.amount, shown.amount)
            facts = {
                "regular_beside": "named_regular" in signals,
                "named_former_beside": "named_former" in signals,
                "label_former_beside": "label_former" in signals or ("label_regular" in signals and not is_taxed),
                "before_discount": not is_taxed and _is_discount(layout, shown, other),
            }
            signals.update((name, 1.0) for name, holds in facts.items() if holds)


def _is_discount(layout: Layout, higher: Shown, lower: Shown) -> bool:
    """Whether a percentage beside two amounts is the cut from one to the other."""
    start, end = min(higher.start, lower.start), max(higher.end, lower.end)
    cut = 100 * (1 - lower.amount / higher.amount)
    return any(abs(cut - int(rate)) < 1 for rate in _PERCENTAGE.findall(layout.page.text, max(0, start - 40), end + 40))


def _mark_against_higher(shown: Shown, others: list[Shown], evidence: dict[Shown, Signals]) -> None:
    signals, amount = evidence[shown], shown.amount
    for other in (other for other in others if other.amount > amount):
        if "label_piece" in signals and "label_piece" not in evidence[other] and _is_pack_of(other.amount, amount):
            signals["piece_of_pack"] = 1.0
        if not FORMER.isdisjoint(evidence[other]):
            signals["beside_struck"] = float(other.amount < amount * 10)
        elif QUALIFIED.isdisjoint(evidence[other]):
            facts = {
                "much_lower": other.amount > amount * 4,
                "exact_share": any(abs(other.amount / parts - amount) <= CENT for parts in _INSTALMENTS),
                "net_of_neighbour": adds_tax(amount, other.amount),
            }
            signals.update((name, 1.0) for name, holds in facts.items() if holds)
    if not QUALIFIED.isdisjoint(signals):
        signals.pop("beside_struck", None)


def _mark_against_lower(shown: Shown, others: list[Shown], evidence: dict[Shown, Signals]) -> None:
    signals, amount = evidence[shown], shown.amount
    for other in others:
        theirs = evidence[other]
        if other.amount > amount or not (QUALIFIED | {"proviso", "exact_share", "net_of_neighbour"}).isdisjoint(theirs):
            continue
        if any(third.amount == amount - other.amount and third is not other for third in others):
            signals["sum_of_others"] = 1.0
        if amount < other.amount * 4 and abs(other.run - shown.run) <= 3:
            signals["higher_of_pair"] = 1.0


def _is_pack_of(pack: Decimal, piece: Decimal) -> bool:
    count = round(pack / piece)
    return count > 1 and abs(pack / count - piece) <= CENT

"""Features from setting an amount against those near it. Arithmetic needs no knowledge of the language."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from pricewire.extract.features.feature import Feature, FeatureTable, FeatureUpdate
from pricewire.extract.features.groups import CALLED_CURRENT, CALLED_FORMER, FORMER, QUALIFIED
from pricewire.extract.features.inference import CENT, adds_tax
from pricewire.extract.features.neighbours import NearbyAmounts
from pricewire.extract.features.wording import FEW_LETTERS
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.page import Page

_INSTALMENTS = (3, 4, 5, 6, 10, 12, 18, 24, 36)
_PERCENTAGE = re.compile(r"(?<![\d.,])(\d\d?)\s?%")
_NO_RIVAL = QUALIFIED | CALLED_FORMER
_EXPLAINED = QUALIFIED | CALLED_CURRENT
_NO_REDUCTION = (QUALIFIED - FORMER) | {Feature.HIDDEN, Feature.UNEXPLAINED_WORDS}
_NO_PART = QUALIFIED | {Feature.UNEXPLAINED_WORDS, Feature.EXACT_SHARE, Feature.NET_OF_NEIGHBOUR}


def unexplained_words(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """Marks the amount that has unknown words beside it while its neighbour has none: it is seldom simply the price."""
    for shown, others in near.of.items():
        rivals = [other for other in others if _NO_RIVAL.isdisjoint(table[other])]
        if rivals and _EXPLAINED.isdisjoint(table[shown]) and all(Feature.STRUCK not in table[o] for o in others):
            letters = near.unknown_letters(shown)
            if letters >= FEW_LETTERS and any(3 * near.unknown_letters(rival) <= letters for rival in rivals):
                yield FeatureUpdate(shown, Feature.UNEXPLAINED_WORDS)


def former_prices(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """A "list" or "regular" price is no longer charged if a lower one without conditions stands beside it."""
    for higher, others in near.of.items():
        high = table[higher]
        for lower in others:
            low = table[lower]
            is_per_piece = Feature.LABEL_PIECE in low and Feature.LABEL_PIECE not in high
            if lower.amount > higher.amount or is_per_piece or not _NO_REDUCTION.isdisjoint(low):
                continue
            if lower.amount * 10 > higher.amount or not CALLED_CURRENT.isdisjoint(low):
                is_taxed = Feature.LABEL_GROSS in high and adds_tax(lower.amount, higher.amount)
                is_labelled = Feature.LABEL_FORMER in high or (Feature.LABEL_REGULAR in high and not is_taxed)
                facts = {
                    Feature.REGULAR_BESIDE: Feature.NAMED_REGULAR in high,
                    Feature.NAMED_FORMER_BESIDE: Feature.NAMED_FORMER in high,
                    Feature.LABEL_FORMER_BESIDE: is_labelled,
                    Feature.BEFORE_DISCOUNT: not is_taxed and _is_discount(near.layout.page, higher, lower),
                }
                yield from _true_of(higher, facts)


def _is_discount(page: Page, higher: ShownAmount, lower: ShownAmount) -> bool:
    """Whether a percentage beside two amounts is the cut from one to the other."""
    start, end = min(higher.start, lower.start), max(higher.end, lower.end)
    cut = 100 * (1 - lower.amount / higher.amount)
    return any(abs(cut - int(rate)) < 1 for rate in _PERCENTAGE.findall(page.text, max(0, start - 40), end + 40))


def against_higher(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """An amount may be the reduced price of a higher one, or a piece, an instalment or the net part of it."""
    for lower, higher in near.pairs:
        low, high, amount = table[lower], table[higher], lower.amount
        is_piece = Feature.LABEL_PIECE in low and Feature.LABEL_PIECE not in high and _is_pack_of(higher.amount, amount)
        if is_piece:
            yield FeatureUpdate(lower, Feature.PIECE_OF_PACK)
        if not FORMER.isdisjoint(high):
            if not is_piece and QUALIFIED.isdisjoint(low):
                yield FeatureUpdate(lower, Feature.BESIDE_STRUCK, higher.amount < amount * 10)
        elif QUALIFIED.isdisjoint(high):
            facts = {
                Feature.MUCH_LOWER: higher.amount > amount * 4,
                Feature.EXACT_SHARE: any(abs(higher.amount / parts - amount) <= CENT for parts in _INSTALMENTS),
                Feature.NET_OF_NEIGHBOUR: adds_tax(amount, higher.amount),
            }
            yield from _true_of(lower, facts)


def against_lower(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """An amount may be the sum of two lower ones, or the former price of one that stands right beside it."""
    for higher, others in near.of.items():
        for lower in others:
            if lower.amount < higher.amount and _NO_PART.isdisjoint(table[lower]):
                rest = higher.amount - lower.amount
                facts = {
                    Feature.SUM_OF_OTHERS: any(third.amount == rest and third is not lower for third in others),
                    Feature.HIGHER_OF_PAIR: higher.amount < lower.amount * 4 and abs(lower.run - higher.run) <= 3,
                }
                yield from _true_of(higher, facts)


def _true_of(shown: ShownAmount, facts: Mapping[Feature, bool]) -> Iterator[FeatureUpdate]:
    return (FeatureUpdate(shown, feature) for feature, holds in facts.items() if holds)


def _is_pack_of(pack: Decimal, piece: Decimal) -> bool:
    count = round(pack / piece)
    return count > 1 and abs(pack / count - piece) <= CENT

"""Recognises net prices, unit prices and savings by arithmetic, where their own words are unknown or say too little."""

import re
from collections.abc import Iterator
from decimal import Decimal

from pricewire.extract.features.feature import Feature, FeatureTable, FeatureUpdate
from pricewire.extract.features.groups import CALLED_CURRENT, CALLED_FORMER, QUALIFIED
from pricewire.extract.features.neighbours import NearbyAmounts

CENT = Decimal("0.011")
_TAX_PERCENTAGES = "5 5.5 6 7 7.7 8 8.1 9 10 12 15 16 18 19 20 21 22 23 24 25 25.5 27"
_TAX_FACTORS = [1 + Decimal(rate) / 100 for rate in _TAX_PERCENTAGES.split()]
_CONTENTS = re.compile(r"(?<![\w.,])(?:(\d\d?) ?[x×] ?)?(\d{1,4}(?:[.,]\d\d?)?) ?(kg|кг|l|л|cl|g|gr|г|γρ|ml|мл)\b")
_THOUSANDTHS = {"kg": 1000, "кг": 1000, "l": 1000, "л": 1000, "cl": 10}
_NO_PACK_PRICE = QUALIFIED | CALLED_FORMER
_NO_UNIT_PRICE = CALLED_CURRENT | CALLED_FORMER


def net_prices(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """Two amounts that differ by a rate of tax, where tax is mentioned, are one price without it and with it."""
    for net, gross in near.pairs:
        low, high = table[net], table[gross]
        mentions_tax = Feature.LABEL_TAX in low or Feature.LABEL_TAX in high or Feature.LABEL_NET in low
        is_contradicted = Feature.LABEL_GROSS in low or Feature.LABEL_NET in high or not CALLED_FORMER.isdisjoint(high)
        if mentions_tax and not is_contradicted and adds_tax(net.amount, gross.amount):
            yield FeatureUpdate(net, Feature.LABEL_NET)
            # "Total" and "that is" lead up to the price with tax.
            yield FeatureUpdate(gross, Feature.LABEL_TOTAL, 0)
            if Feature.LABEL_UNIT not in low:
                yield FeatureUpdate(gross, Feature.LABEL_UNIT, 0)
            taxes = (other for other in near.of[net] if other.amount == gross.amount - net.amount)
            yield from (FeatureUpdate(tax, Feature.DIFFERENCE) for tax in taxes)


def unit_prices(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """An amount that is another per kilo or litre of the contents that the product's name gives."""
    contents = _contents(near.layout.title or "") if near.pairs else None
    if not contents:
        return
    for pair in near.pairs:
        for unit, pack in (pair, pair[::-1]):
            is_open = _NO_PACK_PRICE.isdisjoint(table[pack]) and _NO_UNIT_PRICE.isdisjoint(table[unit])
            if is_open and any(_rounds_to(pack.amount * measure / contents, unit.amount) for measure in (100, 1000)):
                yield FeatureUpdate(unit, Feature.LABEL_UNIT)
                break


def differences(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """Of two amounts that add up to a third, the smaller is the saving, unless the larger is labelled so."""
    for lower, higher in near.pairs:
        rests = (third for third in near.of[lower] if third.amount == higher.amount - lower.amount)
        if any(third.amount > lower.amount and Feature.LABEL_SAVING not in table[third] for third in rests):
            yield FeatureUpdate(lower, Feature.DIFFERENCE)


def _contents(title: str) -> Decimal | None:
    """The grams or millilitres that a product's name gives."""
    match = _CONTENTS.search(title[:300].lower())
    if match is None:
        return None
    return int(match[1] or 1) * Decimal(match[2].replace(",", ".")) * _THOUSANDTHS.get(match[3], 1)


def adds_tax(net: Decimal, gross: Decimal) -> bool:
    return gross < net * _TAX_FACTORS[-1] + 1 and any(_rounds_to(net * factor, gross) for factor in _TAX_FACTORS)


def _rounds_to(exact: Decimal, shown: Decimal) -> bool:
    """Large whole amounts are in a currency without cents."""
    return abs(exact - shown) <= (1 if shown >= 1000 and shown == shown.to_integral_value() else CENT)

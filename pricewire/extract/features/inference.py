"""Works out what an amount is from its neighbours, where its own words are unknown or say too little."""

import re
from decimal import Decimal

from pricewire.extract.features.standing import QUALIFIED, REDUCED, SURELY_FORMER
from pricewire.extract.features.weights import Signals
from pricewire.extract.features.wording import unknown_words
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.layout import Layout

CENT = Decimal("0.011")
_TAX_PERCENTAGES = "5 5.5 6 7 7.7 8 8.1 9 10 12 15 16 18 19 20 21 22 23 24 25 25.5 27"
_TAX_FACTORS = [1 + Decimal(rate) / 100 for rate in _TAX_PERCENTAGES.split()]
_CONTENTS = re.compile(r"(?<![\w.,])(?:(\d\d?) ?[x×] ?)?(\d{1,4}(?:[.,]\d\d?)?) ?(kg|кг|l|л|cl|g|gr|г|γρ|ml|мл)\b")
_THOUSANDTHS = {"kg": 1000, "кг": 1000, "l": 1000, "л": 1000, "cl": 10}
_RULED_OUT = QUALIFIED | SURELY_FORMER


def infer(layout: Layout, near: dict[Shown, list[Shown]], evidence: dict[Shown, Signals]) -> None:
    pairs = [(lower, higher) for lower, others in near.items() for higher in others if higher.amount > lower.amount]
    contents = _contents(layout.title or "") if pairs else None
    for lower, higher in pairs:
        if SURELY_FORMER.isdisjoint(evidence[higher]):
            _infer_tax(lower, higher, near[lower], evidence)
            _infer_condition(layout, lower, higher, near[lower], evidence)
        if contents:
            _infer_unit_price(contents, lower, higher, evidence)
            _infer_unit_price(contents, higher, lower, evidence)
    for lower, higher in pairs:
        rests = (third for third in near[lower] if third.amount == higher.amount - lower.amount)
        if any(third.amount > lower.amount and "label_saving" not in evidence[third] for third in rests):
            evidence[lower]["difference"] = 1.0


def _infer_tax(net: Shown, gross: Shown, others: list[Shown], evidence: dict[Shown, Signals]) -> None:
    """Two amounts that differ by a rate of tax, where tax is spoken of, are one price without it and with it."""
    low, high = evidence[net], evidence[gross]
    speaks_of_tax = "label_tax" in low or "label_tax" in high or "label_net" in low
    if speaks_of_tax and "label_gross" not in low and "label_net" not in high and adds_tax(net.amount, gross.amount):
        low["label_net"] = 1.0
        # "Total" and "that is" lead up to the price with tax.
        high.pop("label_total", None)
        if "label_unit" not in low:
            high.pop("label_unit", None)
        for tax in (other for other in others if other.amount == gross.amount - net.amount):
            evidence[tax]["difference"] = 1.0


def _infer_condition(
    layout: Layout, lower: Shown, higher: Shown, others: list[Shown], evidence: dict[Shown, Signals]
) -> None:
    """A price "for everyone" or "new" is called so to set it against a lower one that is not."""
    low, high = evidence[lower], evidence[higher]
    if "label_member" in low and "label_member" in high:
        # One of the two says "not for members", unless there is a third price for them.
        if not any(other.amount > higher.amount and QUALIFIED.isdisjoint(evidence[other]) for other in others):
            high["label_open"] = high.pop("label_member")
    elif "label_open" in high and "label_open" not in low:
        low["label_member"] = 1.0
    elif "label_new" in high and (REDUCED | {"label_new"}).isdisjoint(low) and unknown_words(layout, lower, others):
        low["label_used"] = 1.0


def _contents(title: str) -> Decimal | None:
    """The grams or millilitres that a product's name gives."""
    match = _CONTENTS.search(title[:300].lower())
    if match is None:
        return None
    return int(match[1] or 1) * Decimal(match[2].replace(",", ".")) * _THOUSANDTHS.get(match[3], 1)


def _infer_unit_price(contents: Decimal, unit: Shown, pack: Shown, evidence: dict[Shown, Signals]) -> None:
    if _RULED_OUT.isdisjoint(evidence[pack]) and (REDUCED | SURELY_FORMER).isdisjoint(evidence[unit]):
        rates = (pack.amount * measure / contents for measure in (100, 1000))
        if any(_rounds_to(rate, unit.amount) for rate in rates):
            evidence[unit]["label_unit"] = 1.0


def adds_tax(net: Decimal, gross: Decimal) -> bool:
    return gross < net * _TAX_FACTORS[-1] + 1 and any(_rounds_to(net * factor, gross) for factor in _TAX_FACTORS)


def _rounds_to(exact: Decimal, shown: Decimal) -> bool:
    """Large whole amounts are in a currency without cents."""
    return abs(exact - shown) <= (1 if shown >= 1000 and shown == shown.to_integral_value() else CENT)

"""How much of a thing an offer sells, for unit prices."""

import re
from dataclasses import dataclass
from decimal import Decimal
from math import prod
from typing import Literal

from pricewire.observers.matching.measures import Measure, take_measures
from pricewire.observers.matching.text import fold_title

Unit = Literal["kg", "l", "m", "piece"]

_BASE_UNITS: dict[str, Unit] = {"volume": "l", "weight": "kg", "length": "m"}
# What is measured in centimetres or inches is the size of a thing, not an amount of it.
_MIN_RUNNING_UNIT = 0.3
_MILLIGRAM = 1e-6
# Ranges, limits and ratings: "9-14 kg", "up to 30 kg", "100 m water resistant", "24 g protein", "size 42 M".
_NOT_AN_AMOUNT = re.compile(
    r"(?:(?<![a-z0-9])[0-9.,]+(?:-|~| to )|\b(?:up to|max\.?|bis(?: zu)?|jusqu'a|hasta|wr|water resistant) ?)"
    r"[0-9.,]+ ?(?:kg|lbs?|m|l)\b"
    r"|[0-9.,]+ ?[a-z]{1,2} (?:water ?(?:resist|proof)|wasserdicht|protein(?! (?:bar|powder))|load|range)"
    r"|\bsize [0-9.]+ [ml]\b"
)


@dataclass(frozen=True, slots=True)
class Quantity:
    amount: Decimal
    unit: Unit


def quantity_of(title: str | None) -> Quantity | None:
    """The total that the title names, packs multiplied; None if it names none, or several that disagree."""
    measures, _ = take_measures(_NOT_AN_AMOUNT.sub(" ", fold_title(title or "")))
    packs, pieces = ({_exact(m) for m in measures if m.dimension == kind} for kind in ("pack", "piece"))
    if len(packs) > 1 or len(pieces) > 1:
        return None
    for dimension, unit in _BASE_UNITS.items():
        if amounts := [m for m in measures if m.dimension == dimension and _is_an_amount(m)]:
            if unit == "kg" and pieces - packs and len(amounts) == 1:
                break  # In "50 bags, 125 g" the weight may be of one or of all, but the count is sure.
            total = _total(amounts, prod(packs | pieces))
            return Quantity(_plain(total), unit) if total and _plain(total) else None
    return Quantity(_plain(Decimal(prod(packs | pieces))), "piece") if packs or pieces else None


def _is_an_amount(measure: Measure) -> bool:
    if measure.dimension == "length":
        return measure.unit >= _MIN_RUNNING_UNIT
    return measure.unit > _MILLIGRAM  # Milligrams are a dose.


def _total(amounts: list[Measure], count: Decimal | int) -> Decimal | None:
    smallest, largest = min(amounts, key=_exact), max(amounts, key=_exact)
    if smallest.agrees_with(largest):  # "16.9 fl oz (500 ml)": the metric figure is the exact one.
        return min(map(_exact, amounts), key=lambda amount: len(_plain(amount).as_tuple().digits)) * count
    if smallest._replace(number=smallest.number * float(count)).agrees_with(largest):
        return _exact(largest)  # "6 x 330 ml (1.98 l)"
    return None


def _exact(measure: Measure) -> Decimal:
    return Decimal(str(measure.number)) * Decimal(str(measure.unit))


def _plain(amount: Decimal) -> Decimal:
    return Decimal(f"{round(amount, 6).normalize():f}")

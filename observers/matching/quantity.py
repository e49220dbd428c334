"""How much of a thing an offer sells, for unit prices."""

from dataclasses import dataclass
from decimal import Decimal
from math import prod
from typing import Literal

from pricewire.observers.matching.measures import Measure, take_measures
from pricewire.observers.matching.profile import LONGEST_TITLE
from pricewire.observers.matching.text import fold

Unit = Literal["kg", "l", "m", "piece"]

_BASE_UNITS: dict[str, Unit] = {"volume": "l", "weight": "kg", "length": "m"}
# What is measured in centimetres or inches is the size of a thing, not an amount of it.
_SHORTEST_RUNNING_UNIT = 0.3
_MILLIGRAM = 1e-6


@dataclass(frozen=True, slots=True)
class Quantity:
    amount: Decimal
    unit: Unit


def quantity_of(title: str | None) -> Quantity | None:
    """The total that the title names, packs multiplied; None if it names none, or several that disagree."""
    measures, _ = take_measures(fold((title or "")[:LONGEST_TITLE]))
    packs, pieces = ({_exact(m) for m in measures if m.dimension == kind} for kind in ("pack", "piece"))
    if len(packs) > 1 or len(pieces) > 1:
        return None
    for dimension, unit in _BASE_UNITS.items():
        if amounts := [m for m in measures if m.dimension == dimension and _is_an_amount(m)]:
            total = _total(amounts, prod(packs | pieces))
            return Quantity(_plain(total), unit) if total else None
    return Quantity(_plain(Decimal(prod(packs | pieces))), "piece") if packs or pieces else None


def _is_an_amount(measure: Measure) -> bool:
    if measure.dimension == "length":
        return measure.unit >= _SHORTEST_RUNNING_UNIT
    return measure.unit > _MILLIGRAM  # Milligrams are a dose.


def _total(amounts: list[Measure], count: Decimal | int) -> Decimal | None:
    smallest, largest = min(amounts, key=_exact), max(amounts, key=_exact)
    if smallest.agrees_with(largest):  # "16.9 fl oz (500 ml)": the metric figure is the exact one.
        return min(map(_exact, amounts), key=lambda amount: len(_plain(amount).as_tuple().digits)) * count
    if smallest._replace(number=smallest.number * float(count), unit=smallest.unit).agrees_with(largest):
        return _exact(largest)  # "6 x 330 ml (1.98 l)"
    return None


def _exact(measure: Measure) -> Decimal:
    return Decimal(str(measure.number)) * Decimal(str(measure.unit))


def _plain(amount: Decimal) -> Decimal:
    return Decimal(f"{round(amount, 6).normalize():f}")

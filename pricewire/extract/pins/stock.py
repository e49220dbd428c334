"""Reads the stock at the place that a rule names."""

from typing import Any

from pricewire.core.reading import Availability
from pricewire.core.rules import Pin
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.candidates.products import Offer, as_availability
from pricewire.extract.fields.stock import STOCK_PHRASES
from pricewire.extract.pins.search import PinError, candidate, elements, json_values, marks_of, place_of
from pricewire.extract.vocabulary import vocabulary


def pinned_stock(analysis: PageAnalysis, pin: Pin, unpinned: Availability | None) -> Availability:
    """`unpinned` is what the rest of the page says. It answers when the pinned place has gone for a reason."""
    try:
        return _stock_at(analysis, pin)
    except PinError:
        # A sell-out takes the button or the count away, and a restock takes the "sold out" badge away.
        if unpinned and (unpinned.sold_out or ("sold_out" in marks_of(pin) and analysis.layout.can_buy)):
            return unpinned
        raise


def _stock_at(analysis: PageAnalysis, pin: Pin) -> Availability:
    values: list[Any]
    if pin.css:
        node = elements(analysis, pin.css)[0]
        box = analysis.page.box_of(node)
        values = [*map(node.attrs.get, ("content", "href", "value"))]
        if "hidden" not in analysis.layout.context(box):
            values.append(" ".join(node.text(separator=" ").split()))
        if "disabled" in box.marks:
            return Availability.OUT_OF_STOCK
    elif pin.json_path:
        values = json_values(analysis, pin.json_path)
        name = pin.json_path.rpartition(".")[2].lower()
        if isinstance(values[0], bool) and ("out" in name or "unavailable" in name):
            values = [not values[0]]
    else:
        origin = candidate(analysis, place_of(pin)).origin
        values = [origin.availability if isinstance(origin, Offer) else None]
    for value in values:
        if state := _as_stock(value):
            return state
    raise PinError(f"{place_of(pin)} does not say whether it is in stock")


def _as_stock(value: Any) -> Availability | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    if isinstance(value, int | float):
        return Availability.IN_STOCK if value > 0 else Availability.OUT_OF_STOCK
    if not isinstance(value, str):
        return None
    kinds = vocabulary("phrases").kinds(value[:500])
    said = (state for kind, state in (STOCK_PHRASES | {"buy": Availability.IN_STOCK}).items() if kind in kinds)
    return as_availability(value) or next(said, None)

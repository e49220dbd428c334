"""A price history as a step chart, in text."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

_HEIGHT = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def step_chart(points: Sequence[Mapping[str, Any]], until: datetime, width: int) -> list[str]:
    """Lines that show the points in the latest currency. Times without a price are gaps, and sold-out ones shaded."""
    times = [datetime.fromisoformat(point["at"]) for point in points]
    currency = next((point["currency"] for point in reversed(points) if point["price"]), None)
    prices = [Decimal(point["price"]) if point["price"] and point["currency"] == currency else None for point in points]
    known = [price for price in prices if price is not None]
    if len(known) < 2:
        return []
    low, high = min(known), max(known)
    labels = {_HEIGHT - 1: f"{high:f}", 0: f"{low:f}"}
    margin = max(map(len, labels.values()))
    columns = max(10, width - margin - 2)
    step = (max(until, times[-1]) - times[0]) / (columns - 1)
    shown = [bisect_right(times, times[0] + step * column) - 1 for column in range(columns - 1)] + [len(points) - 1]

    def cell(index: int, row: int) -> str:
        if (price := prices[index]) is None:
            return " "
        eighths = 4 + round((price - low) / (high - low or 1) * (8 * _HEIGHT - 4)) - 8 * row
        sold_out = points[index]["availability"] in ("out_of_stock", "discontinued")
        return "░" if sold_out and eighths > 0 else _EIGHTHS[max(0, min(8, eighths))]

    rows = [
        f"{labels.get(row, ''):>{margin}} ┤{''.join(cell(index, row) for index in shown)}"
        for row in reversed(range(_HEIGHT))
    ]
    start = f"{times[0].astimezone():%Y-%m-%d %H:%M}"
    return [*rows, f"{'':{margin}}  {start}{'now':>{max(4, columns - len(start))}}"]

"""The geometry of sparklines and step charts, in percent of their width and height. Templates draw it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import NamedTuple

from pricewire.core import clock
from pricewire.core.offers import HistoryPoint, OfferReading
from pricewire.observers.api import IndexPoint, PricePoint

_PRICE_TICKS = 4
_TIME_TICKS = 4
_MIN_SPAN_SECONDS = 1.0
# The least seconds of a chart for each way of writing its times.
_TIME_STYLES = ((360 * clock.DAY, "month"), (4 * clock.DAY, "day"), (10 * clock.MINUTE, "clock"), (0, "seconds"))


class Step(NamedTuple):
    """A horizontal part of a chart's line: a time during which the price and stock stayed the same."""

    left: float
    right: float
    price: Decimal | None
    sold_out: bool = False


@dataclass(frozen=True)
class Scale:
    low: Decimal
    high: Decimal

    def y(self, price: Decimal) -> float:
        return round(float((self.high - price) / (self.high - self.low)) * 100, 2) if self.high > self.low else 50.0


@dataclass(frozen=True)
class Sparkline:
    path: str
    end: tuple[float, float] | None


@dataclass(frozen=True)
class Series:
    offer_id: int
    steps: list[Step]
    path: str
    sold_out_path: str


@dataclass(frozen=True)
class Chart:
    start: float
    end: float
    scale: Scale
    price_ticks: list[Decimal]
    time_ticks: list[tuple[float, datetime]]
    series: list[Series]

    @property
    def time_style(self) -> str:
        return next(style for least, style in _TIME_STYLES if self.end - self.start >= least)


def known_until(offer: OfferReading, now: float) -> float:
    """The time up to which the offer's last price is known to have held: now, or its last success if checks are
    failing.
    """
    failing = offer.status is not None and not offer.status.succeeded
    return offer.priced_at.timestamp() if failing and offer.priced_at else now


def sparkline(offer: OfferReading, points: Sequence[PricePoint], since: float, now: float) -> Sparkline | None:
    states = [(point.at, point.price if point.currency == offer.currency else None, False) for point in points]
    steps = _steps(states, max(since, points[0].at), now, known_until(offer, now)) if points else []
    if not (prices := [step.price for step in steps if step.price is not None]):
        return None
    scale, last = Scale(min(prices), max(prices)), steps[-1]
    return Sparkline(_path(steps, scale), None if last.price is None else (last.right, scale.y(last.price)))


def step_chart(
    histories: Mapping[int, tuple[Sequence[HistoryPoint], float]], lines: Sequence[Decimal], since: float, now: float
) -> Chart | None:
    """Each offer's points, all in one currency, with the time up to which its last is known to have held.

    `lines` are further prices that must fit in. None if there is no price to draw.
    """
    first = min((points[0].at.timestamp() for points, _ in histories.values() if points), default=now)
    start = min(max(since, first), now - _MIN_SPAN_SECONDS)
    stepped = {
        offer_id: _steps([_state(point) for point in points], start, now, until)
        for offer_id, (points, until) in histories.items()
    }
    if not (prices := [step.price for steps in stepped.values() for step in steps if step.price is not None]):
        return None
    ticks = _round_ticks(min((*prices, *lines)), max((*prices, *lines)))
    scale = Scale(ticks[0], ticks[-1])
    series = [
        Series(offer_id, steps, _path(steps, scale), _path(steps, scale, sold_out=True))
        for offer_id, steps in stepped.items()
        if steps
    ]
    parts = [index / _TIME_TICKS for index in range(_TIME_TICKS + 1)]
    times = [(part * 100, clock.to_datetime(start + part * (now - start))) for part in parts]
    return Chart(start, now, scale, ticks, times, series)


def index_chart(points: Sequence[IndexPoint]) -> Chart | None:
    figures = [
        HistoryPoint(id=0, at=one.at, price=Decimal(str(one.price_index)), currency=None, availability=None)
        for one in points
    ]
    now = clock.now()
    return step_chart({0: (figures, now)}, [Decimal(100)], 0, now)


def _state(point: HistoryPoint) -> tuple[float, Decimal | None, bool]:
    return point.at.timestamp(), point.price, bool(point.availability and point.availability.sold_out)


def _steps(states: Sequence[tuple[float, Decimal | None, bool]], start: float, end: float, until: float) -> list[Step]:
    def x(at: float) -> float:
        return round(min(max((at - start) / max(end - start, 1e-3), 0), 1) * 100, 2)

    ends = [*(at for at, _, _ in states[1:]), until]
    return [
        Step(x(at), x(max(at, ended)), price, sold_out)
        for (at, price, sold_out), ended in zip(states, ends, strict=False)
        if ended >= start
    ]


def _path(steps: Iterable[Step], scale: Scale, *, sold_out: bool = False) -> str:
    """One line through the steps that are, or are not, sold out. It breaks where there was no such price."""
    parts, last_y, drawing = [], None, False
    for step in steps:
        y = None if step.price is None else scale.y(step.price)
        if y is not None and step.sold_out == sold_out:
            lift = "" if drawing else f"M{step.left:g} {y if last_y is None else last_y:g}"
            parts.append(f"{lift}V{y:g}H{step.right:g}")
        last_y, drawing = y, y is not None and step.sold_out == sold_out
    return "".join(parts)


def _round_ticks(low: Decimal, high: Decimal) -> list[Decimal]:
    """Evenly spaced round prices, with some room below `low` and above `high`."""
    room = (high - low) / 20 or high / 20 or Decimal(1)
    low, high = max(low - room, Decimal(0)), high + room
    rough = (high - low) / (_PRICE_TICKS + 1)
    step = next(size for digit in (1, 2, 5, 10) if (size := Decimal(digit).scaleb(rough.adjusted())) >= rough)
    first, last = int((low / step).to_integral(ROUND_FLOOR)), int((high / step).to_integral(ROUND_CEILING))
    return [index * step for index in range(first, last + 1)]

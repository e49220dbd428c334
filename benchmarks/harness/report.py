"""Figures, and the tables that show them."""

import math
import sys
from collections.abc import Iterable, Sequence


def percentile(values: Iterable[float], rank: float) -> float:
    """The least value that `rank` per cent of the values do not exceed."""
    ordered = sorted(values)
    return ordered[max(math.ceil(len(ordered) * rank / 100), 1) - 1]


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is set left and the others right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for label, *cells in lines:
        print("  ".join(["", label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip(), flush=True)


class Scorecard:
    """Figures beside their targets, each met or missed."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._rows: list[tuple[str, str, str, str]] = []

    def at_least(self, name: str, figure: float, target: float, unit: str = "") -> None:
        self._rows.append((name, _amount(figure, unit), f">= {_amount(target, unit)}", _verdict(figure >= target)))

    def at_most(self, name: str, figure: float, target: float, unit: str = "") -> None:
        self._rows.append((name, _amount(figure, unit), f"<= {_amount(target, unit)}", _verdict(figure <= target)))

    def note(self, name: str, figure: float, unit: str = "") -> None:
        """A figure that has no target."""
        self._rows.append((name, _amount(figure, unit), "", ""))

    def print(self) -> None:
        if self._rows:
            print_table(self.title, ("", "measured", "target", ""), self._rows)


def _amount(figure: float, unit: str) -> str:
    return f"{figure:,.0f} {unit}".strip() if abs(figure) >= 100 else f"{figure:.3g} {unit}".strip()


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"

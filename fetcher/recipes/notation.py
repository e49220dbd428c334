"""How an input writes an amount of money."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_GROUPS = {".": ("", ",", " ", "\xa0", "\u202f", "'"), ",": ("", ".", " ", "\xa0", "\u202f")}
_SCALES = (100, 1000, 10_000, 100_000, 1_000_000)


class PriceNotation(NamedTuple):
    scale: int = 1
    """What the amount is multiplied by: 100 for cents."""
    decimals: int = 0
    """The digits after the mark. If they are fewer than three, any number up to two is read."""
    mark: str = "."
    group: str = ""

    def write(self, amount: Decimal) -> bytes:
        figure = amount * self.scale
        decimals = (
            self.decimals if figure == round(figure, self.decimals) else max(2, len(f"{figure:f}".partition(".")[2]))
        )
        return f"{figure:,.{decimals}f}".translate({ord(","): self.group, ord("."): self.mark}).encode()

    def read(self, text: bytes) -> Decimal:
        return Decimal(text.decode().replace(self.group or "_", "").replace(self.mark, ".")) / self.scale

    @property
    def pattern(self) -> re.Pattern[bytes]:
        return _pattern(self)


@lru_cache(maxsize=256)
def _pattern(notation: PriceNotation) -> re.Pattern[bytes]:
    whole = rf"\d{{1,3}}(?:{re.escape(notation.group)}\d{{3}})*" if notation.group else r"\d{1,18}"
    mark = re.escape(notation.mark)
    fraction = rf"{mark}\d{{{notation.decimals}}}" if notation.decimals > 2 else rf"(?:{mark}\d\d?)?"
    return re.compile((whole + (fraction if notation.scale == 1 else "")).encode())


def spellings(amount: Decimal) -> dict[bytes, PriceNotation]:
    """The ways to write an amount, each with the plainest notation that gives it."""
    notations = [
        PriceNotation(1, decimals, mark, group)
        for mark, groups in _GROUPS.items()
        for group in groups
        for decimals in range(5)
        if amount == round(amount, decimals)
    ]
    notations += [PriceNotation(scale) for scale in _SCALES if amount * scale % 1 == 0]
    return {notation.write(amount): notation for notation in reversed(notations)}

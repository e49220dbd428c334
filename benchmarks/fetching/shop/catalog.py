"""An endless catalogue. All about a product follows from its number, and its price from that and the time."""

from bisect import bisect
from dataclasses import dataclass, field

import mmh3

FIRST_PRODUCT = 1_000_000
FIRST_SALE_PRODUCT = 9_000_000
"""From here on, products are in stock and keep their price until a sale. Each sale lowers it."""
CHANGE_INTERVAL = 60.0

BRANDS = ("Aldervane", "Brightmoor", "Corvina", "Dunhollow", "Elmstead", "Fennick", "Galeway", "Harrowby", "Ivorne")
STYLES = ("Compact", "Cordless", "Classic", "Folding", "Portable", "Quiet", "Slim", "Smart", "Studio", "Travel")
GOODS = ("Kettle", "Desk Lamp", "Blender", "Speaker", "Fan", "Drill", "Heater", "Toaster", "Radio", "Grill", "Mixer")
COLOURS = ("Black", "White", "Graphite", "Sage", "Navy", "Copper", "Sand")


def draw(number: int, purpose: int) -> int:
    """A random 32-bit number that is the same in every process."""
    return mmh3.mmh3_32_uintdigest(b"%d/%d" % (number, purpose))


@dataclass(frozen=True)
class Product:
    number: int
    brand: str
    goods: str
    model: str
    title: str

    @property
    def sku(self) -> str:
        return f"{self.brand[:3].upper()}-{self.number}"

    @property
    def gtin(self) -> str:
        digits = f"50604{self.number:07d}"
        return f"{digits}{-sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10}"


def product(number: int) -> Product:
    brand, style, goods, colour = (
        words[draw(number, purpose) % len(words)] for purpose, words in enumerate((BRANDS, STYLES, GOODS, COLOURS))
    )
    model = f"{style[0]}{goods[0]}{draw(number, 4) % 90_000 + 10_000}"
    return Product(number, brand, goods, model, f"{brand} {model} {style} {goods}, {colour}")


def product_path(number: int) -> str:
    return f"/products/{product(number).title.lower().replace(',', '').replace(' ', '-')}-{number}"


def number_in(address: str) -> int:
    return int(address.rpartition("-")[2])


def in_stock(number: int) -> bool:
    return number >= FIRST_SALE_PRODUCT or draw(number, 5) % 12 > 0


def list_cents(number: int, cents: int) -> int:
    """One product in three is marked down. For the others the list price equals the price, to tempt a learner."""
    return cents if draw(number, 6) % 3 else _usual_cents(number) * 13 // 1000 * 100 + 99


def _usual_cents(number: int) -> int:
    return 1500 + draw(number, 7) % 60_000


@dataclass
class Prices:
    """Each price changes once a minute, at a moment of its own."""

    sales: list[float] = field(default_factory=list)
    _skip_moments: list[float] = field(default_factory=list)
    _seconds_skipped: list[float] = field(default_factory=lambda: [0])

    def skip_ahead(self, moment: float, seconds: float) -> None:
        """At `moment`, which is later than any given before, prices jump to those of `seconds` later."""
        self._skip_moments.append(moment)
        self._seconds_skipped.append(self._seconds_skipped[-1] + seconds)

    def at(self, number: int, now: float) -> int:
        return self._during(number, self._spell(number, now))

    def between(self, number: int, since: float, until: float) -> set[int]:
        spells = range(self._spell(number, since), self._spell(number, until) + 1)
        return {self._during(number, spell) for spell in spells}

    def _spell(self, number: int, now: float) -> int:
        if number >= FIRST_SALE_PRODUCT:
            return bisect(self.sales, now)
        now += self._seconds_skipped[bisect(self._skip_moments, now)]
        return int(now / CHANGE_INTERVAL + draw(number, 8) / 2**32)

    def _during(self, number: int, spell: int) -> int:
        if number >= FIRST_SALE_PRODUCT:
            return _usual_cents(number) * (100 - 2 * spell) // 100
        # Spells are dear and cheap by turns, so each one is a change.
        per_mille = (900 if spell % 2 else 1010) + draw(number, spell) % 90
        return _usual_cents(number) * per_mille // 1000

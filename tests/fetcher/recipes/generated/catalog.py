"""What a generated shop sells, and what its pages truly show."""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

SYLLABLES = ("al", "bor", "cam", "dun", "el", "fen", "gar", "hol", "ix", "jor", "kel", "lum", "mar", "nor", "os", "pel")
GOODS = ("Jacket", "Tent", "Rucksack", "Helmet", "Wetsuit", "Saddle", "Hammock", "Parka")
SIZES = ("S", "M", "L")
PRODUCTS = 6


class Shown(NamedTuple):
    status: str
    price: Decimal | None = None
    currency: str | None = None
    availability: str | None = None

    def __str__(self):
        return " ".join(str(part) for part in self if part is not None)


@dataclass
class Variant:
    id: str
    size: str
    cents: int
    count: int


@dataclass
class Product:
    number: int
    title: str
    variants: list[Variant]
    default_id: str
    percent_off: int = 0
    sale_period: tuple[float, float] = (-math.inf, math.inf)
    priced: bool = True
    removed: bool = False

    def percent_off_at(self, now):
        return self.percent_off if self.sale_period[0] <= now < self.sale_period[1] else 0


@dataclass
class Catalog:
    currency: str
    products: dict[int, Product] = field(default_factory=dict)
    surcharge: int = 0
    """Per cent that the page's script adds to every price."""
    decoy_shift: int = 0


def draw_catalog(random, design):
    catalog = Catalog("USD" if design.currency == "declared" else "EUR")
    brand = "".join(random.choices(SYLLABLES, k=4)).title()
    for number in random.sample(range(1000, 9999), PRODUCTS):
        cents = random.randrange(12, 900) * 100 + random.choice((0, 50, 90, 95, 99))
        variants = [
            Variant(
                f"{random.getrandbits(128):032x}" if design.ids == "long" else f"{number}{place}",
                size,
                cents + (place * 400 if design.has_priced_variants else 0),
                random.randrange(5, 60),
            )
            for place, size in enumerate(SIZES[:1] if design.variants == "none" else SIZES)
        ]
        title = f"{brand} {random.choice(GOODS)} {random.choice('KRTVX')}{random.randrange(10_000, 99_999)}"
        catalog.products[number] = Product(number, title, variants, random.choice(variants).id)
    return catalog


def chosen_variant(design, product):
    """The variant whose price the page shows."""
    variants = product.variants
    if not design.has_priced_variants or design.variant == "first":
        return variants[0]
    if design.variant == "cheapest":
        return min(variants, key=lambda variant: variant.cents)
    if design.variant == "first in stock":
        return next((variant for variant in variants if variant.count), variants[0])
    return next(variant for variant in variants if variant.id == product.default_id)


def in_stock(design, product):
    variants = product.variants if design.variants == "sizes" else [chosen_variant(design, product)]
    return any(variant.count for variant in variants)


def less(cents, percent):
    return cents * (100 - percent) // 100


def truth(design, catalog, product, now):
    if product.removed:
        return Shown("gone")
    if not product.priced:
        return Shown("no_price")
    cents = less(less(chosen_variant(design, product).cents, product.percent_off_at(now)), -catalog.surcharge)
    availability = "in_stock" if in_stock(design, product) else "out_of_stock"
    return Shown("ok", Decimal(cents).scaleb(-2), catalog.currency, availability)

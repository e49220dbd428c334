"""The database of a shop that behaves as WooCommerce does."""

from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count, product
from urllib.parse import urlencode

from tests.shops.catalogue import PRODUCTS

# A product with more variations asks the server for the chosen one. WooCommerce's own default is 30.
MAX_INLINE_VARIATIONS = 5


@dataclass(frozen=True)
class Settings:
    name: str
    currency: str
    locale: str
    symbol: str
    block_theme: bool
    tax_rate: Decimal = Decimal(0)
    """Prices are shown with this tax. The structured data has them without, as a wrongly set up shop's does."""


@dataclass(eq=False)
class Post:
    """A product or a variation."""

    id: int
    type: str
    slug: str
    name: str
    sku: str
    price: Decimal | None = None
    list_price: Decimal | None = None
    stock: int = 0
    backorders: bool = False
    gtin: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    """Of a variation, its choices; of a variable product, the default ones."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """What a variable product's lists offer. Deleting a variation leaves them as they are."""
    children: list["Post"] = field(default_factory=list)
    parent: "Post | None" = None

    @property
    def path(self):
        return f"/product/{self.slug}/" + (f"?{urlencode(self.attributes)}" if self.parent else "")

    @property
    def prices(self):
        return sorted({post.price for post in self.children or [self] if post.price})

    @property
    def buyable(self):
        return any(post.stock or post.backorders for post in self.children or [self])

    @property
    def inline(self):
        return len(self.children) <= MAX_INLINE_VARIATIONS

    def variation(self, choices):
        return next((child for child in self.children if child.attributes.items() <= choices.items()), None)


class Store:
    def __init__(self, settings):
        self.settings, self.products, self._ids = settings, {}, count(11)
        for entry in PRODUCTS:
            post = self._add("variable" if entry.has_variants else "simple", entry.slug, entry.name, entry.sku)
            post.gtin = entry.gtin
            for item in entry.items:
                sold = self._add_variation(post, item.sku, attribute_size=item.size) if item.size else post
                _update(sold, price=item.price, list_price=item.list_price, stock=item.stock)
        self.products["french-press"].attributes = {"attribute_size": "34oz"}

        self._add("simple", "roaster", "Maple Sample Roaster", "RST-1")
        self._add("simple", "filters", "Nutmeg Paper Filters", "FLT-100", price=Decimal("8.95"), backorders=True)
        group = self._add("grouped", "starter-set", "Olive Pour-Over Set", "SET")
        group.children = [self.products[slug] for slug in ("kettle", "dripper", "grinder")]
        beans = self._add("variable", "beans", "Poplar House Blend", "BNS")
        weights = {"250g": "9.50", "500g": "16.50", "1kg": "24.00", "2kg": "44.00"}
        for weight, grind in product(weights, ("Whole", "Moka")):
            sold = self._add_variation(beans, f"BNS-{weight}-{grind}", attribute_weight=weight, attribute_grind=grind)
            _update(sold, price=Decimal(weights[weight]) + (grind == "Moka"), stock=0 if weight == "2kg" else 14)

    def posts(self):
        variations = [child for post in self.products.values() if post.type == "variable" for child in post.children]
        return [*self.products.values(), *variations]

    def change(self, changes):
        by_sku = {post.sku: post for post in self.posts()}
        for sku, new in changes.items():
            if new is None:
                by_sku[sku].parent.children.remove(by_sku[sku])
            else:
                _update(by_sku[sku], **new)

    def _add(self, kind, slug, name, sku, **fields):
        self.products[slug] = Post(next(self._ids), kind, slug, name, sku, **fields)
        return self.products[slug]

    def _add_variation(self, parent, sku, **attributes):
        variation = Post(next(self._ids), "variation", parent.slug, parent.name, sku, attributes=attributes)
        variation.parent = parent
        parent.children.append(variation)
        for name, value in attributes.items():
            if value not in parent.options.setdefault(name, []):
                parent.options[name].append(value)
        return variation


def _update(post, **values):
    for name, value in values.items():
        setattr(post, name, Decimal(value) if value and name.endswith("price") else value)

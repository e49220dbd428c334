"""What every shop sells, what then changes, and the form in which a shop says what is true."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Item:
    """What can be put in a cart: a simple product, or one variant."""

    sku: str
    price: str
    stock: int
    list_price: str | None = None
    size: str | None = None


@dataclass(frozen=True)
class Product:
    slug: str
    name: str
    sku: str
    items: tuple[Item, ...]
    gtin: str | None = None
    currency: str | None = None
    """None: the shop's own. A shop with one currency sells everything in that."""

    @property
    def has_variants(self):
        return self.items[0].size is not None


def _simple(slug, name, sku, price, stock, list_price=None, **fields):
    return Product(slug, name, sku, (Item(sku, price, stock, list_price),), **fields)


def _sized(slug, name, sku, *sizes):
    return Product(slug, name, sku, tuple(Item(f"{sku}-{n}", **size) for n, size in enumerate(sizes, 1)))


PRODUCTS = (
    _simple("kettle", "Alder Gooseneck Kettle 0.9 l", "KET-09", "165.00", 12, gtin="2001234500012"),
    _simple("grinder", "Birch Burr Grinder", "GRD-40", "199.95", 3, gtin="2001234500029"),
    _simple("brewer", "Cedar Filter Brewer", "BRW-10", "269.00", 8, list_price="359.00", gtin="2001234500036"),
    _simple("dripper", "Damson Ceramic Dripper 02", "DRP-02", "24.50", 0),
    _simple("espresso-machine", "Elm Espresso Machine", "ESP-2", "1249.00", 2),
    _simple("scale", "Fir Coffee Scale", "SCL-1", "54.90", 20, currency="EUR"),
    _simple("tamper", "Gorse Steel Tamper 58 mm", "TMP-58", "31.00", 7, currency="GBP"),
    _simple("milk-jug", "Hazel Milk Jug", "JUG-6", "22.75", 15, currency="CAD"),
    _sized(
        "carafe",
        "Ivy Glass Carafe",
        "CAR",
        {"size": "3 Cup", "price": "36.50", "stock": 0},
        {"size": "6 Cup", "price": "48.95", "stock": 9},
        {"size": "8 Cup", "price": "38.00", "stock": 4, "list_price": "52.00"},
    ),
    _sized(
        "french-press",
        "Juniper French Press",
        "PRS",
        {"size": "12oz", "price": "27.00", "stock": 5},
        {"size": "34oz", "price": "30.00", "stock": 5},
        {"size": "51oz", "price": "55.00", "stock": 6},
    ),
    _sized(
        "apron",
        "Larch Barista Apron",
        "APR",
        {"size": "S", "price": "26.00", "stock": 11},
        {"size": "M", "price": "26.00", "stock": 0},
    ),
)

# An item's new values by its SKU. None deletes it.
CHANGES = {
    "KET-09": {"price": "139.00", "list_price": "165.00"},
    "GRD-40": {"stock": 0},
    "BRW-10": {"price": "359.00", "list_price": None},
    "DRP-02": {"stock": 6},
    "ESP-2": {"stock": 1},
    "SCL-1": {"price": "49.90"},
    "CAR-2": {"price": "44.00"},
    "CAR-3": {"stock": 0},
    "PRS-2": {"price": "32.50"},
    "PRS-3": None,
    "APR-2": {"stock": 3},
}


@dataclass(frozen=True)
class Offer:
    """What a reading of `url` must say, by the shop's database. A field that the shop does not show is None."""

    url: str
    title: str
    price: Decimal | None
    currency: str | None
    availability: str | None
    status: str = "ok"
    list_price: Decimal | None = None
    sku: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    brand: str | None = None
    image: str | None = None
    seller: str | None = None
    delivery_cost: Decimal | None = None
    optional: tuple[str, ...] = ()
    """Fields that the page holds but does not state for this offer. They may be null, but not wrong."""
    option: str | None = None
    """The chosen variant's name, which a reading's title may add to the product's."""
    variants: tuple["Offer", ...] = ()
    linked: bool = True
    """False if no page gives its address, so that a crawl need not find it."""


def availability(stock):
    return "in_stock" if stock > 0 else "out_of_stock"

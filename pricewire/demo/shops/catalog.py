"""What the shops sell. A slug names the same thing in every shop that has it."""

from dataclasses import dataclass
from decimal import Decimal

CURRENCY = "USD"


@dataclass
class Product:
    slug: str
    title: str
    price: Decimal
    usual_price: Decimal
    """The price that drift stays near."""
    brand: str | None = None
    gtin: str | None = None
    description: str = ""
    picture: str = "parcel"
    in_stock: bool = True
    variant: str | None = None
    variant_of: str | None = None
    """The slug of the default variant, whose page this one shares."""

    @property
    def sku(self) -> str:
        return self.slug.upper()

    @property
    def cents(self) -> int:
        return int(self.price * 100)

    @property
    def image(self) -> str:
        return f"/assets/{self.picture}.svg"

    @property
    def page_slug(self) -> str:
        return self.variant_of or self.slug


# The GTINs start with 952, the prefix that GS1 keeps for demonstrations.
_FACTS = {
    "headphones": ("Aurelo", "952000000101", "Over-ear, with active noise cancelling and 40 hours of battery life."),
    "kettle": ("Brindlewick", "952000000102", "A slim spout for a steady pour, and a thermostat true to the degree."),
    "backpack": ("Fellwander", "952000000103", "Waxed canvas, a padded laptop sleeve and a pocket for a bottle."),
    "lamp": ("Lumora", "952000000104", "Warm, dimmable light on an arm that stays where you put it."),
    "keyboard": ("Tactiq", "952000000105", "Quiet switches that you can swap, in an aluminium case."),
    "speaker": ("Aurelo", "952000000106", "A day of music from one charge, and it does not mind the rain."),
    "watch": ("Halvorn", "952000000107", "A sapphire glass, a steel case and a leather strap."),
    "watch-44mm": ("Halvorn", "952000000108", "A sapphire glass, a larger steel case and a leather strap."),
    "camera": ("Pellucid", "952000000109", "A bright fixed lens and real dials, in a body that fits a pocket."),
}


def listed(slug: str, title: str, price: str, *, variant: str | None = None, variant_of: str | None = None) -> Product:
    """One of the known products, under a shop's own title and price."""
    brand, digits, description = _FACTS[slug]
    check_digit = -sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10
    return Product(
        slug,
        title,
        price=Decimal(price),
        usual_price=Decimal(price),
        brand=brand,
        gtin=f"{digits}{check_digit}",
        description=description,
        picture=variant_of or slug,
        variant=variant,
        variant_of=variant_of,
    )

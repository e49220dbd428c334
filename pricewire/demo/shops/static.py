"""A shop whose HTML holds everything, with JSON-LD, and which answers conditional requests."""

from hashlib import sha256

from aiohttp import web

from pricewire.demo.shops.catalog import Product, listed
from pricewire.demo.shops.shop import Shop


class StaticShop(Shop):
    name = "Thistle & Tern"
    tagline = "Good things, made to last"
    kind = "static"
    product_path = "/products/{slug}"

    def __init__(self) -> None:
        super().__init__(
            [
                listed("headphones", "Aurelo Hush 700 Wireless Headphones", "189.00"),
                listed("kettle", "Brindlewick Pour-Over Kettle 0.9 L", "74.50"),
                listed("backpack", "Fellwander Ridge 24 Backpack", "98.00"),
                listed("lamp", "Lumora Arc Desk Lamp", "59.00"),
                listed("watch", "Halvorn Meridian Watch 40 mm", "245.00"),
                listed("speaker", "Aurelo Pebble 2 Portable Speaker", "69.00"),
            ]
        )

    async def product_page(self, request: web.Request) -> web.Response:
        product = self.requested_product(request)
        response = self.render("static_product.html", product=product, linked_data=self._linked_data(product))
        etag = sha256(str(response.text).encode()).hexdigest()[:16]
        if any(known.value in (etag, "*") for known in request.if_none_match or ()):
            response = web.Response(status=304)
        response.etag = etag
        return response

    def _linked_data(self, product: Product) -> dict[str, object]:
        fields = {
            "@context": "https://schema.org",
            "@type": "Product",
            "name": product.title,
            "description": product.description,
            "image": self.origin + product.image,
            "brand": product.brand and {"@type": "Brand", "name": product.brand},
            "gtin13": product.gtin,
            "sku": product.sku,
            "offers": {
                "@type": "Offer",
                "url": self.url(product.slug),
                "price": str(product.price),
                "priceCurrency": self.currency,
                "availability": f"https://schema.org/{'InStock' if product.in_stock else 'OutOfStock'}",
            },
        }
        return {name: value for name, value in fields.items() if value}

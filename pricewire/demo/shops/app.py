"""A single-page shop: every address serves one empty page, which a script fills from GraphQL-style queries."""

from urllib.parse import urlencode

from aiohttp import web

from pricewire.demo.shops.catalog import Product, listed
from pricewire.demo.shops.shop import Shop


class AppShop(Shop):
    name = "Quillo"
    tagline = "Everyday carry, chosen with care"
    kind = "app"
    product_path = "/p/{slug}"

    def __init__(self) -> None:
        super().__init__(
            [
                listed("headphones", "Hush 700 Over-Ear Headphones by Aurelo", "194.95"),
                listed("watch", "Meridian Watch by Halvorn, 40 mm", "229.00", variant="40 mm"),
                listed("watch-44mm", "Meridian Watch by Halvorn, 44 mm", "259.00", variant="44 mm", variant_of="watch"),
                listed("backpack", "Ridge 24 L Daypack by Fellwander", "89.95"),
                listed("keyboard", "K65 Compact Keyboard by Tactiq", "124.00"),
                listed("camera", "X20 Pocket Camera by Pellucid", "529.00"),
            ]
        )

    def path(self, slug: str) -> str:
        product = self.products.get(slug)
        if product is None or product.variant_of is None:
            return super().path(slug)
        return f"{super().path(product.variant_of)}?{urlencode({'variant': slug})}"

    def api_routes(self) -> list[web.RouteDef]:
        return [web.post("/graphql", self._query)]

    async def product_page(self, request: web.Request) -> web.Response:
        return self.render("app.html")

    listing_page = cart_page = product_page

    async def _query(self, request: web.Request) -> web.Response:
        try:
            body = await request.json()
        except ValueError:
            body = None
        match body:
            case {"operationName": "Product", "variables": {"slug": str(slug)}}:
                return web.json_response({"data": {"product": self._product(slug)}})
            case {"operationName": "Search", "variables": {"text": str(text)}}:
                return web.json_response({"data": {"search": [self._item(found) for found in self.first_page(text)]}})
        return web.json_response({"errors": [{"message": "Expected Product(slug) or Search(text)"}]}, status=400)

    def _product(self, slug: str) -> dict[str, object] | None:
        product = self.products.get(slug)
        if product is None:
            return None
        variants = self.products.values() if product.variant else [product]
        return {
            **self._item(product),
            "brand": product.brand,
            "gtin": product.gtin,
            "sku": product.sku,
            "description": product.description,
            "availableForSale": product.in_stock,
            "variants": [
                {"label": other.variant, "path": self.path(other.slug)}
                for other in variants
                if other.variant and other.page_slug == product.page_slug
            ],
        }

    def _item(self, product: Product) -> dict[str, object]:
        return {
            "slug": product.slug,
            "path": self.path(product.slug),
            "title": product.title,
            "image": product.image,
            "price": {"amount": str(product.price), "currencyCode": self.currency},
        }

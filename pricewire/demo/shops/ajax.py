"""A shop whose pages come from the server without price or stock: a script asks for those, and gets cents."""

from aiohttp import web

from pricewire.demo.shops.catalog import listed
from pricewire.demo.shops.shop import Shop


class AjaxShop(Shop):
    name = "Voltmarrow"
    tagline = "Fresh deals, all day long"
    kind = "ajax"
    product_path = "/item/{slug}"

    def __init__(self) -> None:
        super().__init__(
            [
                listed("headphones", "Aurelo Hush 700 Noise Cancelling Bluetooth Headphones", "179.99"),
                listed("keyboard", "Tactiq K65 Mechanical Keyboard, Hot-Swap", "119.99"),
                listed("speaker", "Aurelo Pebble 2 Waterproof Bluetooth Speaker", "64.99"),
                listed("camera", "Pellucid X20 Compact Digital Camera", "549.99"),
                listed("kettle", "Brindlewick Electric Pour-Over Kettle, 900 ml", "79.99"),
                listed("lamp", "Lumora Arc LED Desk Lamp, Dimmable", "54.99"),
            ]
        )

    def api_routes(self) -> list[web.RouteDef]:
        return [web.get("/api/offers/{slug}", self._offer)]

    async def product_page(self, request: web.Request) -> web.Response:
        return self.render("ajax_product.html", product=self.requested_product(request))

    async def _offer(self, request: web.Request) -> web.Response:
        product = self.requested_product(request)
        offer = {
            "sku": product.sku,
            "price": {"cents": product.cents, "currency": self.currency},
            "inStock": product.in_stock,
        }
        return web.json_response(offer, headers={"Cache-Control": "no-store"})

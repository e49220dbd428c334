"""A shop of our own that behaves as WooCommerce does, which no package registry has."""

from contextlib import asynccontextmanager
from dataclasses import replace
from decimal import Decimal

from aiohttp import web

from tests.shops.catalogue import Offer, availability
from tests.shops.woo.site import Site
from tests.shops.woo.store import Settings, Store
from tests.support.server import free_port

US_STORE = Settings("Bloom Supply", "USD", "en_US", "$", block_theme=True)
EURO_STORE = Settings("Bohnenwerk", "EUR", "de_DE", "€", block_theme=False, tax_rate=Decimal("0.19"))
# For the product whose variations are not in its page.
OWN_CHANGES = {
    "BNS-1kg-Moka": {"price": "18.00", "list_price": "25.00"},
    "BNS-2kg-Whole": {"stock": 2},
    "BNS-500g-Moka": None,
}


class Woo:
    def __init__(self, settings, origin):
        self.origin, self.store = origin, Store(settings)
        self.site = Site(self.store, origin)

    def change(self, changes):
        self.store.change(changes | OWN_CHANGES)

    def offers(self):
        return [self._with_variants(post) for post in self.store.posts()]

    def _with_variants(self, post):
        return replace(self._offer(post), variants=tuple(map(self._offer, (post.parent or post).children)))

    def _offer(self, post):
        url, settings = self.origin + post.path, self.store.settings
        if not post.prices:
            # Its page has no structured data to name the image.
            image = self.site.image(post)
            return Offer(url, post.name, None, None, None, "no_price", sku=post.sku, image=image, optional=("image",))
        chosen = post.variation(post.attributes) if post.children and post.attributes else None
        cheapest = min(post.children or [post], key=lambda child: (not child.buyable, child.price))
        sold = chosen or cheapest
        return Offer(
            url,
            post.name,
            sold.price,
            settings.currency,
            "backorder" if sold.backorders else availability(sold.stock),
            list_price=sold.list_price,
            sku=(chosen or post).sku,
            gtin=post.gtin,
            image=self.site.image(post),
            seller=settings.name,
            optional=("list_price",) if post.children and not chosen else (),
            option=" ".join(post.attributes.values()),
            linked=not post.parent or post.parent.inline,
        )


@asynccontextmanager
async def open_woo(settings):
    port = free_port()
    shop = Woo(settings, f"http://127.0.0.1:{port}")
    runner = web.AppRunner(shop.site.app(), access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield shop
    finally:
        await runner.cleanup()

"""Three small shops on loopback ports, built as differently as real ones are. Everything in them is invented."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from random import Random

from pricewire.demo.shops.ajax import AjaxShop
from pricewire.demo.shops.app import AppShop
from pricewire.demo.shops.shop import LoggedRequest, PriceMove, Shop
from pricewire.demo.shops.static import StaticShop

__all__ = ["LoggedRequest", "PriceMove", "Shop", "Shops", "open_shops"]


@dataclass(frozen=True)
class Shops:
    static: StaticShop
    ajax: AjaxShop
    app: AppShop

    def __iter__(self) -> Iterator[Shop]:
        return iter((self.static, self.ajax, self.app))

    def drift(self, rng: Random) -> list[PriceMove]:
        """Move some prices in every shop."""
        return [move for shop in self for move in shop.drift(rng)]


@asynccontextmanager
async def open_shops() -> AsyncIterator[Shops]:
    """Serve the shops, each on a free port of 127.0.0.1, until the block ends."""
    shops = Shops(StaticShop(), AjaxShop(), AppShop())
    async with AsyncExitStack() as stack:
        for shop in shops:
            await stack.enter_async_context(shop.serving())
        yield shops

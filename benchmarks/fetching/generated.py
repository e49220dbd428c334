"""Offers at generated shops, for the scenarios that count renders and requests rather than seconds."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Self, TypeVar

from benchmarks.harness import BenchmarkError
from tests.fetcher.recipes.generated.catalog import Product
from tests.fetcher.recipes.generated.checking import Listeners, Verdict, check_offer
from tests.fetcher.recipes.generated.design import draw_design
from tests.fetcher.recipes.generated.shop import Shop
from tests.support.server import Client

SHOPS_AT_ONCE = 12

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass
class OpenShop:
    shop: Shop
    origin: str
    listeners: Listeners

    @classmethod
    async def open(cls, shop: Shop, listeners: Listeners) -> Self:
        return cls(shop, await listeners.open(shop.handle), listeners)

    async def check(self, api: Client, product: Product) -> str:
        """Have the offer checked, and return the reading's `via`. Any reading but the truth voids the run."""
        shop, path = self.shop, self.shop.path(product)
        check = await check_offer(api, self.listeners, shop.handle, self.origin, path, lambda: shop.truth(product))
        if check.verdict is not Verdict.RIGHT:
            raise BenchmarkError(f"{path} at a shop with {shop.design}\n{check}")
        return str(check.via)


async def open_shops(count: int, listeners: Listeners) -> list[OpenShop]:
    """The same shops in every run, with designs as the generator draws them."""
    randoms = map(Random, range(count))
    return [await OpenShop.open(Shop(draw_design(random, {}), random), listeners) for random in randoms]


async def for_each(items: Iterable[Item], work: Callable[[Item], Awaitable[Answer]]) -> list[Answer]:
    slots = asyncio.Semaphore(SHOPS_AT_ONCE)

    async def in_a_slot(item: Item) -> Answer:
        async with slots:
            return await work(item)

    return await asyncio.gather(*map(in_a_slot, items))

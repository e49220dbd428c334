"""How many products and visits a new shop takes before a check needs no browser."""

from functools import partial
from random import Random
from typing import NamedTuple

from benchmarks.fetching.generated import OpenShop, for_each, open_shops
from benchmarks.fetching.plan import Plan
from tests.fetcher.recipes.generated.changes import reprice
from tests.fetcher.recipes.generated.checking import Listeners, pricewire_api
from tests.support.server import Client

MAX_PRODUCTS = 3
MAX_VISITS_TO_A_PRODUCT = 3


class Learned(NamedTuple):
    products: int
    visits: int
    requests: int
    reads_new_price: bool
    """The check after that found another price, and needed no browser either."""


async def measure_learning(plan: Plan) -> list[Learned | None]:
    """None for a shop that was rendered every time."""
    async with Listeners() as listeners, pricewire_api(browser=plan.browser) as api:
        return await for_each(await open_shops(plan.new_shops, listeners), partial(_learn, api))


async def _learn(api: Client, opened: OpenShop) -> Learned | None:
    shop, visits = opened.shop, 0
    for products, product in enumerate(shop.products[:MAX_PRODUCTS], 1):
        for _ in range(MAX_VISITS_TO_A_PRODUCT):
            requests = shop.requests.total()
            if await opened.check(api, product) != "browser":
                # A price in a script may be cached, as its headers allow.
                if shop.design.price == "script":
                    return Learned(products, visits, requests, reads_new_price=False)
                reprice(product, Random(product.number))
                return Learned(products, visits, requests, await opened.check(api, product) != "browser")
            visits += 1
    return None

"""A shopper's watch list: one or two offers at each of many shops, checked every six hours.

Each round restarts the server on the same data, with its clock set ahead by libfaketime. The shops' clocks move too.
"""

import re
import tempfile
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.fetching.generated import OpenShop, for_each, open_shops
from benchmarks.fetching.plan import Plan
from benchmarks.harness import BenchmarkError, progress
from benchmarks.harness.fake_clock import faketime_library
from tests.fetcher.recipes.generated.catalog import Product
from tests.fetcher.recipes.generated.changes import reprice
from tests.fetcher.recipes.generated.checking import Listeners, pricewire_api
from tests.support.server import Client

CHECK_INTERVAL = 6 * 3600
CHANGED_SHARE = 1 / 20
STOCK_SHARE_OF_CHANGES = 1 / 4

Offer = tuple[OpenShop, Product]


class Round(NamedTuple):
    checks: int
    changes: int
    renders: int
    requests: int
    seconds: float


async def measure_shopper(plan: Plan) -> list[Round]:
    """The first round, and then `plan.rounds` more."""
    random, rounds = Random(0), []
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as home:
        async with Listeners() as listeners:
            shops = await open_shops(plan.shops, listeners)
            offers = [(shop, product) for n, shop in enumerate(shops) for product in shop.shop.products[: 1 + n % 2]]
            for number in range(plan.rounds + 1):
                changed = random.sample(offers, round(len(offers) * CHANGED_SHARE) if number else 0)
                for _, product in changed:
                    _change(product, random)
                figures = await _check_all(plan, Path(home), shops, offers, ahead=number * CHECK_INTERVAL)
                rounds.append(Round(len(offers), len(changed), *figures))
                progress(f"  round {number}: {rounds[-1].renders} renders in {len(offers)} checks")
    return rounds


def _change(product: Product, random: Random) -> None:
    if random.random() < STOCK_SHARE_OF_CHANGES:
        for variant in product.variants:
            variant.count = 0 if variant.count else random.randrange(5, 60)
    else:
        reprice(product, random)


async def _check_all(
    plan: Plan, home: Path, shops: list[OpenShop], offers: list[Offer], ahead: int
) -> tuple[int, int, float]:
    """Renders, requests and seconds. What the server does of its own accord, such as audits, counts too."""
    for opened in shops:
        opened.shop.clock_offset, opened.shop.navigations = ahead, 0
        opened.shop.sessions.clear()
        opened.shop.requests.clear()
    began = time.time()
    async with pricewire_api(home=home, browser=plan.browser, variables=_clock_variables(ahead)) as api:
        await for_each(offers, partial(_check, api))
        await _require_clock(api, offers[0], began + ahead)
        reported = _browser_fetches(await api.get("/metrics"))
    renders = max(reported, sum(opened.shop.navigations for opened in shops))
    return renders, sum(opened.shop.requests.total() for opened in shops), time.time() - began


async def _check(api: Client, offer: Offer) -> None:
    await offer[0].check(api, offer[1])


async def _require_clock(api: Client, offer: Offer, not_before: float) -> None:
    opened, product = offer
    reading = await api.get("/v1/price", url=opened.origin + opened.shop.path(product), max_age=CHECK_INTERVAL)
    if datetime.fromisoformat(reading["checked_at"]).timestamp() < not_before:
        raise BenchmarkError("libfaketime did not move the server's clock")


def _browser_fetches(metrics: str) -> int:
    counts = re.findall(r'^pricewire_fetches_total\{.*via="browser".*\} (\S+)$', metrics, re.MULTILINE)
    return round(sum(map(float, counts)))


def _clock_variables(ahead: int) -> dict[str, str]:
    return {
        "LD_PRELOAD": faketime_library(),
        "FAKETIME": f"+{ahead}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }

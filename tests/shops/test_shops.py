"""The whole loop on real shop software. `make test-shops` runs these; docs/testing.md describes them."""

import pytest

from tests.shops.evershop.adapter import open_evershop
from tests.shops.oscar.adapter import open_oscar
from tests.shops.scenario import follow
from tests.shops.vendure.adapter import open_vendure
from tests.shops.woo.adapter import EURO_STORE, US_STORE, open_woo

# The first run installs and builds each shop.
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def check(folder, report):
    async def run(opening):
        async with opening as shop:
            await follow(shop, folder, report)
        if report.faults:
            pytest.fail("\n".join([*report.faults, f"The pages and logs are in {folder}"]), pytrace=False)

    return run


async def test_oscar(check, folder):
    await check(open_oscar(folder))


async def test_woo_usd(check):
    await check(open_woo(US_STORE))


async def test_woo_eur(check):
    await check(open_woo(EURO_STORE))


@pytest.mark.cluster
async def test_evershop(check, folder, postgres_url):
    await check(open_evershop(folder, postgres_url))


@pytest.mark.cluster
async def test_vendure(check, folder, postgres_url):
    await check(open_vendure(folder, postgres_url))

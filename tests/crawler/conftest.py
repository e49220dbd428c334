import pytest


@pytest.fixture
async def api(pricewire):
    async with pricewire(shop_concurrency=8) as running:
        yield running

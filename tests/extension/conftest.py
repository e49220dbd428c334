from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.extension.rig import Relay, open_shopper, serving


@pytest.fixture
async def shopper(tmp_path):
    async with open_shopper(tmp_path / "profile") as opened:
        yield opened


@pytest.fixture
def paired(pricewire, shopper):
    """`async with paired(*scopes, **settings) as (api, relay):` pairs the shopper with a new server."""

    @asynccontextmanager
    async def run(*scopes, **settings):
        async with pricewire(**settings) as api:
            relay = Relay(api)
            async with serving(relay.handle) as address:
                relay.key = await api.new_key("extension", *scopes, rate_limit=100_000)
                await shopper.pair(address, relay.key)
                await expect(shopper.options.locator("#state")).to_have_text("Connected")
                yield api, relay

    return run

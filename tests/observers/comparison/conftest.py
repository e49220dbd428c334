import pytest

from pricewire.server.backends import open_backends
from tests.observers.comparison.world import World
from tests.support.server import make_settings


@pytest.fixture
async def world(home, each_database):
    settings = make_settings(home, lookups_per_day=5, **each_database)
    async with open_backends(settings) as (database, bus), World(settings, database, bus).started() as started:
        yield started

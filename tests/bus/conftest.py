from contextlib import asynccontextmanager

import pytest

from pricewire.core.tasks import running
from pricewire.server.backends import open_backends
from tests.cluster.rig import cluster, kafka  # noqa: F401 - fixtures
from tests.support.server import make_settings

_CLUSTER = pytest.mark.cluster


@pytest.fixture(
    params=["sqlite-log", *(pytest.param(name, marks=_CLUSTER) for name in ("pg-log", "sqlite-kafka", "pg-kafka"))]
)
def each_backend(request):
    database = {"database_url": request.getfixturevalue("postgres_url")} if "pg" in request.param else {}
    return database | (request.getfixturevalue("kafka") if "kafka" in request.param else {})


@pytest.fixture
def open_bus(home):
    """`async with open_bus(**settings) as (database, bus):`; with `idle=True` the bus does no background work."""

    @asynccontextmanager
    async def opened(*, idle=False, home=home, **settings):
        backends = open_backends(make_settings(home, **settings))
        async with backends as (database, bus), running(*([] if idle else [bus.run()])):
            yield database, bus

    return opened

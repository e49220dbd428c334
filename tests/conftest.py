import gc
import os
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import make_url

from pricewire.demo.shops import open_shops
from pricewire.runtime.tasks import running
from pricewire.server.backends import open_backends
from pricewire.storage.engines import migrate
from tests.support.databases import new_postgres_database, with_database
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher
from tests.support.server import make_settings, running_pricewire

# No test may inherit the developer's settings. The cluster's are kept for the tests that ask for them.
_INHERITED = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PRICEWIRE_")}
for _name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "no_proxy")]:
    del os.environ[_name]
for _name in ("DATABASE_URL", "KAFKA_BOOTSTRAP"):
    if f"PRICEWIRE_{_name}" in _INHERITED:
        os.environ[f"TEST_{_name}"] = _INHERITED[f"PRICEWIRE_{_name}"]
if "PRICEWIRE_BROWSER" in _INHERITED:
    os.environ["PRICEWIRE_BROWSER"] = _INHERITED["PRICEWIRE_BROWSER"]
POSTGRES, KAFKA = os.environ.get("TEST_DATABASE_URL"), os.environ.get("TEST_KAFKA_BOOTSTRAP")
_NO_SERVICES = 'needs PostgreSQL and Kafka; to run it: eval "$(infra/services up)" && make test'

_DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.cluster)]

# These install shop software, and run only when they are named: `make test-shops`.
collect_ignore = ["shops"]


def pytest_collection_finish():
    # As the command does. Otherwise the collector goes through every module and test, again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("cluster") and not (POSTGRES and KAFKA):
            item.add_marker(pytest.mark.skip(reason=_NO_SERVICES))


def pytest_terminal_summary(terminalreporter):
    left_out = [report for report in terminalreporter.stats.get("skipped", ()) if _NO_SERVICES in str(report.longrepr)]
    if left_out:
        files = sorted({report.nodeid.partition("::")[0] for report in left_out})
        terminalreporter.write_line(f"Left out {len(left_out)} tests in {', '.join(files)}.\nEach {_NO_SERVICES}")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def postgres_url():
    """An empty database of this test's own. Mark the test `cluster`."""
    with new_postgres_database(POSTGRES) as url:
        yield url


@pytest.fixture(scope="session")
def postgres_template():
    with new_postgres_database(POSTGRES) as url:
        migrate(make_url(url))
        yield url


@pytest.fixture(params=_DATABASES)
def each_database(request):
    """Settings that run the test once on each database."""
    if request.param == "sqlite":
        yield {}
    else:
        with new_postgres_database(POSTGRES, copy_of=request.getfixturevalue("postgres_template")) as url:
            yield {"database_url": url}


@pytest.fixture(params=_DATABASES)
def each_empty_database(request):
    """The same, before any migration."""
    return {"database_url": request.getfixturevalue("postgres_url")} if request.param == "postgres" else {}


@pytest.fixture
def open_bus(home):
    """`async with open_bus(**settings) as (database, bus):`; with `idle=True` the bus does no background work."""

    @asynccontextmanager
    async def opened(*, idle=False, home=home, **settings):
        backends = open_backends(with_database(make_settings(home, **settings)))
        async with backends as (database, bus), running(*([] if idle else [bus.run()])):
            yield database, bus

    return opened


@pytest.fixture
async def shops():
    async with open_shops() as opened:
        yield opened


@pytest.fixture
def pricewire(home):
    """`async with pricewire(**settings) as api:` runs every role, or `roles=`, in this test's data folder."""
    return lambda **overrides: running_pricewire(home, **overrides)


@pytest.fixture
def scripted(home, each_database):
    """`async with scripted(**settings) as (api, fetcher):` runs all but the fetcher, on each database."""

    @asynccontextmanager
    async def run(**overrides):
        async with running_pricewire(home, **{"roles": WITHOUT_FETCHER} | each_database | overrides) as api:
            yield api, ScriptedFetcher(api)

    return run

import pytest

from tests.cluster.rig import cluster, kafka  # noqa: F401 - fixtures

_CLUSTER = pytest.mark.cluster


@pytest.fixture(
    params=["sqlite-log", *(pytest.param(name, marks=_CLUSTER) for name in ("pg-log", "sqlite-kafka", "pg-kafka"))]
)
def each_backend(request):
    database = {"database_url": request.getfixturevalue("postgres_url")} if "pg" in request.param else {}
    return database | (request.getfixturevalue("kafka") if "kafka" in request.param else {})

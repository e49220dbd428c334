from tests.cluster.rig import cluster, kafka  # noqa: F401 - fixtures

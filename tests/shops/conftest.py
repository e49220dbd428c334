import shutil
import time

import pytest

from tests.shops.processes import BUILD
from tests.shops.scenario import Report

SCORES = pytest.StashKey[list]()


@pytest.fixture
def name(request):
    return request.node.name.removeprefix("test_")


@pytest.fixture
def folder(name):
    """An empty folder for this run's databases, logs and pages. It is kept until the next run."""
    path = BUILD / "runs" / name
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


@pytest.fixture
def report(request, name):
    report, started = Report(name), time.monotonic()
    yield report
    took = f"{name:10} took {time.monotonic() - started:.0f} s"
    request.config.stash.setdefault(SCORES, []).extend([*report.scores, took])


def pytest_terminal_summary(terminalreporter, config):
    for line in config.stash.get(SCORES, ()):
        terminalreporter.write_line(line)

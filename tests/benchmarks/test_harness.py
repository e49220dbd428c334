import sys

import psutil
import pytest

from benchmarks.__main__ import available, main
from benchmarks.harness import BenchmarkError, Meter, Scorecard, percentile, running

PARENT = """
import subprocess, sys, time, pathlib
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.01)
subprocess.run([sys.executable, "-c", "import time\\nwhile time.process_time() < 0.3: pass"])
holder = "import os, time; held = b'x' * 80_000_000; print('holding', os.getpid(), flush=True); time.sleep(600)"
subprocess.run([sys.executable, "-c", holder])
"""


def test_descendants_are_measured_and_stopped(tmp_path):
    go = tmp_path / "go"
    with running("parent", [sys.executable, "-c", PARENT, str(go)]) as child:
        with Meter(child.pid) as meter:
            go.touch()
            child.wait_until(lambda: child.log.read_text().endswith("\n"), "hold memory")
        holder = psutil.Process(int(child.log.read_text().split()[1]))
    assert 0.28 <= meter.cpu_seconds < 3
    assert 80 < meter.peak_mb < 160
    _, alive = psutil.wait_procs([holder], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_child_that_dies_is_reported_with_its_log():
    with (
        running("peer", [sys.executable, "-c", "raise SystemExit('no browser')"]) as child,
        pytest.raises(BenchmarkError, match=r"(?s)peer ended with status 1 and did not start.*no browser"),
    ):
        child.wait_until(lambda: False, "start")


def test_percentiles_are_values_that_occurred():
    assert [percentile(range(100, 0, -1), rank) for rank in (0, 50, 99, 100)] == [1, 50, 99, 100]
    assert percentile([1, 500], 99) == 500


def test_a_miss_is_shown_as_a_miss(capsys):
    card = Scorecard("Title")
    card.at_least("speed", 1.99, 2, "x")
    card.at_most("delay", 100, 100, "ms")
    card.at_most("lost", float("inf"), 100, "ms")
    card.print()
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[3:]] == ["MISSED", "met", "MISSED"]


def test_an_unknown_benchmark_is_named(capsys):
    assert main(["harness"]) == 2
    assert "'harness'" in capsys.readouterr().err
    assert "bloom" in available()

"""Running a crawler to its end, as its users would."""

import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Meter, profiling, running


@dataclass(frozen=True)
class Cost:
    seconds: float
    """From the start of the process to its end."""
    cpu_seconds: float
    peak_mb: float


def run(name: str, command: Sequence[str], variables: Mapping[str, str], profile: Path | None = None) -> Cost:
    began = time.perf_counter()
    with running(name, command, variables) as child, Meter(child.pid) as meter, ExitStack() as stack:
        if profile:
            time.sleep(1)  # py-spy cannot attach before the interpreter is up
            stack.enter_context(profiling(child.pid, profile))
        if child.process.wait():
            raise child.failure("failed")
        seconds = time.perf_counter() - began
    return Cost(seconds, meter.cpu_seconds, meter.peak_mb)


def run_pricewire(arguments: Sequence[str], concurrency: int, profile: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as home:
        settings = {"HOME": home, "ALLOW_NETWORKS": "127.0.0.1/32", "SHOP_DELAY": 0, "SHOP_CONCURRENCY": concurrency}
        variables = {f"PRICEWIRE_{name}": str(value) for name, value in settings.items()}
        return run("pricewire crawl", [sys.executable, "-m", "pricewire", "crawl", *arguments], variables, profile)

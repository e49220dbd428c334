"""Running a crawler to its end, as its users would."""

import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.crawl.site import Site
from benchmarks.harness import Meter, profiling, running


@dataclass(frozen=True)
class Cost:
    seconds: float
    """From the start of the process to its end."""
    cpu_seconds: float
    memory: list[tuple[int, float]]
    """Pages asked for so far, and resident MB at that moment."""


def run(
    name: str, command: Sequence[str], variables: Mapping[str, str], site: Site, profile: Path | None = None
) -> Cost:
    began, memory = time.perf_counter(), []
    with running(name, command, variables) as child, Meter(child.pid) as meter, ExitStack() as stack:
        if profile:
            child.wait_until(lambda: site.asked, "ask for a page")
            stack.enter_context(profiling(child.pid, profile))
        process = psutil.Process(child.pid)
        while child.process.poll() is None:
            memory.append((len(site.asked), process.memory_info().rss / 1e6))
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        if child.process.returncode:
            raise child.failure("failed")
    return Cost(seconds, meter.cpu_seconds, memory)


def run_pricewire(arguments: Sequence[str], site: Site, concurrency: int, profile: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as home:
        settings = {"HOME": home, "ALLOW_NETWORKS": "127.0.0.1/32", "SHOP_DELAY": 0, "SHOP_CONCURRENCY": concurrency}
        variables = {f"PRICEWIRE_{name}": str(value) for name, value in settings.items()}
        return run(
            "pricewire crawl", [sys.executable, "-m", "pricewire", "crawl", *arguments], variables, site, profile
        )

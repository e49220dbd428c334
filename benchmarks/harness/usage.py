"""What a process and its descendants, browsers among them, cost."""

import threading
import time
from contextlib import suppress
from typing import Self

import psutil

from benchmarks.harness.processes import process_tree

CPU_INTERVAL = 0.25
# Reading a browser's PSS walks its page tables, which takes CPU from what is measured.
MEMORY_INTERVAL = 2.0


class Meter:
    """Measures a process tree for the length of a `with` block."""

    def __init__(self, pid: int) -> None:
        self.cpu_seconds = 0.0
        self.memory_mb: list[float] = []
        """The tree's proportional set size over time: a page that processes share counts once."""
        self._pid = pid
        self._own_seconds: dict[psutil.Process, float] = {}
        self._stopping = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    @property
    def peak_mb(self) -> float:
        return max(self.memory_mb)

    def __enter__(self) -> Self:
        self._baseline = self._read_cpu()
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._sampler.join()
        self._update_cpu()
        self._read_memory()

    def _sample(self) -> None:
        memory_due = time.monotonic()
        while not self._stopping.wait(CPU_INTERVAL):
            self._update_cpu()
            if time.monotonic() >= memory_due:
                self._read_memory()
                memory_due = time.monotonic() + MEMORY_INTERVAL

    def _update_cpu(self) -> None:
        self.cpu_seconds = max(now - before for now, before in zip(self._read_cpu(), self._baseline, strict=True))

    def _read_cpu(self) -> tuple[float, float]:
        """Two lower bounds: sampling misses a process's last moments, and parents' accounts miss orphans."""
        with_reaped = 0.0
        for process in process_tree(self._pid):
            with suppress(psutil.Error):
                times = process.cpu_times()
                self._own_seconds[process] = times.user + times.system
                with_reaped += times.user + times.system + times.children_user + times.children_system
        return sum(self._own_seconds.values()), with_reaped

    def _read_memory(self) -> None:
        total = 0
        for process in process_tree(self._pid):
            with suppress(psutil.Error):
                total += _resident_bytes(process)
        self.memory_mb.append(total / 1e6)


def _resident_bytes(process: psutil.Process) -> int:
    """PSS where the system tells it, else RSS, which is larger. A sandboxed renderer may hide its PSS."""
    if psutil.LINUX:
        with suppress(psutil.AccessDenied):
            return process.memory_full_info().pss
    return process.memory_info().rss

"""What benchmarks share: a real server, the cost of a process tree, and figures beside their targets."""

from benchmarks.harness.machine import describe_machine
from benchmarks.harness.processes import BenchmarkError, Child, free_port, run_benchmark, running
from benchmarks.harness.profile import profiling
from benchmarks.harness.report import Scorecard, percentile, print_table, progress
from benchmarks.harness.server import Server, serving
from benchmarks.harness.usage import Meter

__all__ = [
    "BenchmarkError",
    "Child",
    "Meter",
    "Scorecard",
    "Server",
    "describe_machine",
    "free_port",
    "percentile",
    "print_table",
    "profiling",
    "progress",
    "run_benchmark",
    "running",
    "serving",
]

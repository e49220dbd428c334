"""Child processes that never outlive the benchmark."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).parents[2]


class BenchmarkError(Exception):
    """The run is void: a result was wrong, or a part did not work."""


def run_benchmark(main: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that no child is left running
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"The run is void: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped.")


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        return self.process.pid

    def failure(self, cause: str) -> BenchmarkError:
        return BenchmarkError(f"{self.name} {cause}. Its log ends:\n{self.log.read_text('utf-8', 'replace')[-3000:]}")

    def wait_until(self, condition: Callable[[], object], goal: str, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if self.process.poll() is not None:
                raise self.failure(f"ended with status {self.process.returncode} and did not {goal}")
            if time.monotonic() > deadline:
                raise self.failure(f"did not {goal} in {seconds:.0f} s")
            time.sleep(0.02)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    name: str, command: Sequence[str], variables: Mapping[str, str] | None = None, *, grace: float = 30
) -> Iterator[Child]:
    """Run a command; at the end give it `grace` seconds to stop, then kill what is left of its process tree."""
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as folder, Path(folder, "log").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=REPOSITORY,
            env={**_environment(), **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            yield Child(name, process, Path(log.name))
        finally:
            _stop(process, grace)


def process_tree(pid: int) -> list[psutil.Process]:
    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _environment() -> dict[str, str]:
    """The caller's own settings and proxies must not reach what is measured. Their choice of browser may."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "PRICEWIRE_BROWSER" or not (name.startswith("PRICEWIRE_") or name.lower().endswith("_proxy"))
    }


def _stop(process: subprocess.Popen[bytes], grace: float) -> None:
    tree = process_tree(process.pid) if process.poll() is None else []
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(grace)
    for member in (*tree, *(process_tree(process.pid) if process.poll() is None else ())):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()

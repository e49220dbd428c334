"""Where a Python process spends its time, sampled from outside by py-spy."""

import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness.processes import BenchmarkError, running

LINES = 80


@contextmanager
def profiling(pid: int, report: Path) -> Iterator[None]:
    """Write the functions that held the interpreter during the block. Attaching may need root."""
    py_spy = Path(sys.executable).with_name("py-spy")
    if not py_spy.exists():
        raise BenchmarkError("profiling needs py-spy, which is in the `bench` dependency group")
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as folder:
        stacks = Path(folder, "stacks")
        options = ["--gil", "--nonblocking", "--threads", "--function", "--rate=200", "--format=raw"]
        with running("py-spy", [str(py_spy), "record", f"--pid={pid}", f"--output={stacks}", *options]) as child:
            child.wait_until(lambda: "Sampling" in child.log.read_text(), "attach")
            yield
            child.process.send_signal(signal.SIGINT)
            child.process.wait(30)
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(_summary(stacks.read_text("utf-8") if stacks.exists() else ""), "utf-8")


def _summary(folded_stacks: str) -> str:
    own: Counter[str] = Counter()
    inclusive: Counter[str] = Counter()
    for line in folded_stacks.splitlines():
        stack, _, samples = line.rpartition(" ")
        frames = stack.split(";")
        own[frames[-1]] += int(samples)
        inclusive.update(dict.fromkeys(frames, int(samples)))
    lines = []
    for title, counts in (("In the function itself", own), ("With what it calls", inclusive)):
        lines.append(f"\n{title}, of {own.total():,} samples")
        lines += (f"{samples / own.total():7.1%}  {frame}" for frame, samples in counts.most_common(LINES))
    return "\n".join(lines).lstrip() + "\n"

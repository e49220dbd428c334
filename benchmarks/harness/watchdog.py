"""Finds the stalls of a server's event loop. `watch` runs inside the server, and the rest in the benchmark."""

import asyncio
import json
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import NamedTuple

_PROBE_SECONDS = 0.005
_REPORTED_FROM = 0.025


class Stall(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the loop's thread. For the rest it waited: for a core, the disk or another thread."""
    place: str


def prelude(report: Path) -> str:
    return f"import runpy; runpy.run_path({__file__!r})['watch']({str(report)!r})"


def stalls(report: Path) -> list[Stall]:
    return [Stall(*json.loads(line)) for line in report.read_text().splitlines()]


def watch(report: str) -> None:
    """From when the file `report` exists, append a line to it for each stall."""
    import uvloop

    run = uvloop.run

    async def watched(main):
        threading.Thread(target=_probe, args=(asyncio.get_running_loop(), Path(report)), daemon=True).start()
        return await main

    uvloop.run = lambda main: run(watched(main))


def _probe(loop: asyncio.AbstractEventLoop, report: Path) -> None:
    thread = threading.main_thread().ident or 0
    cpu = time.pthread_getcpuclockid(thread)
    while not report.exists():
        time.sleep(0.1)
    while not loop.is_closed():
        answered, began, used = threading.Event(), time.perf_counter(), time.clock_gettime(cpu)
        loop.call_soon_threadsafe(answered.set)
        if not answered.wait(_REPORTED_FROM):
            frames = traceback.StackSummary.extract(
                traceback.walk_stack(sys._current_frames()[thread]), lookup_lines=False
            )
            answered.wait()
            seconds, cpu_seconds = time.perf_counter() - began, time.clock_gettime(cpu) - used
            ours = [frame for frame in frames[1:] if "site-packages" not in frame.filename]
            place = " < ".join(f"{Path(frame.filename).name}:{frame.name}" for frame in (frames[0], *ours[:3]))
            with report.open("a") as file:
                print(json.dumps(Stall(seconds, cpu_seconds, place)), file=file)
        time.sleep(_PROBE_SECONDS)

"""A wall clock that can be set while processes run on it, by libfaketime. The machine's own clock is not touched."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.harness.processes import REPOSITORY, BenchmarkError


class FakeClock:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.set(0)

    @property
    def variables(self) -> dict[str, str]:
        """The environment that puts a process on this clock."""
        return {
            "LD_PRELOAD": faketime_library(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset: int) -> None:
        """Put the clock so many seconds ahead of the real time, or behind it if negative."""
        self.offset = offset
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{offset:+d}\n")
        draft.replace(self._file)


@cache
def faketime_library() -> str:
    found = subprocess.run([sys.executable, REPOSITORY / "infra" / "find_faketime.py"], capture_output=True, text=True)
    if found.returncode:
        raise BenchmarkError(found.stderr)
    return found.stdout.strip()

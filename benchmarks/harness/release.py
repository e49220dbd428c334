"""An earlier commit, installed beside this one to be measured with it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness.processes import REPOSITORY, BenchmarkError
from benchmarks.harness.report import progress

RELEASED_COMMIT = "c648705"


def python_of(commit: str) -> str:
    """An interpreter that has the commit installed, with the dependencies that it pinned. It is kept in `build`."""
    folder = REPOSITORY / "build" / "releases" / commit
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists():
        progress(f"installing {commit}")
        with tempfile.TemporaryDirectory() as source:
            _run("git", "archive", "--output", Path(source, "source.tar"), commit)
            _run("tar", "--extract", "--file", Path(source, "source.tar"), "--directory", source)
            _run(sys.executable, "-m", "venv", "--clear", folder)
            _run(python, "-m", "pip", "install", "--quiet", "--constraint", Path(source, "constraints.txt"), source)
        installed.touch()
    return str(python)


def _run(*command: str | Path) -> None:
    if subprocess.call(command, cwd=REPOSITORY):
        raise BenchmarkError(f"this failed: {' '.join(map(str, command))}")

"""The machine that a figure was measured on."""

import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil


def describe_machine() -> str:
    """One line. It includes the load, because wall-clock figures hold only on a quiet machine."""
    cores = len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count()
    return (
        f"{cores} cores of {_processor()}, {psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, load {psutil.getloadavg()[0]:.1f}"
    )


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return model[1]
    return platform.processor() or platform.machine()

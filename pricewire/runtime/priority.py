"""Giving way to the server's process when cores are short."""

import os
from contextlib import suppress
from pathlib import Path


def lower_priority(by: int) -> None:
    """Of this process, and of those that it starts. Call it before any thread is started."""
    if hasattr(os, "nice"):
        os.nice(by)


def niceness() -> int:
    return os.nice(0) if hasattr(os, "nice") else 0


def pass_niceness_to_session(pid: int) -> None:
    """For a process that has a session of its own.

    Linux may share the cores among sessions first, and then a process's niceness counts only within its session.
    """
    with suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(niceness()))

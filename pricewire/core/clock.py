"""The wall clock, and how to notice that it has been set.

A time that is stored or shown comes from `now`: seconds since the epoch in tables and decisions, and an aware datetime
in messages and the API. A duration or deadline inside one process uses `time.monotonic`, which nobody can set.
"""

import math
import time
from datetime import UTC, datetime
from typing import overload

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR
SKEW = 1.0
"""Seconds by which the clocks of two machines may differ."""
MIN_STEP = 0.1
"""A smaller change of `offset()` is measuring error, and not a step of the clock."""


def now() -> float:
    # Whole microseconds survive the round trip through a datetime.
    return round(time.time() * 1e6) / 1e6


def age(at: float, now: float) -> float:
    """Seconds since a stored time. Infinite for a time in the future: the clock was set back, so its age is unknown."""
    return max(0.0, now - at) if at <= now + SKEW else math.inf


def offset() -> float:
    """The wall clock minus the monotonic clock. It changes only when the clock is set, or the machine has slept."""
    while True:
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < MIN_STEP / 4:  # else the process was interrupted between the readings
            return wall - after


class ClockStepDetector:
    """Detects that the wall clock has been set, and by how much."""

    def __init__(self) -> None:
        self.offset = offset()

    def step(self) -> float:
        """The seconds that the clock has jumped since the last call: negative if back, and 0 if it ran evenly."""
        before, self.offset = self.offset, offset()
        return self.offset - before if abs(self.offset - before) >= MIN_STEP else 0.0


@overload
def to_datetime(seconds: float) -> datetime: ...
@overload
def to_datetime(seconds: float | None) -> datetime | None: ...
def to_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

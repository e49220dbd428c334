"""Time is seconds since the epoch in tables and decisions, and an aware datetime in messages and the API."""

import time
from datetime import UTC, datetime
from typing import overload

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def now() -> float:
    # Whole microseconds survive the round trip through a datetime.
    return round(time.time(), 6)


@overload
def to_datetime(seconds: float) -> datetime: ...
@overload
def to_datetime(seconds: float | None) -> datetime | None: ...
def to_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

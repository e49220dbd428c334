"""Whether a check is recent enough, by a rule that holds when the clock is set back."""

from sqlalchemy import func, select

from pricewire.core import clock
from pricewire.storage.tables.scheduler import leadership

CLOCK_EPOCH = func.coalesce(select(leadership.c.clock_epoch).scalar_subquery(), 0).label("clock_epoch")
"""A column for any query: the epoch that began when the clock last went back, or 0.

An epoch is the upper part of leases' sequence numbers. It grows with each new leader, and when the clock goes back.
"""


def first_sequence(epoch: int) -> int:
    """The sequence number of an epoch's first lease."""
    return epoch << 31


def has_reliable_time(sequence: int, clock_epoch: int) -> bool:
    """Whether a check's stored time can be trusted: false if the clock has been set back since its lease was made."""
    return sequence >= first_sequence(clock_epoch)


def is_recent(checked_at: float | None, sequence: int, clock_epoch: int, fresh_after: float) -> bool:
    """Whether a check is known to have started at `fresh_after` or later."""
    if checked_at is None or not has_reliable_time(sequence, clock_epoch):
        return False
    return fresh_after <= checked_at <= clock.now() + clock.SKEW

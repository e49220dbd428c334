"""When an incremental crawl looks at a page again, and what it reports."""

from dataclasses import dataclass
from enum import StrEnum

from pricewire.core.clock import DAY

_LONGEST_WAIT = 30 * DAY
_MEMORY = 0.8  # what each visit leaves of the earlier ones, so that a page may change its habits


class Change(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True)
class Habit:
    """The changes seen in so many seconds of watching, both fading."""

    changes: float = 0.0
    watched: float = 0.0

    def after(self, seconds: float, *, changed: bool) -> "Habit":
        return Habit(_MEMORY * self.changes + changed, _MEMORY * self.watched + seconds)

    def wait(self, least: float) -> float:
        """Half the expected time between changes, as a visit sees one change however many there were."""
        return max(least, min(_LONGEST_WAIT, (self.watched + least) / (2 * self.changes + 1)))


def change_between(old_digest: int | None, new_digest: int | None) -> Change | None:
    """A digest of None means that there was no page."""
    if old_digest == new_digest:
        return None
    return Change.NEW if old_digest is None else Change.REMOVED if new_digest is None else Change.CHANGED

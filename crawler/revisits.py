"""When an incremental crawl looks at a page again, and what it reports."""

from dataclasses import dataclass
from enum import StrEnum

from pricewire.core.clock import DAY

_MAX_WAIT = 30 * DAY
_MEMORY = 0.8  # the weight that earlier visits keep at each new one, so that a page's rate can change


class ChangeKind(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True)
class PageChangeRate:
    """How often a page changes: so many changes in so many seconds, with older visits counting less."""

    changes: float = 0.0
    watched: float = 0.0

    def after(self, seconds: float, *, changed: bool) -> "PageChangeRate":
        return PageChangeRate(_MEMORY * self.changes + changed, _MEMORY * self.watched + seconds)

    def wait(self, least: float) -> float:
        """Seconds until the next visit: half the expected time between changes, since a visit sees several changes as
        one.
        """
        return max(least, min(_MAX_WAIT, (self.watched + least) / (2 * self.changes + 1)))


def change_between(old_digest: int | None, new_digest: int | None) -> ChangeKind | None:
    """A digest of None means that there was no page."""
    if old_digest == new_digest:
        return None
    return ChangeKind.NEW if old_digest is None else ChangeKind.REMOVED if new_digest is None else ChangeKind.CHANGED

"""When a shop may be asked next. No I/O. Times are on the monotonic clock, except in `PaceState`."""

import math
from dataclasses import dataclass, field

from pricewire.core import clock
from pricewire.core.clock import DAY, MINUTE
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.leases import FailureKind, LeasePurpose, Result
from pricewire.core.reading import Status

_MAX_LATENCY_DELAY = 10.0
_MAX_ERROR_DELAY = 4.0
_MAX_THROTTLED_DELAY = 30.0
# Failures in a row, over several pages, tell a shop that is down from a page that is broken.
_OUTAGE_FAILURES = 8
_OUTAGE_PAGES = 3
_CRAWL_WEIGHT = 0.25
_TIMES = ("held_until", "failed_at")
_FIRST_PAUSE = 5.0
_RECENT_SHARE = 0.99
_MAX_PAUSE = 15 * MINUTE


class PaceState(FrozenModel):
    """The part of a shop's pace that is stored, for the next leader and for operators. Times are on the wall clock."""

    spacing: float = 0.0
    latency: float = 0.0
    error_rate: float = 0.0
    held_until: float = 0.0
    pause: float = 0.0
    failed_at: float = 0.0
    recent_requests: float = 0.0
    recent_checks: float = 0.0
    """Both are sums in which the last few hundred requests count most."""
    saved_at: float = 0.0

    @property
    def requests_per_check(self) -> float | None:
        return self.recent_requests / self.recent_checks if self.recent_checks else None

    def as_of(self, now: float) -> "PaceState":
        """The same, with no wait made longer by a clock that has been set back since it was saved."""
        if (step := now - max(self.saved_at, self.failed_at)) >= 0:
            return self
        return self.model_copy(update={name: getattr(self, name) + step for name in (*_TIMES, "saved_at")})


@dataclass
class ShopPace:
    """The spacing and concurrency of requests to one shop, adapted to its latency and its errors."""

    delay: float
    concurrency: int
    crawl_delay: float = 0.0
    in_flight: int = 0
    last_start: float = -math.inf
    awaiting_send: bool = False
    """True from the grant of a paced permit until its request is sent. The next request's time counts from that."""
    latency: float = 0.0
    error_delay: float = 0.0
    error_rate: float = 0.0
    held_until: float = 0.0
    """No request is sent before this time, which the shop gave in Retry-After."""
    pause: float = 0.0
    """Seconds between trial requests while the shop is down or blocks us; 0 otherwise."""
    failed_at: float = 0.0
    recent_requests: float = 0.0
    recent_checks: float = 0.0
    _failures: float = 0
    _failing_pages: set[str] = field(default_factory=set)

    @property
    def spacing(self) -> float:
        adapted = max(self.delay, min(self.latency, _MAX_LATENCY_DELAY), self.error_delay) if self.delay else 0.0
        return max(adapted, self.crawl_delay)

    @property
    def room(self) -> int:
        """How many permits may be given at one moment."""
        free = 0 if self.awaiting_send else max(0, (1 if self.pause else self.concurrency) - self.in_flight)
        return min(free, 1) if self.spacing else free

    def ready_at(self) -> float:
        """When the next permit may be given; infinite until a request in flight has got further."""
        return max(self.last_start + self.spacing, self.held_until) if self.room else math.inf

    def probe_at(self, *, urgent: bool) -> float:
        """When a shop that is down may be tried again. For a person who is waiting, that is sooner."""
        return self.failed_at + (min(self.pause, _FIRST_PAUSE) if urgent else self.pause)

    def permit(self, now: float) -> bool:
        """Give a permit, and say whether it is paced."""
        self.in_flight += 1
        self.last_start = now
        self.awaiting_send = self.spacing > 0
        return self.awaiting_send

    def sent(self, now: float) -> None:
        self.last_start = now
        self.awaiting_send = False

    def learn(self, result: Result, lent_at: float, now: float) -> None:
        if result.failure is FailureKind.BROWSER or result.reading.status is Status.REFUSED:
            return
        failed = result.failure is not None or result.reading.status is Status.BLOCKED
        self.error_rate += (failed - self.error_rate) / 20
        # Errors come back quickly, so they may lengthen the delay but never shorten it.
        if result.latency is not None and (not failed or result.latency > self.latency):
            self.latency += (result.latency - self.latency) / 4
        if result.retry_after:
            self.held_until = max(self.held_until, now + min(result.retry_after, DAY))
        if failed:
            self._back_off(result, lent_at, now)
        elif result.reading.status is not Status.DISALLOWED:
            self.error_delay /= 2
            self.pause, self._failures = 0.0, 0
            self._failing_pages.clear()

    def count_requests(self, requests: int, checks: int = 1) -> None:
        """Note how many requests some successful checks took."""
        kept = _RECENT_SHARE**requests
        self.recent_requests = self.recent_requests * kept + requests
        self.recent_checks = self.recent_checks * kept + checks

    def state(self) -> PaceState:
        kept = {name: getattr(self, name) for name in PaceState.model_fields if name != "saved_at"}
        offset = clock.offset()
        return PaceState(**kept | {name: kept[name] + offset for name in _TIMES}, saved_at=clock.now())

    def resume(self, state: PaceState, now: float) -> None:
        """Load a stored state. Its process may have sent a request a moment ago, so the delay starts now."""
        offset = clock.offset()
        for name, value in state.as_of(now + offset).model_dump(exclude={"spacing", "saved_at"}).items():
            setattr(self, name, value - offset if name in _TIMES else value)
        self.last_start = now

    def _back_off(self, result: Result, lent_at: float, now: float) -> None:
        longest = _MAX_THROTTLED_DELAY if result.failure is FailureKind.THROTTLED else _MAX_ERROR_DELAY
        self.error_delay = max(self.error_delay, min(2 * max(self.error_delay, self.delay), longest))
        # Retries do not count as further failures. A crawl's count less, since it meets many broken and forbidden
        # pages.
        if result.attempt == 0:
            self._failures += _CRAWL_WEIGHT if result.purpose is LeasePurpose.CRAWL else 1
        if len(self._failing_pages) < _OUTAGE_PAGES:
            self._failing_pages.add(result.url)
        if not self.pause and self._failures >= _OUTAGE_FAILURES and len(self._failing_pages) >= _OUTAGE_PAGES:
            self.pause, self.failed_at = _FIRST_PAUSE, now
        # A trial request failed, and not one that was sent before the pause.
        elif self.pause and lent_at > self.failed_at:
            self.pause, self.failed_at = min(2 * self.pause, _MAX_PAUSE), now

"""One offer's place in the queue, and how views and results move it. No I/O."""

import math
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from pricewire.core.clock import DAY, HOUR, MINUTE, SKEW, age
from pricewire.core.messages.leases import Result
from pricewire.core.reading import Reading, Status, Via
from pricewire.scheduler.queue import priority
from pricewire.storage import freshness

MAX_LOST_LEASES = 3
"""After this many leases in a row have expired on one page, it is set aside: no longer checked until a refresh."""
_HEAD_START = 6 * HOUR
_FIRST_RETRY_OF_FAILED = 10 * MINUTE
_DAILY_CHECKS_OF_GONE = 3
_RECHECK_OF_GONE = 7 * DAY
_MAX_RETRY_AFTER = DAY
_MAX_PAGE_AGE = 7 * DAY


class Lane(IntEnum):
    """Lower lanes are served first."""

    WAITING = 0
    """A person is waiting."""
    ASKED = 1
    """An event asked for it."""
    TRACKED = 2
    """A check that must happen: a first one, a pinned interval, the daily check of a tracked offer, or a retry."""
    BACKGROUND = 3
    """A recheck that demand makes worthwhile. These are limited by a budget."""
    CRAWL = 4


@dataclass(frozen=True)
class RecheckPolicy:
    """The settings that decide when offers are rechecked and retried."""

    shortest_interval: float
    longest_age: float
    retry_delay: float
    least_gain: float = priority.LOWEST_GAIN

    def retry_in(self, result: Result) -> float:
        # The jitter comes from the sequence number, which keeps this function pure.
        backoff = self.retry_delay * 2.0**result.attempt * (0.75 + _jitter(result.sequence) / 2)
        return max(backoff, min(result.retry_after or 0, _MAX_RETRY_AFTER))


@dataclass(slots=True)
class OfferPlan:
    """An offer's demand, the outcome of its checks so far, and its next check. It is stored in `offer_plans`.

    `seen_*` are from the last successful check. `changes` in `watched` seconds give its change rate. While a check is
    requested, `asked_at` says since when, and `fresh_after` how recent a check must be to satisfy the request.
    """

    id: int
    url: str
    shop: str
    tracked: bool = False
    paused: bool = False
    pinned_interval: float | None = None
    views: float = 0.0
    viewed_at: float = 0.0
    alerts: int = 0
    alert_threshold: Decimal | None = None
    sequence: int = 0
    checked_at: float | None = None
    status: str | None = None
    seen_at: float | None = None
    seen_price: Decimal | None = None
    seen_availability: str | None = None
    changes: float = 0.0
    watched: float = 0.0
    failures: int = 0
    lost_leases: int = 0
    page_read_at: float | None = None
    """When the page last gave a price. None if it has to be read before a source may answer for it."""
    bulk_until: float | None = None
    """Until when a source may answer for the page."""
    lane: int | None = None
    due_at: float | None = None
    recheck_load: float = 0.0
    asked_at: float | None = None
    fresh_after: float | None = None
    attempt: int = 0
    render: bool = False
    trace: str | None = None
    clock_epoch: int = 0
    shop_change_rate: float = priority.USUAL_CHANGE_RATE

    @property
    def is_tracked(self) -> bool:
        return self.tracked or self.alerts > 0 or self.pinned_interval is not None

    @property
    def set_aside(self) -> bool:
        return self.lost_leases >= MAX_LOST_LEASES

    @property
    def change_rate(self) -> float:
        return priority.change_rate(self.changes, self.watched, self.shop_change_rate)

    def views_at(self, now: float) -> float:
        return priority.decayed(self.views, now - self.viewed_at)

    def demand(self, now: float) -> float:
        return priority.demand(self.views_at(now), self.alerts, self.seen_price, self.alert_threshold)

    def count_view(self, weight: float, now: float) -> None:
        self.views = self.views_at(now) + weight
        self.viewed_at = now

    def needs_check(self, fresh_after: float) -> bool:
        recent = freshness.is_recent(self.checked_at, self.sequence, self.clock_epoch, fresh_after)
        return not (recent or self.paused or self.set_aside)

    def request_check(self, lane: Lane, fresh_after: float, now: float, trace: str | None) -> None:
        """Request a check that starts at `fresh_after` or later. A second request is merged with the first."""
        if not self.needs_check(fresh_after):
            return
        if self.fresh_after is None or self.lane is None:
            self.lane, self.asked_at, self.fresh_after, self.trace = lane, now, fresh_after, trace
            return
        if lane < self.lane:
            self.lane, self.asked_at, self.trace = lane, now, trace
        # A time in the future is from a clock that was ahead, and would hide this newer request.
        self.fresh_after = fresh_after if self.fresh_after > now + SKEW else max(self.fresh_after, fresh_after)

    def request_page(self, fresh_after: float, now: float) -> None:
        """Request a check that no source may answer. One that is due already keeps its place in the queue."""
        self.page_read_at = None
        place = self.due_at if self.asked_at is None and self.lane == Lane.TRACKED else None
        self.request_check(Lane.ASKED if self.alerts else Lane.TRACKED, fresh_after, min(now, place or now), None)

    def move_to_back(self, now: float) -> None:
        """If its check is due, let the others that are due go first."""
        if self.asked_at is not None:
            self.asked_at = now
        elif self.lane == Lane.TRACKED and self.due_at is not None and self.due_at <= now:
            self.request_check(Lane.TRACKED, self.due_at, now, None)

    def allows_bulk(self, now: float) -> bool:
        return self.bulk_until is not None and now < self.bulk_until

    def is_half_due(self, now: float) -> bool:
        """Whether a check was requested, or half of the time to the next one has passed."""
        return self.asked_at is not None or (
            self.due_at is not None and self.due_at + (self.checked_at or 0) <= 2 * now
        )

    def record(self, result: Result, policy: RecheckPolicy, now: float) -> None:
        started_at = min(result.started_at, now)
        self.sequence = result.sequence
        if not result.set_aside:
            self.lost_leases = 0
        if result.ends_check:
            self.checked_at, self.status = started_at, result.reading.status.value
        if result.will_retry:
            self.attempt = result.attempt + 1
            self.lane = min(Lane.TRACKED, Lane.TRACKED if self.lane is None else self.lane)
            self.due_at = now + policy.retry_in(result)
            return
        self.attempt = 0
        self.failures = 0 if result.reading.status.succeeded else self.failures + 1
        if result.reading.status.succeeded:
            self._learn_change_rate(result.reading, started_at)
        if result.reading.via is not Via.BULK:
            is_own_page = result.reading.status is Status.OK and result.reading.via is not Via.EXTENSION
            self.page_read_at = started_at if is_own_page else None
        if self._is_answered_by(result):
            self._clear_request()

    def redate(self, now: float) -> None:
        """After the clock was set back, replace the times that now lie in the future with the present."""
        for name in ("checked_at", "seen_at", "viewed_at", "asked_at", "page_read_at"):
            if (getattr(self, name) or 0) > now:
                setattr(self, name, now)
        if self.attempt:
            self.due_at = now

    def reschedule(self, policy: RecheckPolicy, now: float) -> None:
        """Work out the lane and due time. Call it after any change."""
        self.recheck_load = 0.0
        self.bulk_until = self._page_turn(policy)
        if self.paused or self.set_aside:
            self._clear_request()
            self.lane, self.due_at, self.attempt = None, None, 0
        elif self.attempt:
            return  # a retry keeps its back-off, even if someone requests a check
        elif self.asked_at is not None:
            self.due_at = min(self.asked_at, now) - self._head_start(now)
        elif self.checked_at is None:
            self.lane, self.due_at = (Lane.TRACKED, min(now, self.due_at or now)) if self.is_tracked else (None, None)
        else:
            lane, interval = self._after_failure(policy, now) if self.failures else self._recheck(policy, now)
            self.lane, self.due_at = (lane, self.checked_at + interval) if interval < math.inf else (None, None)
            if self.lane == Lane.BACKGROUND:
                self.recheck_load = priority.recheck_load(interval, policy.least_gain)
            was_bulk = self.page_read_at is not None and self.page_read_at < self.checked_at
            if was_bulk and self.is_tracked and self.bulk_until and self.bulk_until < (self.due_at or math.inf):
                self.lane, self.due_at, self.recheck_load = Lane.TRACKED, self.bulk_until, 0.0

    def _page_turn(self, policy: RecheckPolicy) -> float | None:
        """When the page has to be read again, whatever a source says. Each offer has its own time, to spread them."""
        if self.page_read_at is None or self.paused or self.attempt or self.render:
            return None
        if self.alerts:
            return self.page_read_at + policy.longest_age * (0.85 + _jitter(self.id) / 10)
        return self.page_read_at + _MAX_PAGE_AGE * (0.5 + 0.45 * _jitter(self.id))

    def _is_answered_by(self, result: Result) -> bool:
        if self.fresh_after is None or not freshness.has_reliable_time(result.sequence, self.clock_epoch):
            return False
        return result.fresh_after == self.fresh_after or result.started_at >= self.fresh_after

    def _head_start(self, now: float) -> float:
        """Seconds by which a requested check moves ahead in the queue.

        Offers that are popular and stale move furthest.
        """
        if self.lane != Lane.ASKED:
            return 0.0
        # Even a price that rarely changes is in doubt after a day.
        unchecked_for = math.inf if self.checked_at is None else age(self.checked_at, now)
        doubt = -math.expm1(-unchecked_for * (self.change_rate + 1 / DAY))
        return _HEAD_START * math.log2(1 + (self.views_at(now) + self.alerts) * (1 + doubt) / 2)

    def _recheck(self, policy: RecheckPolicy, now: float) -> tuple[Lane, float]:
        if self.pinned_interval is not None:
            return Lane.TRACKED, self.pinned_interval
        worthwhile = priority.age_worth_a_fetch(self.demand(now), self.change_rate, policy.least_gain)
        interval = max(worthwhile, policy.shortest_interval)
        # Each offer is due a little early, by its own amount, so that imported offers do not all come due at once every
        # day.
        if self.is_tracked and (longest := policy.longest_age * (0.85 + _jitter(self.id) / 10)) < interval:
            return Lane.TRACKED, longest
        return Lane.BACKGROUND, interval

    def _after_failure(self, policy: RecheckPolicy, now: float) -> tuple[Lane, float]:
        lane, usual = self._recheck(policy, now)
        if self.status == Status.GONE:
            # Shops take pages down for a night, and that should not silence an alert for a week.
            may_be_passing = self.is_tracked and self.failures <= _DAILY_CHECKS_OF_GONE
            return (Lane.TRACKED, DAY) if may_be_passing else (lane, max(usual, _RECHECK_OF_GONE))
        if self.status not in (Status.ERROR, Status.BLOCKED) and not self.is_tracked:
            return lane, max(usual, DAY)
        backoff = min(_FIRST_RETRY_OF_FAILED * 4.0 ** min(self.failures - 1, 5), policy.longest_age * 0.95)
        if self.pinned_interval is not None:
            return Lane.TRACKED, min(backoff, self.pinned_interval * 2.0 ** min(self.failures - 1, 20))
        return (Lane.TRACKED, backoff) if self.is_tracked or self.failures == 1 else (lane, max(usual, backoff))

    def _learn_change_rate(self, reading: Reading, at: float) -> None:
        availability = reading.availability.value if reading.availability else None
        if self.seen_at is not None and (interval := at - self.seen_at) > 0:
            changed = (reading.price, availability) != (self.seen_price, self.seen_availability)
            watched = priority.time_before_change(interval, self.change_rate) if changed else interval
            kept = math.exp(-interval / priority.CHANGE_MEMORY)
            self.changes, self.watched = self.changes * kept + changed, self.watched * kept + watched
        self.seen_at, self.seen_price, self.seen_availability = at, reading.price, availability

    def _clear_request(self) -> None:
        self.asked_at, self.fresh_after, self.render, self.trace = None, None, False, None


def _jitter(number: int) -> float:
    """A fraction that looks random, and is always the same for one number."""
    return (number * 2654435761 % 2**32) / 2**32

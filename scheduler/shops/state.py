"""A shop as the leading scheduler holds it in memory. All of it can be rebuilt from the database."""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row

from pricewire.core import clock
from pricewire.core.clock import DAY, age
from pricewire.core.messages.leases import Result, Robots
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.scheduler.bulk.source import BulkSource
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.shops.edits import NO_EDIT, ShopEdit, stored_edit
from pricewire.scheduler.shops.pace import ShopPace

_ALLOW_ALL = Robots()
_VIEWS_EXPECTED_SECONDS = 5.0
_MAX_CRAWL_DELAY = DAY
_STARVATION_LIMIT = 9
_MAX_WAIT_FOR_BULK = 1.0


class LaneSelector:
    """Chooses the next lane. Lanes go by strict priority, except that one passed over nine times is served next."""

    def __init__(self) -> None:
        self._passed_over = [0] * len(Lane)

    def is_starved(self, lane: Lane) -> bool:
        return lane > Lane.ASKED and self._passed_over[lane] >= _STARVATION_LIMIT

    def order(self, lanes: Iterable[Lane]) -> list[Lane]:
        return sorted(lanes, key=lambda lane: (lane != Lane.WAITING, not self.is_starved(lane), lane))

    def served(self, lane: Lane, count: int, due: Iterable[Lane]) -> None:
        was_starved = self.is_starved(lane)
        for other in due:
            if other > lane and not was_starved:
                self._passed_over[other] += count
        self._passed_over[lane] = 0
        if was_starved:  # serve only one starved lane at a time, so that a requested check never waits for two
            self._passed_over = [min(passed, _STARVATION_LIMIT - 1) for passed in self._passed_over]


@dataclass
class OneOffRead:
    """A `CheckUrl` call that waits for a fetcher."""

    url: str
    rule: Rule | None
    explain: bool
    result: asyncio.Future[Result]


@dataclass(eq=False)
class ShopState:
    name: str
    pace: ShopPace
    edit: ShopEdit = NO_EDIT
    """What an operator has set."""
    unread_changes: int = 0
    """Changes to its settings that have not been loaded yet. No lease is made while there are any."""
    robots: Robots | None = None
    robots_at: float = 0.0
    fetches_by_via: Counter[str] = field(default_factory=Counter)
    due: list[float] = field(default_factory=lambda: [math.inf] * len(Lane))
    """For each lane, a time on the wall clock before which none of its work is due."""
    lanes: LaneSelector = field(default_factory=LaneSelector)
    one_off_reads: deque[OneOffRead] = field(default_factory=deque)
    permit_waiters: deque[Callable[[], None]] = field(default_factory=deque)
    lent: int = 0
    viewed_at: float = -math.inf
    """When, on the monotonic clock, it last had a lease that a person waited for."""
    busy_offers: set[int] = field(default_factory=set)
    """The offers that are leased, or whose result is not yet stored."""
    busy_tasks: set[int] = field(default_factory=set)
    timer: asyncio.TimerHandle | None = None
    origin: str | None = None
    """That of a product's page, once one has been read."""
    sources: dict[str, BulkSource] = field(default_factory=dict)
    looked_for_sources_at: float | None = None
    next_count_at: float = 0.0
    """When, on the monotonic clock, its offers that have no source may be counted again."""
    bulk_lane: Lane | None = None
    """The lane of its bulk lease, while one is out."""
    bulk_lent_at: float = 0.0

    def configure(self, row: Row[*tuple[Any, ...]], settings: Settings) -> None:
        self.pace.delay = settings.shop_delay if row.delay is None else row.delay
        self.pace.concurrency = row.concurrency or settings.shop_concurrency
        self.edit = stored_edit(row)
        self.set_robots(Robots.model_validate(row.robots) if row.robots else None, (row.robots or {}).get("at", 0.0))

    def set_robots(self, robots: Robots | None, at: float) -> None:
        self.robots, self.robots_at = robots, at
        asked = robots.crawl_delay if robots and not self.edit.ignore_robots else None
        self.pace.crawl_delay = min(asked, _MAX_CRAWL_DELAY) if asked and asked > 0 else 0.0

    def current_robots(self, now: float) -> Robots | None:
        if self.edit.ignore_robots:
            return _ALLOW_ALL
        return self.robots if age(self.robots_at, now) < DAY else None

    def room(self, now: float, lane: Lane = Lane.WAITING) -> int:
        """How many more leases of the lane the shop may have now. Until its robots.txt is known, it has one at most.

        While people are viewing its offers, an eighth of its leases are kept free for them.
        """
        if self.edit.paused or self.unread_changes or self.permit_waiters:
            return 0
        limit = self.pace.concurrency if self.current_robots(now) is not None and not self.pace.pause else 1
        is_viewed = lane != Lane.WAITING and time.monotonic() - self.viewed_at < _VIEWS_EXPECTED_SECONDS
        return max(0, min(self.pace.room, limit - self.lent - (limit // 8 if is_viewed else 0)))

    def may_start_at(self, lane: Lane) -> float:
        """When, on the monotonic clock, the shop's pace lets a fetch of the lane begin."""
        return max(self.pace.ready_at(), self.pace.probe_at(urgent=lane == Lane.WAITING), self._bulk_wait_ends(lane))

    def _bulk_wait_ends(self, lane: Lane) -> float:
        """Checks wait for a bulk reply that may answer them. What an event asked for waits only briefly."""
        if self.bulk_lane is None or not self.bulk_lane <= lane < Lane.CRAWL:
            return -math.inf
        return self.bulk_lent_at + _MAX_WAIT_FOR_BULK if lane == Lane.ASKED else math.inf

    def should_look_for_sources(self, now: float) -> bool:
        return self.looked_for_sources_at is None or age(self.looked_for_sources_at, now) > DAY

    def has_pending_bulk(self, now: float) -> bool:
        is_open = self.takes_bulk and self.bulk_lane is None
        return is_open and any(one.pending and not one.record.is_resting(now) for one in self.sources.values())

    @property
    def work_in_hand(self) -> int:
        """Its leases whose results are not stored yet, and any request to a source that is about to follow."""
        has_bulk = self.bulk_lane is not None or (self.has_pending_bulk(clock.now()) and not self.edit.paused)
        return len(self.busy_offers) + len(self.busy_tasks) + has_bulk

    @property
    def takes_bulk(self) -> bool:
        rule = self.edit.rule
        return not (self.pace.pause or (rule and (rule.browser or rule.steps)))

    def ready_in(self, lane: Lane, now: float) -> float:
        """Seconds until the lane may have a lease, given room. `now` is by the wall clock."""
        has_own_work = (
            self.one_off_reads if lane == Lane.WAITING else lane == Lane.TRACKED and self.has_pending_bulk(now)
        )
        due = -math.inf if has_own_work else self.due[lane]
        return max(due - now, self.may_start_at(lane) - time.monotonic())

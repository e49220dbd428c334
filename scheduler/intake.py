"""Accepts browse and search events from the API.

Each raises its offers' demand (how often they are viewed), and queues a check of those that are stale by saving their
plans. `leases/dispatcher.py` takes the checks from that queue.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import structlog
from sqlalchemy import Connection, func, select

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core import clock
from pricewire.core.errors import Overloaded
from pricewire.core.messages.base import new_id
from pricewire.core.messages.events import BrowseEvent, Event
from pricewire.core.messages.notices import Notice, OffersLinked, SearchMade
from pricewire.core.people import Actor
from pricewire.core.settings import Settings
from pricewire.runtime import metrics
from pricewire.runtime.tasks import Batcher
from pricewire.scheduler.offers.lists import add_to_lists
from pricewire.scheduler.queue.plan import Lane, OfferPlan
from pricewire.scheduler.queue.store import UNSAVED, VIEW_COLUMNS, PlanStore
from pricewire.storage.database import Database
from pricewire.storage.products import products_of
from pricewire.storage.tables.scheduler import offer_plans

log = structlog.get_logger()
# The share of a view that goes to the same product at other shops, and to a search's first result.
_INDIRECT_VIEW = 0.5
_MAX_SIBLINGS = 50
_RETRY_AFTER = 5.0
_ROWS_COUNTED_PER_SECOND = 1e6

_BACKLOG = select(func.count()).where(offer_plans.c.lane <= Lane.ASKED.value, offer_plans.c.due_at.is_not(None))


@dataclass(frozen=True)
class _Submission:
    events: Sequence[Event]
    sender: Actor
    lane: Lane
    at: float
    trace: str


_Siblings = dict[tuple[str, int], list[OfferPlan]]


class _View(NamedTuple):
    plan: OfferPlan
    weight: float
    lane: Lane
    fresh_after: float


class Intake:
    """Turns events into queued checks. Events that arrive together are written in one transaction."""

    def __init__(self, settings: Settings, database: Database, bus: Bus, store: PlanStore) -> None:
        self._settings = settings
        self._bus = bus
        self._store = store
        self._batchers: dict[bool, Batcher[_Submission, bool]] = {
            waiting: Batcher(lambda batch: database.write_short(self._write, batch), 200, urgent=waiting)
            for waiting in (True, False)
        }
        self._backlog = 0
        self._counted_at = -math.inf

    async def accept(self, sender: Actor, events: Sequence[Event], *, waiting: bool, at: float | None) -> str:
        """Store all of the events or, if the queue is full, none. Returns the trace id of what they cause."""
        submission = _Submission(events, sender, Lane.WAITING if waiting else Lane.ASKED, at or clock.now(), new_id())
        if not await self._batchers[waiting].submit(submission):
            full = f"the queue is full: {self._settings.queue_limit} checks are waiting (PRICEWIRE_QUEUE_LIMIT)"
            raise Overloaded(full, _RETRY_AFTER)
        browses = [event.url for event in events if event.type == "browse"]
        metrics.EVENTS.labels("browse").inc(len(browses))
        metrics.EVENTS.labels("search").inc(len(events) - len(browses))
        log.info("viewed", trace=submission.trace, events=len(events), url=browses[0] if browses else None)
        return submission.trace

    def _write(self, connection: Connection, batch: list[_Submission]) -> list[bool]:
        now = clock.now()
        urls = dict.fromkeys(url for submission in batch for event in submission.events for url in _urls(event))
        plans = self._store.load_or_new(connection, urls)
        siblings = self._siblings(connection, batch, plans)
        self._recount_if_needed(connection, len(plans) + sum(map(len, siblings.values())))
        accepted, touched = [], []
        for submission in batch:
            views = [view for event in submission.events for view in self._views(event, submission, plans, siblings)]
            queued = len({view.plan.url for view in views if _joins_queue(view)})
            accepted.append(queued == 0 or self._backlog + queued <= self._settings.queue_limit)
            if accepted[-1]:
                self._backlog += queued
                for plan, weight, lane, fresh_after in views:
                    plan.count_view(weight, now)
                    plan.request_check(lane, fresh_after, now, submission.trace)
                    touched.append(plan)
        self._store.save(connection, touched, now, VIEW_COLUMNS)
        stored = [submission for submission, fits in zip(batch, accepted, strict=True) if fits]
        named = ((one.sender.person, plans[url].id) for one in stored for event in one.events for url in _urls(event))
        add_to_lists(connection, named, now)
        self._bus.stage(connection, NOTICES, list(_notices(stored, plans)))
        return accepted

    def _views(
        self, event: Event, submission: _Submission, plans: dict[str, OfferPlan], siblings: _Siblings
    ) -> list[_View]:
        fresh_after = submission.at - (self._settings.max_age if event.max_age is None else event.max_age)
        if not isinstance(event, BrowseEvent):
            ranked = enumerate(dict.fromkeys(event.urls), start=1)
            return [_View(plans[url], _INDIRECT_VIEW / rank, Lane.ASKED, fresh_after) for rank, url in ranked]
        plan = plans[event.url]
        views = [_View(plan, 1.0, submission.lane, fresh_after)]
        others = siblings.get((submission.sender.person, plan.id), ())
        if event.also or others:
            same_product = {other.url: other for other in (*(plans[url] for url in event.also), *others)}
            views += [
                _View(other, _INDIRECT_VIEW, Lane.ASKED, fresh_after)
                for other in same_product.values()
                if other is not plan
            ]
        return views

    def _siblings(self, connection: Connection, batch: list[_Submission], plans: dict[str, OfferPlan]) -> _Siblings:
        """For each person and offer that they browsed, the plans of that product's offers at other shops."""
        browsed: defaultdict[str, set[int]] = defaultdict(set)
        for submission in batch:
            browsed[submission.sender.person] |= {
                plans[one.url].id for one in submission.events if one.type == "browse"
            }
        products = {
            (person, offer_id): members
            for person, offer_ids in browsed.items()
            for offer_id, members in products_of(connection, offer_ids - {UNSAVED}, person).items()
            if len(members) > 1
        }
        known = {plan.id: plan for plan in plans.values()}
        known = self._store.load(connection, set().union(*products.values()) - known.keys()) | known
        siblings = {}
        for (person, offer_id), members in products.items():
            others = (known[one] for one in sorted(members) if one in known)
            siblings[person, offer_id] = [other for other in others if other.shop != known[offer_id].shop][
                :_MAX_SIBLINGS
            ]
        return siblings

    def _recount_if_needed(self, connection: Connection, arriving: int) -> None:
        """Count the queued checks again if the running total is old or near the limit. Counting is a scan, so it is
        rare.
        """
        now = time.monotonic()
        since = now - self._counted_at
        looks_full = self._backlog + arriving > self._settings.queue_limit
        if since > 30 or (looks_full and since > self._backlog / _ROWS_COUNTED_PER_SECOND):
            self._backlog, self._counted_at = connection.execute(_BACKLOG).scalar_one(), now


def _urls(event: Event) -> tuple[str, ...]:
    return (event.url, *event.also) if isinstance(event, BrowseEvent) else event.urls


def _joins_queue(view: _View) -> bool:
    return (view.plan.lane is None or view.plan.lane > Lane.ASKED) and view.plan.needs_check(view.fresh_after)


def _notices(submissions: Sequence[_Submission], plans: dict[str, OfferPlan]) -> Iterator[Notice]:
    events = [(submission.sender, event) for submission in submissions for event in submission.events]
    for person, query in dict.fromkeys((sender.person, one.query) for sender, one in events if one.type == "search"):
        yield SearchMade(query=query, person=person)
    for sender, urls in dict.fromkeys(
        (sender, _urls(one)) for sender, one in events if one.type == "browse" and one.also
    ):
        offer_ids = tuple(dict.fromkeys(plans[url].id for url in urls))
        yield OffersLinked(offer_ids=offer_ids, by="event", person=None if sender.is_admin else sender.person)

"""Accepts browse and search events from the API.

Each raises its offers' demand (how often they are viewed), and queues a check of those that are stale by saving their
plans. `leases/dispatcher.py` takes the checks from that queue.
"""

import math
import time
from collections.abc import Collection, Iterator, Sequence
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
from pricewire.core.messages.notices import Notice, OffersLinked, Searched
from pricewire.core.settings import Settings
from pricewire.runtime import metrics
from pricewire.runtime.tasks import Batcher
from pricewire.scheduler.queue.plan import Lane, OfferPlan
from pricewire.scheduler.queue.store import UNSAVED, VIEW_COLUMNS, PlanStore
from pricewire.storage.database import Database
from pricewire.storage.offers import find_offers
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
    lane: Lane
    at: float
    trace: str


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
        self._batcher: Batcher[_Submission, bool] = Batcher(lambda batch: database.write_short(self._write, batch), 200)
        self._backlog = 0
        self._counted_at = -math.inf

    async def accept(self, events: Sequence[Event], *, waiting: bool = False, at: float | None = None) -> str:
        """Store all of the events or, if the queue is full, none. Returns the trace id of what they cause."""
        submission = _Submission(events, Lane.WAITING if waiting else Lane.ASKED, at or clock.now(), new_id())
        if not await self._batcher.submit(submission):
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
        siblings = self._siblings(connection, plans.values())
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
        self._bus.stage(connection, NOTICES, list(_notices(connection, stored)))
        return accepted

    def _views(
        self, event: Event, submission: _Submission, plans: dict[str, OfferPlan], siblings: dict[int, list[OfferPlan]]
    ) -> list[_View]:
        fresh_after = submission.at - (self._settings.max_age if event.max_age is None else event.max_age)
        if not isinstance(event, BrowseEvent):
            ranked = enumerate(dict.fromkeys(event.urls), start=1)
            return [_View(plans[url], _INDIRECT_VIEW / rank, Lane.ASKED, fresh_after) for rank, url in ranked]
        plan = plans[event.url]
        views = [_View(plan, 1.0, submission.lane, fresh_after)]
        if event.also or plan.id in siblings:
            same_product = {
                other.url: other for other in (*(plans[url] for url in event.also), *siblings.get(plan.id, ()))
            }
            views += [
                _View(other, _INDIRECT_VIEW, Lane.ASKED, fresh_after)
                for other in same_product.values()
                if other is not plan
            ]
        return views

    def _siblings(self, connection: Connection, plans: Collection[OfferPlan]) -> dict[int, list[OfferPlan]]:
        """For each offer that is part of a product, the plans of that product's offers at other shops."""
        known = {plan.id: plan for plan in plans if plan.id != UNSAVED}
        products = {one: members for one, members in products_of(connection, known).items() if len(members) > 1}
        everyone = self._store.load(connection, set().union(*products.values()) - known.keys()) | known
        siblings = {}
        for offer_id, members in products.items():
            others = (everyone[one] for one in sorted(members) if one in everyone)
            siblings[offer_id] = [other for other in others if other.shop != known[offer_id].shop][:_MAX_SIBLINGS]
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


def _notices(connection: Connection, submissions: Sequence[_Submission]) -> Iterator[Notice]:
    events = [event for submission in submissions for event in submission.events]
    yield from (Searched(query=query) for query in {event.query for event in events if event.type == "search"})
    links = dict.fromkeys(_urls(event) for event in events if event.type == "browse" and event.also)
    ids = find_offers(connection, {url for urls in links for url in urls})
    yield from (OffersLinked(offer_ids=tuple(dict.fromkeys(ids[url] for url in urls)), by="event") for urls in links)

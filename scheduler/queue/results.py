"""Applying results to the queue: the next check, a retry, a move, or a new offer that a crawl found."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, update

from pricewire.bus import Bus
from pricewire.bus.topics import QUEUED, RESULTS
from pricewire.core.messages.crawl import NO_CRAWL
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.reading import Reading
from pricewire.core.urls import canonical_url
from pricewire.scheduler.offers.lists import list_crawled
from pricewire.scheduler.offers.moves import move_offer
from pricewire.scheduler.offers.rules import load_rules
from pricewire.scheduler.queue.plan import Lane, OfferPlan
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.sql import delete_in, update_rows, upsert_rows
from pricewire.storage.tables.scheduler import crawl_tasks, fetch_cache, shops

_ADD_TO_PRIOR = (
    update(shops)
    .where(shops.c.name == bindparam("shop"))
    .values(changes=shops.c.changes + bindparam("more_changes"), watched=shops.c.watched + bindparam("more_watched"))
)


class ResultRecorder:
    def __init__(self, bus: Bus, store: PlanStore) -> None:
        self._bus = bus
        self._store = store

    def record(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        self._record_prices(connection, [result for result in results if result.purpose is LeasePurpose.PRICE], now)
        self._record_pages(connection, [result for result in results if result.purpose is LeasePurpose.CRAWL], now)

    def store_reading(self, connection: Connection, url: str, reading: Reading, sequence: int, now: float) -> None:
        plan = self._store.load_or_make(connection, [url], now)[url]
        self._bus.stage(connection, RESULTS, [as_price_result(plan, reading, sequence)])

    def _record_prices(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        if not results:
            return
        plans = self._store.load(connection, {result.offer_id for result in results if result.offer_id is not None})
        policy = self._store.policy(connection)
        learned: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        moves, cache_entries = {}, {}
        for result in results:
            plan = plans.get(result.offer_id or 0)
            if plan is None or result.sequence <= plan.sequence:
                continue  # a repeat, or a late answer
            changes, watched = plan.changes, plan.watched
            plan.record(result, policy, now)
            learned[plan.shop][0] += plan.changes - changes
            learned[plan.shop][1] += plan.watched - watched
            if result.cache_entry is not None:
                cache_entries[plan.id] = result.cache_entry
            if result.moved_to:
                moves[plan.id] = canonical_url(result.moved_to)
        self._store.save(connection, plans.values(), now)
        _save_cache_entries(connection, cache_entries)
        priors = [
            {"shop": shop, "more_changes": changes, "more_watched": watched}
            for shop, (changes, watched) in sorted(learned.items())
            if watched
        ]
        if priors:
            connection.execute(_ADD_TO_PRIOR, priors)
        for offer_id, url in moves.items():
            move_offer(connection, self._bus, self._store, offer_id, url, now)

    def _record_pages(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        if not results:
            return
        if retried := [result for result in results if result.will_retry]:
            policy = self._store.policy(connection)
            rows = [
                {"id": result.task_id, "attempt": result.attempt + 1, "due_at": now + policy.retry_in(result)}
                for result in retried
            ]
            update_rows(connection, crawl_tasks, rows)
            self._bus.signal_on_commit(connection, QUEUED, [(result.shop, Lane.CRAWL.value, now) for result in retried])
        delete_in(connection, crawl_tasks.c.id, [result.task_id for result in results if not result.will_retry])
        self._make_crawled_offers(connection, [result for result in results if result.reading.status.succeeded], now)

    def _make_crawled_offers(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        found = {canonical_url(result.reading.url or result.url): result for result in results}
        plans = self._store.load_or_make(connection, found, now)
        with_own_rule = load_rules(connection, {plan.id for plan in plans.values()})
        orders = {url: result.order for url, result in found.items() if result.order}
        crawled = [plans[url] for url, order in orders.items() if order.crawl_id != NO_CRAWL]
        list_crawled(connection, crawled, [plans[url] for url, order in orders.items() if order.track], now)
        staged = []
        for url, result in found.items():
            plan = plans[url]
            if result.order:
                plan.count_view(max(0.0, result.order.demand - plan.views_at(now)), now)
            if plan.paused or plan.id in with_own_rule:  # the crawl read the page without the offer's own rule
                continue
            staged.append(as_price_result(plan, result.reading, result.sequence))
            # Record it now, or a tracked offer would be fetched again before the staged result is handled.
            if result.sequence > plan.sequence:
                plan.record(staged[-1], self._store.policy(connection), now)
        self._store.save(connection, plans.values(), now)
        self._bus.stage(connection, RESULTS, staged)


def _save_cache_entries(connection: Connection, entries: dict[int, str]) -> None:
    upsert_rows(connection, fetch_cache, [{"offer_id": one, "entry": entry} for one, entry in entries.items() if entry])
    delete_in(connection, fetch_cache.c.offer_id, [one for one, entry in entries.items() if not entry])


def as_price_result(plan: OfferPlan, reading: Reading, sequence: int) -> Result:
    """Wrap a reading from a crawl, a source or a person's browser as an offer's result, the kind that ingest stores."""
    return Result(
        token="",
        sequence=sequence,
        purpose=LeasePurpose.PRICE,
        url=plan.url,
        shop=plan.shop,
        offer_id=plan.id,
        reading=reading,
    )

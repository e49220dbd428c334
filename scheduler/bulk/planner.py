"""Chooses, by cost, whether the head of a shop's queue is checked by its page or by a request to a source."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row

from pricewire.core import clock
from pricewire.core.messages.bulk import BulkOrder
from pricewire.scheduler.bulk import queries
from pricewire.scheduler.bulk.agreement import ANSWERABLE
from pricewire.scheduler.bulk.registry import SourceRegistry
from pricewire.scheduler.bulk.source import BulkSource
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.shops.state import ShopState
from pricewire.storage.database import Database

QueuedOffer = Row[*tuple[Any, ...]]
_BULK_LANES = (Lane.ASKED, Lane.TRACKED, Lane.BACKGROUND)
_COUNTING_SHARE = 0.01
"""At most this share of the time goes into counting the offers of a shop that have no source."""
_COUNTING_BURST = 1.0
"""Seconds of counting that may be saved up, so that the end of one round does not hold up the next one's search."""


class BulkChoice(NamedTuple):
    order: BulkOrder | None
    pages: int
    """Without an order: how many of the first offers may go to their pages before the choice is made again."""


class BulkPlanner:
    def __init__(self, database: Database, registry: SourceRegistry) -> None:
        self._database = database
        self._registry = registry

    async def choose(self, shop: ShopState, lane: Lane, due: Sequence[QueuedOffer]) -> BulkChoice:
        if lane not in _BULK_LANES or shop.bulk_lane is not None or not shop.takes_bulk:
            return BulkChoice(None, len(due))
        sources = self._registry.usable(shop)
        if lane != Lane.ASKED:
            for source in sources.values():
                if source.pending:
                    return BulkChoice(source.order(list(source.pending)), 0)
        if not due:
            return BulkChoice(None, 0)
        first, now = due[0], clock.now()
        if first.bulk_source is None and (first.bulk_until or first.priced_at is None) and not first.rule:
            order = await self._search(shop, lane, sources, is_first_visit=first.priced_at is None)
        else:
            order = (
                await self._ask(shop, lane, sources[first.bulk_source], first)
                if _is_answerable(first, sources, now)
                else None
            )
        following = (at for at, row in enumerate(due) if at and _is_answerable(row, sources, now))
        return BulkChoice(order, next(following, len(due)))

    async def _ask(self, shop: ShopState, lane: Lane, source: BulkSource, first: QueuedOffer) -> BulkOrder | None:
        where, needed = (shop.name, source.name), source.min_offers
        if source.takes_ids:
            ids = await self._database.peek(queries.timely_ids, *where, lane, source.record.batch_size)
            return source.order(ids) if len(ids) >= min(needed, source.record.batch_size) else None
        timely = await self._database.peek(queries.count_in_part, *where, first.bulk_place, lane, needed)
        return source.order([first.bulk_place]) if timely >= needed else None

    async def _search(
        self, shop: ShopState, lane: Lane, sources: dict[str, BulkSource], *, is_first_visit: bool
    ) -> BulkOrder | None:
        """The next request that looks for the offers which have no source, if enough of them are waiting."""
        searching = next((source for source in sources.values() if source.search), None)
        # An offer's SKU is not known before its first visit.
        searchable = [
            one
            for one in sources.values()
            if one.record.hint.parts or (one.record.hint.keyed_by and not is_first_visit)
        ]
        began, now = time.monotonic(), clock.now()
        if not searchable or (began < shop.next_count_at and not searching):
            return None
        unplaced = await self._database.peek(queries.count_unplaced, shop.name, lane)
        if searching and searching.search:
            if unplaced > 1:
                return searching.order([searching.search.frontier[0]])
            await self._registry.end_search(shop, searching, lane)
            return None
        for source in searchable:
            if unplaced < source.offers_for_search(now):
                continue
            if not (keyed_by := source.record.hint.keyed_by):
                source.begin_search(unplaced)
                return source.order(list(source.record.hint.parts))
            placed = await self._database.write(queries.place_by_identifier, shop.name, source.name, lane, keyed_by)
            await self._registry.end_search(shop, source, lane)
            ids = await self._database.peek(queries.timely_ids, shop.name, source.name, lane, source.record.batch_size)
            if placed:
                return source.order(ids) if len(ids) > 1 else None
        earned_from = max(shop.next_count_at, began - _COUNTING_BURST / _COUNTING_SHARE)
        shop.next_count_at = min(earned_from + (time.monotonic() - began) / _COUNTING_SHARE, began + 1.0)
        return None


def _is_answerable(row: QueuedOffer, sources: dict[str, BulkSource], now: float) -> bool:
    return row.bulk_source in sources and row.bulk_state in ANSWERABLE and (row.bulk_until or 0) > now

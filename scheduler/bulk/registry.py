"""The leader's sources: taking them on from hints, and learning from each of their replies."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import structlog
from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.messages.bulk import BulkEntry, BulkOrder, BulkReport, SourceHint, SourceKind
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.reading import Via
from pricewire.core.settings import Settings
from pricewire.scheduler.bulk import queries
from pricewire.scheduler.bulk.entries import EntryRecorder
from pricewire.scheduler.bulk.source import WEEK, BulkSource, SourceRecord
from pricewire.scheduler.leases.ready_queues import ReadyQueues
from pricewire.scheduler.leases.table import ActiveLease
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.store import PlanStore
from pricewire.scheduler.shops.state import ShopState
from pricewire.storage.database import Database
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.scheduler import bulk_sources
from pricewire.storage.transactions import after_commit

log = structlog.get_logger()
_MAX_SOURCES = 20
_PREFERENCE = list(SourceKind)
_FEED, _PROFILE = "Merchant feed", "UCP profile"


class SourceRegistry:
    def __init__(self, settings: Settings, database: Database, bus: Bus, store: PlanStore, queues: ReadyQueues) -> None:
        self._database = database
        self._queues = queues
        self._entries = EntryRecorder(bus, store, settings.audit_interval)

    async def load(self) -> None:
        for row in await self._database.read(lambda connection: connection.execute(select(bulk_sources)).all()):
            self._queues.shop(row.shop).sources[row.name] = BulkSource(SourceRecord.model_validate(row.record))
        self._note_disputes(await self._database.read(queries.open_disputes))

    async def follow_settings(self, shop: ShopState) -> None:
        """Drop the sources that an operator has had forgotten, and take on the feed that they have named."""
        stored = select(bulk_sources.c.name).where(bulk_sources.c.shop == shop.name)
        kept = await self._database.read(lambda connection: set(connection.scalars(stored)))
        if shop.sources.keys() - kept:
            shop.sources = {name: source for name, source in shop.sources.items() if name in kept}
            shop.looked_for_sources_at = None
        if shop.edit.feed:
            hint = SourceHint(kind=SourceKind.FEED, name=_FEED, parts=(shop.edit.feed,))
            await self._database.write(self._add, shop, [hint])

    def usable(self, shop: ShopState) -> dict[str, BulkSource]:
        """The shop's sources that are not resting, the best first."""
        if shop.origin and _PROFILE not in shop.sources:
            hint = SourceHint(kind=SourceKind.UCP_PROFILE, name=_PROFILE, parts=(f"{shop.origin}/.well-known/ucp",))
            shop.sources[_PROFILE] = BulkSource(SourceRecord(hint=hint))
        now = clock.now()
        awake = (source for source in shop.sources.values() if not source.record.is_resting(now))
        return {source.name: source for source in sorted(awake, key=lambda source: _PREFERENCE.index(source.kind))}

    def record_pages(self, connection: Connection, results: Sequence[Result]) -> None:
        """Take on the sources that results point to, and compare their readings with the sources' entries."""
        compared, usable = [], set[tuple[str, str]]()
        for result in results:
            shop = self._queues.shops.get(result.shop)
            if shop is None or not result.token:
                continue
            if result.sources:
                self._add(connection, shop, [found.hint for found in result.sources])
            if result.purpose is LeasePurpose.PRICE and result.ends_check and shop.sources.keys() - {_PROFILE}:
                compared.append(result)
                usable |= {(shop.name, name) for name in self.usable(shop)} if result.sources else set()
        if compared:
            after_commit(
                connection, partial(self._note_disputes, self._entries.record_pages(connection, compared, usable))
            )

    async def record_entries(self, active: ActiveLease, entries: Sequence[BulkEntry]) -> None:
        lease, shop = active.lease, active.shop
        if lease.bulk and (source := shop.sources.get(lease.bulk.source)) and not active.outcome.disagrees_on:
            write = partial(
                self._entries.record_entries, lease=lease, source=source, entries=entries, busy=shop.busy_offers
            )
            active.outcome.add(await self._database.write_short(write))

    async def record_reply(self, active: ActiveLease, report: BulkReport) -> None:
        """Learn from a bulk lease that has ended."""
        shop, order, outcome, now = active.shop, active.lease.bulk, active.outcome, clock.now()
        if order is None or (source := shop.sources.get(order.source)) is None:
            return
        shop.pace.count_requests(active.requests, checks=outcome.answered)
        shop.fetches_by_via += Counter({Via.BULK.value: outcome.answered})
        if outcome.disagrees_on:
            source.record.disagreements += 1
            rest = min(clock.DAY * 2 ** min(source.record.disagreements - 1, 5), 4 * WEEK)
            await self._give_up(shop, source, "a page changed and the source did not", rest, recheck=True)
            log.warning("a bulk source disagrees with a page", source=source.name, url=outcome.disagrees_on)
        elif outcome.compared >= 5 and outcome.matched < outcome.compared / 5:
            await self._give_up(shop, source, "its prices are not those of the pages", clock.DAY)
        elif report.problem and report.is_temporary:
            source.pause(report.problem, now)
        elif order.part is None:
            await self._after_ids(active, source, order, report)
        elif report.problem and source.kind is not SourceKind.LISTING and order.part in source.record.hint.parts:
            await self._give_up(shop, source, report.problem, 4 * WEEK if source.name == _PROFILE else WEEK)
        else:
            await self._after_part(active, source, order.part, report)
        await self._database.write(_save, shop, source)

    async def end_search(self, shop: ShopState, source: BulkSource, lane: Lane) -> None:
        source.end_search(await self._database.read(queries.count_unplaced, shop.name, lane), clock.now())
        await self._database.write(_save, shop, source)

    async def _after_part(self, active: ActiveLease, source: BulkSource, part: str, report: BulkReport) -> None:
        record, outcome = source.record, active.outcome
        missing = await self._database.write(self._entries.record_missing, active.lease, outcome)
        source.pending.pop(part, None)
        record.parts[part] = len(outcome.keys)
        record.has_answered |= outcome.placed > 0
        record.failures, record.reason = 0, None
        if source.search:
            if not source.continue_search(part, report, outcome.placed):
                await self.end_search(active.shop, source, active.shop.bulk_lane or Lane.TRACKED)
        elif record.is_complete and outcome.keys:
            # The list has grown past its end.
            grown = (url for url in report.next_parts if url not in record.parts or (missing and not record.parts[url]))
            source.pending |= dict.fromkeys(grown)

    async def _after_ids(self, active: ActiveLease, source: BulkSource, order: BulkOrder, report: BulkReport) -> None:
        asked, got = order.keys, active.outcome.keys
        answered = sum(key in got for key in asked)
        # A few ids may be of products that have gone. Many that are left out at the end were too many.
        is_cut = len(asked) - answered > max(1, len(asked) // 10) and not got.intersection(asked[answered:])
        if (
            len(asked) > 1
            and (is_cut or answered == 0)
            and (answered > 1 or len(asked) >= 5 or not source.record.has_answered)
        ):
            if not source.learn_batch_size(len(asked), answered, was_refused=report.problem is not None):
                await self._give_up(active.shop, source, report.problem or "it does not answer a list of ids", WEEK)
            source.record.has_answered |= answered > 1
            asked = asked[:answered]
        else:
            source.record.has_answered, source.record.failures, source.record.reason = True, 0, None
            await self._database.write(self._entries.record_missing, active.lease, active.outcome, asked)
        for key in asked:
            source.pending.pop(key, None)

    async def _give_up(
        self, shop: ShopState, source: BulkSource, reason: str, rest: float, *, recheck: bool = False
    ) -> None:
        source.give_up(reason, rest, clock.now())
        if recheck:
            # A shop's other sources are likely to be filled from the same place.
            for other in self.usable(shop).values():
                if not other.record.has_answered:
                    other.give_up(f"{source.name} disagreed with a page", rest, clock.now())
        await self._database.write(self._entries.drop_source, shop.name, source.name, recheck=recheck)

    def _add(self, connection: Connection, shop: ShopState, hints: Sequence[SourceHint]) -> None:
        for hint in hints:
            if hint.name not in shop.sources and len(shop.sources) < _MAX_SOURCES:
                shop.sources[hint.name], shop.next_count_at = BulkSource(SourceRecord(hint=hint)), 0.0
                _save(connection, shop, shop.sources[hint.name])

    def _note_disputes(self, disputes: Sequence[tuple[str, str, str]]) -> None:
        for name, source, place in disputes:
            if source in (shop := self._queues.shop(name)).sources:
                shop.sources[source].pending[place] = None
                self._queues.refresh(shop)


def _save(connection: Connection, shop: ShopState, source: BulkSource) -> None:
    if shop.sources.get(source.name) is source:
        row = {"shop": shop.name, "name": source.name, "record": source.record.model_dump(mode="json")}
        upsert_rows(connection, bulk_sources, [row])

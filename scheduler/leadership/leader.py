"""The scheduler that leads: it lends leases, paces the shops, and closes leases as their results come."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from ada_url import URL
from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.bus.topics import CLOCK_SET, COMMANDS, QUEUED, RESULTS, SHOP_CHANGED
from pricewire.core import clock
from pricewire.core.control import (
    Call,
    CheckUrl,
    CountLeases,
    Heartbeat,
    HeartbeatReply,
    LeaseUrl,
    ReleaseLeases,
    ReportEntries,
    ReportRobots,
    ReportSent,
    ShopOnHold,
    StoreReading,
    TakeLeases,
    TakePermit,
)
from pricewire.core.errors import Unavailable
from pricewire.core.messages.bulk import BulkReport
from pricewire.core.messages.commands import Command
from pricewire.core.messages.leases import BotIdentity, Lease, LeasePurpose, Result, Robots
from pricewire.core.reading import Reading
from pricewire.core.settings import Settings
from pricewire.core.urls import canonical_url, shop_of
from pricewire.runtime import metrics
from pricewire.runtime.tasks import Job, give_way, resolve_future, run_periodically, run_together
from pricewire.scheduler import commands
from pricewire.scheduler.bulk.planner import BulkPlanner
from pricewire.scheduler.bulk.registry import SourceRegistry
from pricewire.scheduler.leases.dispatcher import Dispatcher
from pricewire.scheduler.leases.fetchers import record_heartbeat
from pricewire.scheduler.leases.ready_queues import ReadyQueues
from pricewire.scheduler.leases.table import ActiveLease, LeaseTable
from pricewire.scheduler.offers.duplicates import DuplicateMerger
from pricewire.scheduler.offers.removal import forget_old_removals
from pricewire.scheduler.offers.rules import offer_rule
from pricewire.scheduler.queue import maintenance, replanning
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.results import ResultRecorder
from pricewire.scheduler.queue.store import PlanStore
from pricewire.scheduler.shops import edits
from pricewire.scheduler.shops.edits import NO_EDIT
from pricewire.scheduler.shops.pace import PaceState
from pricewire.scheduler.shops.recipes import RecipeRegistry
from pricewire.scheduler.shops.state import OneOffRead, ShopState
from pricewire.storage.database import Database
from pricewire.storage.signing import signing_secret
from pricewire.storage.sql import chunks, upsert_rows
from pricewire.storage.tables.scheduler import shops
from pricewire.storage.transactions import after_commit

log = structlog.get_logger()
_COMMANDS_AT_ONCE = 125
_MAX_CHECK_SECONDS = 2 * clock.MINUTE
_LOOK_AT_CLOCK_EPOCH_EVERY = 2.0


class Leader:
    """The work of the leading scheduler, for one epoch. Each new term of leadership gets a new instance."""

    def __init__(self, settings: Settings, database: Database, bus: Bus, epoch: int) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus
        self._store = PlanStore(settings, bus)
        self._queues = ReadyQueues(settings)
        self._leases = LeaseTable(self._queues, epoch, settings.lease_seconds)
        self._recipes = RecipeRegistry(database, bus)
        self._sources = SourceRegistry(settings, database, bus, self._store, self._queues)
        planner = BulkPlanner(database, self._sources)
        self._dispatcher = Dispatcher(database, self._queues, self._leases, self._recipes, planner)
        self._recorder = ResultRecorder(bus, self._store)
        self._duplicates = DuplicateMerger(database, bus, self._store, self._check)
        self._changed_shops: asyncio.Queue[ShopState] = asyncio.Queue()
        self._unsaved_paces: set[ShopState] = set()
        self._clock_was_set = asyncio.Event()
        self.ready = asyncio.Event()

    async def run(self) -> None:
        jobs: dict[Job, float] = {
            self._expire_leases: min(2.0, self._settings.lease_seconds / 4),
            self._save_paces: 2.0,
            self._poll_queue: 30.0,
            self._poll_shop_settings: 30.0,
            self._promote_overdue_tracked: min(5 * clock.MINUTE, self._settings.tracked_max_age / 20),
            self._fit_budget: 5 * clock.MINUTE,
            self._forget_old_removals: clock.HOUR,
        }
        with (
            self._bus.listening(QUEUED, self._note_work),
            self._bus.listening(SHOP_CHANGED, self._note_change),
            self._bus.listening(CLOCK_SET, self._note_clock_step),
        ):
            try:
                await retry_until_available(self._load_shops)
                await retry_until_available(self._poll_queue)
                self.ready.set()
                await run_together(
                    self._bus.consume(RESULTS, "scheduler", self._record_results),
                    self._bus.consume(COMMANDS, "scheduler.commands", self._handle_commands, urgent=False),
                    self._follow_shop_changes(),
                    self._follow_clock(),
                    self._duplicates.run(),
                    run_periodically(jobs),
                )
            finally:
                self._queues.close()
                with suppress(Unavailable):
                    await self._save_paces()

    async def answer(self, call: Call[Any]) -> Any:
        match call:
            case TakeLeases():
                return await self._dispatcher.lend(call.fetcher, call.limit, call.wait)
            case TakePermit():
                return await self._leases.permit(call.token, self._queues.shop(shop_of(canonical_url(call.url))))
            case ReportSent():
                return self._leases.sent(call.token)
            case Heartbeat():
                return await self._heartbeat(call)
            case ReportRobots():
                return await self._store_robots(call.token, call.shop, call.robots)
            case ReportEntries():
                return await self._sources.record_entries(self._leases.require(call.token), call.entries)
            case ReleaseLeases():
                return self._release(call.tokens)
            case CountLeases():
                return sum(shop.work_in_hand for shop in self._queues.shops.values())
            case CheckUrl():
                return await self._check(call.url, call.explain)
            case LeaseUrl():
                return await self._lease_url(call.url)
            case StoreReading():
                return await self._store_reading(call.url, call.reading)
        raise TypeError(f"the leader has no answer to {type(call).__name__}")

    async def _heartbeat(self, beat: Heartbeat) -> HeartbeatReply:
        self._leases.extend(beat.tokens, time.monotonic())
        self._leases.note_finished(beat, time.monotonic())
        directive = await self._database.write(record_heartbeat, beat, clock.now())
        return HeartbeatReply(directive=directive, next_beat=min(3.0, self._settings.lease_seconds / 5))

    async def _store_robots(self, token: str, shop: str, robots: Robots) -> None:
        active = self._leases.require(token)
        active.requests -= shop == active.shop.name
        now = clock.now()
        self._queues.shop(shop).set_robots(robots, now)
        self._queues.shop(shop).pace.last_start = time.monotonic()  # a Crawl-delay counts from this request too
        self._queues.refresh(self._queues.shop(shop))
        await self._database.write(upsert_rows, shops, [{"name": shop, "robots": robots.model_dump() | {"at": now}}])

    def _release(self, tokens: Sequence[str]) -> None:
        for active in filter(None, map(self._leases.close, tokens)):
            if active.check:
                active.shop.one_off_reads.appendleft(active.check)
            self._lend_again(active)

    async def _check(self, url: str, explain: bool = False) -> Result:
        shop = self._queues.shop(shop_of(url))
        if shop.edit.paused:
            raise Unavailable(f"{shop.name} is paused; `pricewire shops resume {shop.name}` lets it be asked again")
        if (hold := shop.pace.held_until - time.monotonic()) > _MAX_CHECK_SECONDS / 2:
            raise Unavailable(f"{shop.name} has asked us to wait for another {hold:.0f} seconds")
        rule = await self._database.read(offer_rule, url)
        shop.one_off_reads.append(check := OneOffRead(url, rule, explain, asyncio.get_running_loop().create_future()))
        self._queues.refresh(shop)
        try:
            return await asyncio.wait_for(check.result, _MAX_CHECK_SECONDS + 5 * shop.pace.spacing)
        except TimeoutError:
            raise Unavailable(f"no fetcher read {url} in time; `pricewire fetchers` shows if one runs") from None

    async def _lease_url(self, url: str) -> Lease:
        shop = self._queues.shop(shop_of(url))
        if shop.edit.paused or shop.pace.pause or shop.pace.held_until > time.monotonic():
            raise ShopOnHold(f"{shop.name} is paused, down, or has asked us to wait")
        lent: asyncio.Future[Lease] = asyncio.get_running_loop().create_future()

        def grant() -> None:
            if not lent.done():
                fetch = {"purpose": LeasePurpose.ONE_OFF, "url": url, "rule": shop.edit.rule}
                lent.set_result(self._leases.lend("server", shop, clock.now(), None, **fetch))

        shop.permit_waiters.append(grant)
        self._queues.refresh(shop)
        return await lent

    async def _store_reading(self, url: str, reading: Reading) -> None:
        now = clock.now()
        reading = reading.model_copy(update={"url": url, "checked_at": clock.to_datetime(now)})
        await self._database.write(self._recorder.store_reading, url, reading, self._leases.next_sequence(), now)

    async def _record_results(self, results: list[Result]) -> None:
        ended = [(active, result) for result in results if (active := self._close(result))]
        closed = [active for active, _ in ended if not active.lease.bulk]
        for shop in {active.shop for active in closed}:
            self._queues.refresh(shop)

        def write(connection: Connection) -> None:
            # Free the offers before the QUEUED signal is handled, so that one which is due again at once gets leased.
            after_commit(connection, lambda: self._leases.free(*closed))
            now = clock.now()
            self._sources.record_pages(connection, results)
            self._recorder.record(connection, results, now)
            self._recipes.update(connection, results, now)

        try:
            await retry_until_available(self._database.on_disk)  # so that answers and webhooks can go first
            await give_way()
            await retry_until_available(lambda: self._database.write_short(write))
        except Exception:
            # One of the results is unusable, and the bus will retry them singly. Their offers must not stay busy for
            # ever.
            for active, _ in ended:
                asyncio.get_running_loop().call_later(self._settings.lease_seconds, self._lend_again, active)
            raise
        for active, result in ended:
            if active.lease.bulk:
                await self._end_bulk_lease(active, result.bulk or BulkReport(problem=result.reading.detail))
        self._duplicates.add_results(results)

    async def _end_bulk_lease(self, active: ActiveLease, report: BulkReport) -> None:
        try:
            await self._sources.record_reply(active, report)
        except Unavailable as error:
            log.warning("what a bulk reply showed could not be stored", shop=active.shop.name, cause=str(error))
        finally:
            self._lend_again(active)

    def _close(self, result: Result) -> ActiveLease | None:
        if (active := self._leases.close(result.token)) is None:
            return None
        active.shop.pace.learn(result, active.lent_at, time.monotonic())
        if result.purpose is LeasePurpose.PRICE and result.reading.status.succeeded:
            active.shop.pace.count_requests(max(1, active.requests))
        if result.reading.via and result.reading.status.succeeded:
            active.shop.fetches_by_via[result.reading.via.value] += 1
            active.shop.origin = "/".join(result.url.split("/", 3)[:3])
            if result.sources is not None:
                active.shop.looked_for_sources_at = clock.now()
        self._unsaved_paces.add(active.shop)
        if active.check:
            resolve_future(active.check.result, result)
        return active

    async def _handle_commands(self, batch: list[Command]) -> None:
        for some in chunks(batch, _COMMANDS_AT_ONCE):
            await self._database.write_short(commands.handle_commands, self._bus, self._store, some)

    def _lend_again(self, active: ActiveLease) -> None:
        self._leases.free(active)
        active.shop.due = [0.0] * len(Lane)
        self._queues.refresh(active.shop)

    def _note_work(self, queued: list[tuple[str, int, float]]) -> None:
        for name, lane, due_at in queued:
            # A check that an event requested is due at once. Its stored time may be from another scheduler's clock.
            self._queues.note_due(self._queues.shop(name), lane, 0.0 if lane <= Lane.ASKED else due_at)

    async def _poll_queue(self) -> None:
        """Read each shop's earliest due time from the database, in case a QUEUED signal was lost."""
        self._note_work(await self._database.read(maintenance.earliest_due))

    async def _poll_shop_settings(self) -> None:
        """Read shops' settings from the database, in case a SHOP_CHANGED signal was lost."""
        stored = await self._database.read(edits.all_edits)
        for name in stored.keys() | {shop.name for shop in self._queues.shops.values() if shop.edit != NO_EDIT}:
            if self._queues.shop(name).edit != stored.get(name, NO_EDIT):
                self._note_change(name)

    def _note_clock_step(self, clock_epoch: int) -> None:
        self._leases.count_from(clock_epoch)
        self._clock_was_set.set()

    async def _follow_clock(self) -> None:
        while True:
            was_set = self._clock_was_set.is_set()
            self._clock_was_set.clear()
            clock_epoch, replanned_epoch = await retry_until_available(
                lambda: self._database.read(replanning.clock_epochs)
            )
            self._leases.count_from(clock_epoch)
            if replanned_epoch < clock_epoch:
                await retry_until_available(partial(replanning.replan, self._database, self._store, clock_epoch))
                await retry_until_available(self._poll_queue)
            for shop in self._queues.shops.values() if was_set else ():
                self._queues.refresh(shop)  # its timer was set by the old clock
                if shop.pace.pause or shop.pace.held_until > time.monotonic():
                    self._unsaved_paces.add(shop)
            with suppress(TimeoutError):  # signals may be lost
                await asyncio.wait_for(self._clock_was_set.wait(), _LOOK_AT_CLOCK_EPOCH_EVERY)

    async def _expire_leases(self) -> None:
        lost = self._leases.expired(time.monotonic())
        for active in lost:
            self._leases.close(active.lease.token)
            log.warning("lease lost", fetcher=active.fetcher, url=active.lease.url, trace=active.lease.trace)
            metrics.LEASES_LOST.inc()
            if active.lease.bulk and (source := active.shop.sources.get(active.lease.bulk.source)):
                source.pause("the fetcher that asked it fell silent", clock.now())
            if active.check:
                resolve_future(active.check.result, None, Unavailable(f"the fetcher {active.fetcher} fell silent"))
        try:
            # A result that the bus is slow to bring is no fault of its page's.
            unfinished = [active.lease for active in lost if not active.is_finished]
            if leases := [lease for lease in unfinished if lease.offer_id or lease.task_id]:
                await self._database.write(maintenance.count_lost, self._bus, leases)
        finally:
            for active in lost:
                self._lend_again(active)

    async def _promote_overdue_tracked(self) -> None:
        await self._database.write(
            maintenance.promote_overdue_tracked, self._bus, self._settings.tracked_max_age, clock.now()
        )

    async def _forget_old_removals(self) -> None:
        await self._database.write(forget_old_removals)

    async def _fit_budget(self) -> None:
        least_gain = await self._database.read(maintenance.least_gain_for, self._settings.recheck_budget)
        await self._database.write(maintenance.set_least_gain, least_gain)

    async def _load_shops(self) -> None:
        for row in await self._database.read(lambda connection: connection.execute(select(shops)).all()):
            shop = self._queues.shop(row.name)
            shop.configure(row, self._settings)
            shop.fetches_by_via = Counter(row.fetches_by_via or {})
            if row.pace or row.robots:
                shop.pace.resume(PaceState.model_validate(row.pace or {}), time.monotonic())
        await self._recipes.load()
        await self._sources.load()
        for shop in [shop for shop in self._queues.shops.values() if shop.edit.feed]:
            await self._sources.follow_settings(shop)
        if (public := self._settings.public_url or "").lower().startswith("https://"):
            secret = await self._database.write(signing_secret)
            self._leases.identity = BotIdentity(agent=URL(public).origin, secret=secret)

    def _note_change(self, name: str) -> None:
        shop = self._queues.shop(name)
        shop.unread_changes += 1
        self._queues.refresh(shop)
        self._changed_shops.put_nowait(shop)

    async def _follow_shop_changes(self) -> None:
        while True:
            shop = await self._changed_shops.get()
            await retry_until_available(partial(self._reload_shop, shop))
            shop.unread_changes -= 1
            self._queues.refresh(shop)

    async def _reload_shop(self, shop: ShopState) -> None:
        query = select(shops).where(shops.c.name == shop.name)
        if row := await self._database.read(lambda connection: connection.execute(query).first()):
            shop.configure(row, self._settings)
        await self._recipes.load(shop.name)
        await self._sources.follow_settings(shop)

    async def _save_paces(self) -> None:
        unsaved, self._unsaved_paces = self._unsaved_paces, set()
        rows = [
            {"name": shop.name, "pace": shop.pace.state().model_dump(), "fetches_by_via": dict(shop.fetches_by_via)}
            for shop in sorted(unsaved, key=lambda shop: shop.name)
        ]
        if rows:
            await self._database.write(upsert_rows, shops, rows)

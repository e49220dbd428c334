"""The scheduler that leads: it lends leases, paces the shops, and closes leases as their results come."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.bus.processing import persist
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
    ReportRobots,
    ReportSent,
    ShopOnHold,
    StoreReading,
    TakeLeases,
    TakePermit,
)
from pricewire.core.errors import Unavailable
from pricewire.core.messages.commands import Command
from pricewire.core.messages.leases import Lease, Purpose, Result, Robots
from pricewire.core.reading import Reading
from pricewire.core.settings import Settings
from pricewire.core.urls import canonical_url, shop_of
from pricewire.runtime import metrics
from pricewire.runtime.tasks import Job, run_periodically, run_together, settle_future
from pricewire.scheduler import commands
from pricewire.scheduler.leases.dispatcher import Lender
from pricewire.scheduler.leases.fetchers import record_heartbeat
from pricewire.scheduler.leases.ready_queues import Board
from pricewire.scheduler.leases.table import Ledger, Loan
from pricewire.scheduler.offers.duplicates import CopyMerger
from pricewire.scheduler.offers.rules import offer_rule
from pricewire.scheduler.queue import maintenance, replanning
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.results import Settlement
from pricewire.scheduler.queue.store import PlanStore
from pricewire.scheduler.shops import edits
from pricewire.scheduler.shops.edits import NO_EDIT
from pricewire.scheduler.shops.pace import PaceState
from pricewire.scheduler.shops.recipes import RecipeBook
from pricewire.scheduler.shops.state import Check, Shop
from pricewire.storage.database import Database, after_commit
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.scheduler import shops

log = structlog.get_logger()
_LONGEST_CHECK = 2 * clock.MINUTE
_LOOK_AT_CLOCK_EPOCH_EVERY = 2.0


class Leader:
    """The work of the leading scheduler, for one epoch. Each new term of leadership gets a new instance."""

    def __init__(self, settings: Settings, database: Database, bus: Bus, epoch: int) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus
        self._store = PlanStore(settings, bus)
        self._board = Board(settings)
        self._ledger = Ledger(self._board, epoch, settings.lease_seconds)
        self._recipes = RecipeBook(database, bus)
        self._lender = Lender(database, self._board, self._ledger, self._recipes)
        self._settlement = Settlement(bus, self._store)
        self._copies = CopyMerger(database, bus, self._store, self._check)
        self._changed_shops: asyncio.Queue[Shop] = asyncio.Queue()
        self._unsaved_paces: set[Shop] = set()
        self._clock_was_set = asyncio.Event()
        self.ready = asyncio.Event()

    async def run(self) -> None:
        jobs: dict[Job, float] = {
            self._expire_leases: min(2.0, self._settings.lease_seconds / 4),
            self._save_paces: 2.0,
            self._look_for_work: 30.0,
            self._look_for_changes: 30.0,
            self._keep_tracked_promise: min(5 * clock.MINUTE, self._settings.tracked_max_age / 20),
            self._fit_budget: 5 * clock.MINUTE,
        }
        with (
            self._bus.listening(QUEUED, self._note_work),
            self._bus.listening(SHOP_CHANGED, self._note_change),
            self._bus.listening(CLOCK_SET, self._note_clock_step),
        ):
            try:
                await persist(self._load_shops)
                await persist(self._look_for_work)
                self.ready.set()
                await run_together(
                    self._bus.consume(RESULTS, "scheduler", self._settle),
                    self._bus.consume(COMMANDS, "scheduler.commands", self._obey),
                    self._follow_shop_changes(),
                    self._follow_clock(),
                    self._copies.run(),
                    run_periodically(jobs),
                )
            finally:
                self._board.close()
                with suppress(Unavailable):
                    await self._save_paces()

    async def answer(self, call: Call[Any]) -> Any:
        match call:
            case TakeLeases():
                return await self._lender.lend(call.fetcher, call.limit, call.wait)
            case TakePermit():
                return await self._ledger.permit(call.token, self._board.shop(shop_of(canonical_url(call.url))))
            case ReportSent():
                return self._ledger.sent(call.token)
            case Heartbeat():
                return await self._heartbeat(call)
            case ReportRobots():
                return await self._store_robots(call.token, call.shop, call.robots)
            case ReleaseLeases():
                return self._release(call.tokens)
            case CountLeases():
                return sum(len(shop.busy_offers) + len(shop.busy_tasks) for shop in self._board.shops.values())
            case CheckUrl():
                return await self._check(call.url, call.explain)
            case LeaseUrl():
                return await self._lease_url(call.url)
            case StoreReading():
                return await self._store_reading(call.url, call.reading)
        raise TypeError(f"the leader has no answer to {type(call).__name__}")

    async def _heartbeat(self, beat: Heartbeat) -> HeartbeatReply:
        self._ledger.extend(beat.tokens, time.monotonic())
        directive = await self._database.write(record_heartbeat, beat, clock.now())
        return HeartbeatReply(directive=directive, next_beat=min(3.0, self._settings.lease_seconds / 5))

    async def _store_robots(self, token: str, shop: str, robots: Robots) -> None:
        loan = self._ledger.require(token)
        loan.requests -= shop == loan.shop.name
        now = clock.now()
        self._board.shop(shop).set_robots(robots, now)
        self._board.shop(shop).pace.last_start = time.monotonic()  # a Crawl-delay counts from this request too
        self._board.review(self._board.shop(shop))
        await self._database.write(upsert_rows, shops, [{"name": shop, "robots": robots.model_dump() | {"at": now}}])

    def _release(self, tokens: Sequence[str]) -> None:
        for loan in filter(None, map(self._ledger.close, tokens)):
            if loan.check:
                loan.shop.checks.appendleft(loan.check)
            self._lend_again(loan)

    async def _check(self, url: str, explain: bool = False) -> Result:
        shop = self._board.shop(shop_of(url))
        if shop.edit.paused:
            raise Unavailable(f"{shop.name} is paused; `pricewire shops resume {shop.name}` lets it be asked again")
        if (hold := shop.pace.held_until - time.monotonic()) > _LONGEST_CHECK / 2:
            raise Unavailable(f"{shop.name} has asked us to wait for another {hold:.0f} seconds")
        rule = await self._database.read(offer_rule, url)
        shop.checks.append(check := Check(url, rule, explain, asyncio.get_running_loop().create_future()))
        self._board.review(shop)
        try:
            return await asyncio.wait_for(check.result, _LONGEST_CHECK + 5 * shop.pace.spacing)
        except TimeoutError:
            raise Unavailable(f"no fetcher read {url} in time; `pricewire fetchers` shows if one runs") from None

    async def _lease_url(self, url: str) -> Lease:
        shop = self._board.shop(shop_of(url))
        if shop.edit.paused or shop.pace.pause or shop.pace.held_until > time.monotonic():
            raise ShopOnHold(f"{shop.name} is paused, down, or has asked us to wait")
        lent: asyncio.Future[Lease] = asyncio.get_running_loop().create_future()

        def grant() -> None:
            if not lent.done():
                fetch = {"purpose": Purpose.CHECK, "url": url, "rule": shop.edit.rule}
                lent.set_result(self._ledger.lend("server", shop, clock.now(), None, **fetch))

        shop.permit_waiters.append(grant)
        self._board.review(shop)
        return await lent

    async def _store_reading(self, url: str, reading: Reading) -> None:
        now = clock.now()
        reading = reading.model_copy(update={"url": url, "checked_at": clock.to_datetime(now)})
        await self._database.write(self._settlement.adopt, url, reading, self._ledger.next_sequence(), now)

    async def _settle(self, results: list[Result]) -> None:
        closed = [loan for result in results if (loan := self._close(result))]
        for shop in {loan.shop for loan in closed}:
            self._board.review(shop)

        def write(connection: Connection) -> None:
            # Free the offers before the QUEUED signal is handled, so that one which is due again at once gets leased.
            after_commit(connection, lambda: self._ledger.free(*closed))
            now = clock.now()
            self._settlement.settle(connection, results, now)
            self._recipes.update(connection, results, now)

        try:
            await persist(lambda: self._database.write_brief(write))
        except Exception:
            # One of the results is unusable, and the bus will retry them singly. Their offers must not stay busy for
            # ever.
            for loan in closed:
                asyncio.get_running_loop().call_later(self._settings.lease_seconds, self._lend_again, loan)
            raise
        self._copies.note(results)

    def _close(self, result: Result) -> Loan | None:
        if (loan := self._ledger.close(result.token)) is None:
            return None
        loan.shop.pace.learn(result, loan.lent_at, time.monotonic())
        if result.purpose is Purpose.PRICE and result.reading.status.succeeded:
            loan.shop.pace.count_requests(max(1, loan.requests))
        if result.reading.via and result.reading.status.succeeded:
            loan.shop.fetches_by_via[result.reading.via.value] += 1
        self._unsaved_paces.add(loan.shop)
        if loan.check:
            settle_future(loan.check.result, result)
        return loan

    async def _obey(self, batch: list[Command]) -> None:
        await self._database.write_brief(commands.obey, self._bus, self._store, batch)

    def _lend_again(self, loan: Loan) -> None:
        self._ledger.free(loan)
        loan.shop.due = [0.0] * len(Lane)
        self._board.review(loan.shop)

    def _note_work(self, queued: list[tuple[str, int, float]]) -> None:
        for name, lane, due_at in queued:
            # A check that an event requested is due at once. Its stored time may be from another scheduler's clock.
            self._board.note_due(self._board.shop(name), lane, 0.0 if lane <= Lane.ASKED else due_at)

    async def _look_for_work(self) -> None:
        """Read each shop's earliest due time from the database, in case a QUEUED signal was lost."""
        self._note_work(await self._database.read(maintenance.earliest_due))

    async def _look_for_changes(self) -> None:
        """Read shops' settings from the database, in case a SHOP_CHANGED signal was lost."""
        stored = await self._database.read(edits.all_edits)
        for name in stored.keys() | {shop.name for shop in self._board.shops.values() if shop.edit != NO_EDIT}:
            if self._board.shop(name).edit != stored.get(name, NO_EDIT):
                self._note_change(name)

    def _note_clock_step(self, clock_epoch: int) -> None:
        self._ledger.count_from(clock_epoch)
        self._clock_was_set.set()

    async def _follow_clock(self) -> None:
        while True:
            was_set = self._clock_was_set.is_set()
            self._clock_was_set.clear()
            clock_epoch, replanned_epoch = await persist(lambda: self._database.read(replanning.clock_epochs))
            self._ledger.count_from(clock_epoch)
            if replanned_epoch < clock_epoch:
                await persist(partial(replanning.replan, self._database, self._store, clock_epoch))
                await persist(self._look_for_work)
            for shop in self._board.shops.values() if was_set else ():
                self._board.review(shop)  # its timer was set by the old clock
                if shop.pace.pause or shop.pace.held_until > time.monotonic():
                    self._unsaved_paces.add(shop)
            with suppress(TimeoutError):  # signals may be lost
                await asyncio.wait_for(self._clock_was_set.wait(), _LOOK_AT_CLOCK_EPOCH_EVERY)

    async def _expire_leases(self) -> None:
        lost = self._ledger.expired(time.monotonic())
        for loan in lost:
            self._ledger.close(loan.lease.token)
            log.warning("lease lost", fetcher=loan.fetcher, url=loan.lease.url, trace=loan.lease.trace)
            metrics.LEASES_LOST.inc()
            if loan.check:
                settle_future(loan.check.result, None, Unavailable(f"the fetcher {loan.fetcher} fell silent"))
        try:
            if leases := [loan.lease for loan in lost if loan.lease.purpose is not Purpose.CHECK]:
                await self._database.write(maintenance.count_lost, self._bus, leases)
        finally:
            for loan in lost:
                self._lend_again(loan)

    async def _keep_tracked_promise(self) -> None:
        await self._database.write(
            maintenance.keep_tracked_promise, self._bus, self._settings.tracked_max_age, clock.now()
        )

    async def _fit_budget(self) -> None:
        least_gain = await self._database.read(maintenance.least_gain_for, self._settings.recheck_budget)
        await self._database.write(maintenance.set_least_gain, least_gain)

    async def _load_shops(self) -> None:
        for row in await self._database.read(lambda connection: connection.execute(select(shops)).all()):
            shop = self._board.shop(row.name)
            shop.configure(row, self._settings)
            shop.fetches_by_via = Counter(row.fetches_by_via or {})
            if row.pace or row.robots:
                shop.pace.resume(PaceState.model_validate(row.pace or {}), time.monotonic())
        await self._recipes.load()

    def _note_change(self, name: str) -> None:
        shop = self._board.shop(name)
        shop.unread_changes += 1
        self._board.review(shop)
        self._changed_shops.put_nowait(shop)

    async def _follow_shop_changes(self) -> None:
        while True:
            shop = await self._changed_shops.get()
            await persist(partial(self._reload_shop, shop))
            shop.unread_changes -= 1
            self._board.review(shop)

    async def _reload_shop(self, shop: Shop) -> None:
        query = select(shops).where(shops.c.name == shop.name)
        if row := await self._database.read(lambda connection: connection.execute(query).first()):
            shop.configure(row, self._settings)
        await self._recipes.load(shop.name)

    async def _save_paces(self) -> None:
        unsaved, self._unsaved_paces = self._unsaved_paces, set()
        rows = [
            {"name": shop.name, "pace": shop.pace.state().model_dump(), "fetches_by_via": dict(shop.fetches_by_via)}
            for shop in sorted(unsaved, key=lambda shop: shop.name)
        ]
        if rows:
            await self._database.write(upsert_rows, shops, rows)

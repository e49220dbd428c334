"""The alert observer: events in, notifications out."""

import asyncio
from functools import partial

import structlog
from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.bus.topics import NOTICES, PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.messages.notices import (
    CurrencySettled,
    Notice,
    OffersMerged,
    OffersTagged,
    PersonalProductsChanged,
    PointStruck,
)
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.settings import Settings
from pricewire.observers.alerts import clock_steps, handlers, notifications, scheduled, subscriptions
from pricewire.observers.alerts.delivery.sender import DeliverySender
from pricewire.observers.alerts.evaluator import ALERT_WORK_SCHEDULED
from pricewire.runtime.tasks import Job, run_periodically, run_together
from pricewire.runtime.waiting import wait_until
from pricewire.storage.database import Database
from pricewire.storage.sql import chunks

log = structlog.get_logger()
_CLOCK_CHECK_SECONDS = 1.0


class AlertObserver:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus
        self._sender = DeliverySender(settings, database, bus)

    async def run(self) -> None:
        periodic: dict[Job, float] = {
            self.follow_products: clock.MINUTE,
            self.notify_unreadable: min(self._settings.unreadable_after / 4, 10 * clock.MINUTE),
            self.pause_revoked: clock.MINUTE,
            self.prune: clock.HOUR,
        }
        await run_together(
            self._bus.consume(PRICE_EVENTS, "observer.alerts", self._handle_events, self._apply_events),
            self._bus.consume(NOTICES, "observer.alerts.notices", self._handle_notices),
            self._sender.run(),
            self._run_timed_work(),
            self._follow_clock(),
            run_periodically(periodic),
        )

    async def follow_products(self) -> None:
        for alert_ids in chunks(await self._database.read(scheduled.outdated_products), 100):
            await self._database.write(scheduled.evaluate_products, self._bus, alert_ids, clock.now())

    async def notify_unreadable(self) -> None:
        await self._database.write(scheduled.notify_unreadable, self._bus, clock.now(), self._settings.unreadable_after)

    async def pause_revoked(self) -> None:
        await self._database.write(subscriptions.pause_revoked, self._bus)

    async def prune(self) -> None:
        before = clock.now() - self._settings.notification_days * clock.DAY
        while await self._database.write(notifications.prune_some, before):
            pass

    async def _handle_events(self, events: list[PriceEvent]) -> None:
        await self._database.write_short(self._apply_events, events)

    def _apply_events(self, connection: Connection, events: list[PriceEvent]) -> None:
        self._sender.claim_after(connection, lambda: handlers.apply_events(connection, self._bus, events, clock.now()))

    async def _handle_notices(self, notices: list[Notice]) -> None:
        tagged = {offer_id for notice in notices if isinstance(notice, OffersTagged) for offer_id in notice.offer_ids}
        for offer_ids in chunks(tagged):
            await self._database.write(handlers.apply_tags, self._bus, offer_ids, clock.now())
        for notice in notices:
            if isinstance(notice, OffersMerged):
                await self._database.write(handlers.apply_merge, self._bus, notice.merged_id, clock.now())
            elif isinstance(notice, PointStruck):
                await self._database.write(handlers.apply_struck_point, self._bus, notice, clock.now())
            elif isinstance(notice, PersonalProductsChanged):
                await self._database.write(handlers.apply_personal_products, self._bus, notice, clock.now())
            elif isinstance(notice, CurrencySettled):
                await self._database.write(handlers.apply_settled_currency, self._bus, notice, clock.now())

    async def _follow_clock(self) -> None:
        detector = clock.ClockStepDetector()
        await retry_until_available(partial(self._database.write, clock_steps.reschedule, self._bus, 0))
        while True:
            await asyncio.sleep(_CLOCK_CHECK_SECONDS)
            if (step := detector.step()) < 0:
                await retry_until_available(partial(self._database.write, clock_steps.reschedule, self._bus, step))

    async def _run_timed_work(self) -> None:
        planned = asyncio.Event()
        with self._bus.listening(ALERT_WORK_SCHEDULED, lambda _: planned.set()):
            while True:
                planned.clear()
                try:
                    next_at = await retry_until_available(
                        lambda: self._database.write(scheduled.run_due_work, self._bus, clock.now())
                    )
                except Exception:  # events and deliveries must go on
                    log.exception("held alerts and digests could not be looked at")
                    next_at = None
                await wait_until(next_at, planned)

"""Sends the deliveries that are due. Each target has a task of its own, so that a dead one delays no other."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import aiohttp
import structlog
from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.bus.processing import retry_until_available
from pricewire.core import clock
from pricewire.core.errors import Unavailable
from pricewire.core.mail import is_email
from pricewire.core.settings import Settings
from pricewire.net.guard import AddressGuard
from pricewire.observers.alerts.delivery import queue
from pricewire.observers.alerts.delivery.apprise_sender import AppriseSender
from pricewire.observers.alerts.delivery.confirmation import is_confirmed
from pricewire.observers.alerts.delivery.mail import send_mail
from pricewire.observers.alerts.delivery.outcomes import DeliveryOutcome
from pricewire.observers.alerts.delivery.queue import ClaimedDelivery, DeliveryBatch
from pricewire.observers.alerts.delivery.targets import is_webhook, redact_target
from pricewire.observers.alerts.delivery.webhook import open_session, send_webhook
from pricewire.observers.alerts.message_text import compose
from pricewire.observers.alerts.notifications import ATTEMPTED, NOTIFIED
from pricewire.runtime import metrics
from pricewire.runtime.home import public_address
from pricewire.runtime.waiting import wait_until
from pricewire.storage.database import Database
from pricewire.storage.transactions import after_commit

log = structlog.get_logger()
_MAX_TARGETS_AT_ONCE = 500
_SECONDS_PER_BATCH = 0.5


class DeliverySender:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._settings = settings
        self._guard = AddressGuard(settings.allow_networks)
        self._apprise = AppriseSender(self._guard)
        self._claims: set[str] = set()
        self._claimed: asyncio.Queue[DeliveryBatch] = asyncio.Queue()
        self._wake = asyncio.Event()
        self._hears_signals = True
        self._clock = clock.ClockStepDetector()

    async def run(self) -> None:
        try:
            with self._bus.listening(NOTIFIED, lambda _: self._wake.set() if self._hears_signals else None):
                async with open_session(self._guard) as session, self._apprise, asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._renew_claims())
                    tasks.create_task(self._claim_when_due())
                    while True:
                        tasks.create_task(self._serve_target(session, await self._claimed.get()))
        finally:
            await self._hold_claims(until=None)  # releases them

    def claim_after(self, connection: Connection, evaluate: Callable[[], bool]) -> None:
        """Within a write: call `evaluate` and, if it says that it has queued messages, claim them at once.

        That saves them a commit. Their signals are ignored, since they would only cause a second claim.
        """
        after_commit(connection, partial(setattr, self, "_hears_signals", False))
        if evaluate():
            self._claim_due(connection, clock.now())
        after_commit(connection, partial(setattr, self, "_hears_signals", True))

    def _claim_due(self, connection: Connection, now: float) -> None:
        if self._clock.step() > 0:  # after a jump ahead all claims look expired, and messages would go twice
            queue.renew_all_claims(connection, clock.now())
        batches = queue.claim_due(connection, now, max(_MAX_TARGETS_AT_ONCE - len(self._claims), 0))

        def hand_over() -> None:
            for batch in batches:
                self._claims.add(batch[0].claim)
                self._claimed.put_nowait(batch)

        after_commit(connection, hand_over)

    async def _claim_when_due(self) -> None:
        def claim(connection: Connection) -> float | None:
            self._claim_due(connection, now := clock.now())
            return queue.next_due_at(connection, now)

        while True:
            self._wake.clear()
            next_at = await retry_until_available(lambda: self._database.write_short(claim))
            await wait_until(next_at, self._wake)

    async def _renew_claims(self) -> None:
        while True:
            await asyncio.sleep(queue.CLAIM_SECONDS / 3)
            await self._hold_claims(clock.now() + queue.CLAIM_SECONDS)

    async def _hold_claims(self, until: float | None) -> None:
        if self._claims:
            with suppress(Unavailable):
                await self._database.write(queue.hold_claims, list(self._claims), until)

    async def _serve_target(self, session: aiohttp.ClientSession, batch: DeliveryBatch) -> None:
        await retry_until_available(self._database.on_disk)
        while batch:
            self._claims.add(claim := batch[0].claim)
            outcomes = await self._send_batch(session, batch)
            batch = await retry_until_available(partial(self._finish, batch, outcomes))
            if outcomes[-1].status != "delivered" or len(self._claims) >= _MAX_TARGETS_AT_ONCE:
                self._wake.set()  # there is a retry to plan, or room for a target that had to wait
            self._claims.remove(claim)

    async def _send_batch(self, session: aiohttp.ClientSession, batch: DeliveryBatch) -> list[DeliveryOutcome]:
        """Send a batch in order. Stops at a failure, or after a short time, since the rest may have been cancelled."""
        outcomes, until = [], time.monotonic() + _SECONDS_PER_BATCH
        for delivery in batch:
            outcomes.append(outcome := await self._attempt(session, delivery))
            metrics.DELIVERIES.labels(outcome.status).inc()
            report = log.info if outcome.status == "delivered" else log.warning
            about = {"alert": delivery.alert_id, "target": redact_target(delivery.target), "trace": delivery.trace}
            report("delivery attempted", outcome=outcome.status, detail=outcome.detail, **about)
            if outcome.status != "delivered" or time.monotonic() > until:
                break
        return outcomes

    async def _finish(self, batch: DeliveryBatch, outcomes: list[DeliveryOutcome]) -> DeliveryBatch:
        following = await self._database.write_short(
            lambda connection: queue.finish(connection, batch, outcomes, clock.now())
        )
        self._bus.signal(ATTEMPTED, batch[0].owner)
        return following

    async def _attempt(self, session: aiohttp.ClientSession, delivery: ClaimedDelivery) -> DeliveryOutcome:
        try:
            unsubscribe_url = f"{public_address(self._settings)}/unsubscribe/{delivery.unsubscribe_token}"
            if is_webhook(delivery.target):
                return await send_webhook(session, delivery, unsubscribe_url)
            title, text = compose(delivery.type, delivery.data)
            text = f"{text}\nUnsubscribe: {unsubscribe_url}"
            if not is_email(delivery.target):
                return await self._apprise.send(delivery.target, title, text, delivery.progress or [])
            if not await self._database.read(is_confirmed, delivery.target_id):
                return DeliveryOutcome("failed", "the address has not been confirmed yet")
            return await send_mail(self._settings, delivery.target, title, text, unsubscribe_url)
        except Exception as error:  # its text is left out, since it may contain the target's secret URL
            return DeliveryOutcome("failed", f"sending failed ({type(error).__name__})")

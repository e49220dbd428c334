"""Sends the deliveries that are due. Each target has a task of its own, so that a dead one delays no other."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import aiohttp
import structlog
from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.bus.processing import persist
from pricewire.core import clock
from pricewire.core.errors import Unavailable
from pricewire.core.settings import Settings
from pricewire.net.guard import AddressGuard
from pricewire.observers.alerts.delivery import queue
from pricewire.observers.alerts.delivery.apprise_sender import AppriseSender
from pricewire.observers.alerts.delivery.outcomes import Outcome
from pricewire.observers.alerts.delivery.queue import Parcel, Run
from pricewire.observers.alerts.delivery.targets import is_webhook, redact_target
from pricewire.observers.alerts.delivery.webhook import open_session, send_webhook
from pricewire.observers.alerts.message_text import compose
from pricewire.observers.alerts.notifications import ATTEMPTED, NOTIFIED
from pricewire.runtime import metrics
from pricewire.runtime.home import server_address
from pricewire.runtime.waiting import wait_until
from pricewire.storage.database import Database

log = structlog.get_logger()
_MOST_TARGETS_AT_ONCE = 500
_SECONDS_PER_RUN = 0.5


class Dispatcher:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._settings = settings
        self._guard = AddressGuard(settings.allow_networks)
        self._apprise = AppriseSender(self._guard)
        self._claims: set[str] = set()
        self._wake = asyncio.Event()
        self._clock = clock.StepDetector()

    async def run(self) -> None:
        try:
            with self._bus.listening(NOTIFIED, lambda _: self._wake.set()):
                async with open_session(self._guard) as session, self._apprise, asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._renew_claims())
                    while True:
                        self._wake.clear()
                        runs, next_at = await persist(self._claim)
                        for run in runs:
                            self._claims.add(run[0].claim)
                            tasks.create_task(self._serve_target(session, run))
                        await wait_until(next_at, self._wake)
        finally:
            await self._hold_claims(None)

    async def _claim(self) -> tuple[list[Run], float | None]:
        room = max(_MOST_TARGETS_AT_ONCE - len(self._claims), 0)
        return await self._database.write_brief(self._claim_due, room)

    def _claim_due(self, connection: Connection, room: int) -> tuple[list[Run], float | None]:
        now = clock.now()
        if self._clock.step() > 0:  # every claim would seem to have run out, and its message be sent twice
            queue.renew_all_claims(connection, clock.now())
        return queue.claim_due(connection, now, room)

    async def _renew_claims(self) -> None:
        while True:
            await asyncio.sleep(queue.CLAIM_SECONDS / 3)
            await self._hold_claims(clock.now() + queue.CLAIM_SECONDS)

    async def _hold_claims(self, until: float | None) -> None:
        if self._claims:
            with suppress(Unavailable):
                await self._database.write(queue.hold_claims, list(self._claims), until)

    async def _serve_target(self, session: aiohttp.ClientSession, run: Run) -> None:
        while run:
            self._claims.add(claim := run[0].claim)
            run = await persist(partial(self._finish, run, await self._send_run(session, run)))
            self._claims.remove(claim)
        self._wake.set()

    async def _send_run(self, session: aiohttp.ClientSession, run: Run) -> list[Outcome]:
        """Send a batch in order. Stops at a failure, or after a short time, since the rest may have been cancelled."""
        outcomes, until = [], time.monotonic() + _SECONDS_PER_RUN
        for parcel in run:
            outcomes.append(outcome := await self._attempt(session, parcel))
            metrics.DELIVERIES.labels(outcome.status).inc()
            report = log.info if outcome.status == "delivered" else log.warning
            about = {"alert": parcel.alert_id, "target": redact_target(parcel.target), "trace": parcel.trace}
            report("delivery attempted", outcome=outcome.status, detail=outcome.detail, **about)
            if outcome.status != "delivered" or time.monotonic() > until:
                break
        return outcomes

    async def _finish(self, run: Run, outcomes: list[Outcome]) -> Run:
        following = await self._database.write_brief(
            lambda connection: queue.finish(connection, run, outcomes, clock.now())
        )
        for parcel in run[: len(outcomes)]:
            if parcel.type == "alert.test":
                self._bus.signal(ATTEMPTED, parcel.alert_id)
        return following

    async def _attempt(self, session: aiohttp.ClientSession, parcel: Parcel) -> Outcome:
        try:
            server = self._settings.public_url or server_address(self._settings)
            unsubscribe_url = f"{server.rstrip('/')}/unsubscribe/{parcel.unsubscribe_token}"
            if is_webhook(parcel.target):
                return await send_webhook(session, parcel, unsubscribe_url)
            title, text = compose(parcel.type, parcel.data)
            text = f"{text}\nUnsubscribe: {unsubscribe_url}"
            return await self._apprise.send(parcel.target, title, text, parcel.progress or [])
        except Exception as error:  # one odd target must not stop the others; the message may quote it
            return Outcome("failed", f"sending failed ({type(error).__name__})")

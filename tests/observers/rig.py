"""A real database and bus with the observers on them. The test plays ingest's part, so that it sets every time."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal

from aiohttp import web
from sqlalchemy import insert, select, update

from pricewire.bus.embedded import EmbeddedBus
from pricewire.bus.topics import COMMANDS, PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.alerts import AlertChange, NewAlert
from pricewire.core.messages.prices import FIRST_SEEN, PRICE_CHANGED, PriceEvent
from pricewire.core.settings import Settings
from pricewire.core.urls import shop_of
from pricewire.observers.alerts import notifications, scheduled, subscriptions
from pricewire.observers.alerts.service import AlertObserver
from pricewire.runtime.tasks import running
from pricewire.storage.database import Database
from pricewire.storage.engines import database_url, migrate
from pricewire.storage.offers import find_offers
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.bus import dead_letters, log
from pricewire.storage.tables.ingest import history, readings
from tests.support import eventually
from tests.support.offers import add_offer

KETTLE = "https://a.example/kettle"
OWNER = "ann"


@dataclass
class Rig:
    settings: Settings
    database: Database
    bus: EmbeddedBus

    def observing(self, service=AlertObserver):
        return running(service(self.settings, self.database, self.bus).run())

    async def execute(self, statement):
        await self.database.write(lambda connection: connection.execute(statement))

    async def rows(self, query):
        return await self.database.read(lambda connection: connection.execute(query).all())

    async def offer(self, url=KETTLE):
        return await self.database.write(_ensure_offer, url)

    async def read(self, price, url=KETTLE, *, currency="EUR", stock="in_stock", ago=0, title="Kettle"):
        """Store a successful check that saw a change."""
        state = {"price": None if price is None else Decimal(price), "currency": currency, "availability": stock}
        return await self.database.write(self._store, url, state, clock.now() - ago, title)

    async def fail(self, url=KETTLE, *, ago=0):
        failing = update(readings).where(readings.c.offer_id == await self.offer(url))
        await self.execute(failing.values(status="blocked", failing_since=clock.now() - ago))

    async def recover(self):
        await self.execute(update(readings).values(status="ok", failing_since=None, priced_at=clock.now()))

    async def alert(self, **fields):
        if not {"tag", "shop"} & set(fields):
            await self.offer(fields.setdefault("url", KETTLE))
        new = NewAlert(**{"cooldown": 0} | fields)
        return await self.database.write(subscriptions.create_alert, self.bus, OWNER, new)

    async def change(self, alert, **fields):
        return await self.database.write(subscriptions.change_alert, self.bus, OWNER, alert.id, AlertChange(**fields))

    async def settle(self, consumers=2):
        async def caught_up():
            lags = await self.bus.lags()
            return len(lags) >= consumers and not any(consumer.lag for consumer in lags)

        await eventually(caught_up)

    async def pass_time(self, seconds):
        await self.settle()
        await self.database.write(scheduled.run_due_work, self.bus, clock.now() + seconds)

    async def told(self):
        """Every notification, once all that has been published is handled."""
        await self.settle()
        assert not await self.rows(select(dead_letters.c.cause))
        return await self.database.read(notifications.list_notifications, OWNER, 0, 1000)

    async def fired(self):
        return [notification.data["price"] for notification in await self.told()]

    async def deliveries(self, alert):
        return (await self.database.read(notifications.list_deliveries, OWNER, alert.id))[::-1]

    async def commands(self, kind):
        await self.settle()
        rows = await self.rows(select(log.c.body).where(log.c.topic == COMMANDS.name).order_by(log.c.position))
        return [command for row in rows if (command := COMMANDS.decode(row.body)).type == kind]

    async def demand(self):
        """What the scheduler has last been told of each offer."""
        return {watch.offer_id: (watch.alerts, watch.threshold) for watch in await self.commands("watch")}

    def _store(self, connection, url, state, at, title):
        offer_id = _ensure_offer(connection, url)
        last = connection.execute(select(readings).where(readings.c.offer_id == offer_id)).first()
        previous = {f"previous_{name}": getattr(last, name, None) for name in state}
        facts = state | {"offer_id": offer_id, "sequence": last.sequence + 1 if last else 1, "title": title}
        check = {"status": "ok", "checked_at": at, "priced_at": at, "failing_since": None}
        upsert_rows(connection, readings, [facts | check | {"previous_price": previous["previous_price"]}])
        connection.execute(insert(history).values(offer_id=offer_id, at=at, **state))
        kind = PRICE_CHANGED if last else FIRST_SEEN
        event = PriceEvent(type=kind, url=url, shop=shop_of(url), at=clock.to_datetime(at), **facts, **previous)
        self.bus.stage(connection, PRICE_EVENTS, [event])
        return event


def _ensure_offer(connection, url):
    if url not in find_offers(connection, [url]):
        add_offer(connection, url, [OWNER])
    return find_offers(connection, [url])[url]


@asynccontextmanager
async def open_rig(home, **overrides):
    defaults = {"allow_networks": "127.0.0.1/32", "public_url": "https://prices.example"}
    settings = Settings(home=home, **defaults | overrides)
    migrate(url := database_url(settings))
    database = Database(url)
    try:
        yield Rig(settings, database, await EmbeddedBus.open(database, clock.DAY))
    finally:
        await database.close()


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """A webhook's other end. It answers with the statuses in `answers`, then with 200, and never to `/hang`."""

    def __init__(self, host="127.0.0.1", page=""):
        self.page = page
        self.host = host
        self.answers = []
        self.received = []

    async def __aenter__(self):
        self._runner = web.ServerRunner(web.Server(self._answer, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, 0).start()
        self.address = f"{self.host}:{self._runner.addresses[0][1]}"
        self.url = f"http://{self.address}/hook"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def wait_for(self, count):
        async def enough():
            return len(self.received) >= count

        await eventually(enough)
        return self.received

    async def _answer(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.received.append(Received(request.path, headers, await request.read()))
        if request.path == "/hang":
            await asyncio.Future()
        status = self.answers.pop(0) if self.answers else 200
        return web.Response(status=status, headers={"location": "/elsewhere"}, text=self.page, content_type="text/html")

"""A database and a bus with the comparison observer on them. The test plays the scheduler and ingest."""

import asyncio
from contextlib import asynccontextmanager, suppress
from decimal import Decimal
from itertools import count

from sqlalchemy import select

from pricewire.bus.topics import COMMANDS, NOTICES, PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.messages.notices import OfferDescribed, OffersLinked
from pricewire.core.messages.prices import CHEAPEST_CHANGED, FIRST_SEEN, PRICE_CHANGED, PriceEvent
from pricewire.core.people import ADMIN_VIEWER
from pricewire.observers.api import list_suggestions
from pricewire.observers.comparison.report import compare_offers
from pricewire.observers.comparison.search import search_urls
from pricewire.observers.comparison.service import ComparisonObserver
from pricewire.runtime.tasks import run_together
from pricewire.storage.products import product_of
from pricewire.storage.sql import insert_rows, update_rows, upsert_rows
from pricewire.storage.tables.bus import dead_letters
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import offers
from tests.support import eventually
from tests.support.offers import add_offer


def gtin(number):
    digits = f"952{number:09}"
    return digits + str(-sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10)


class World:
    def __init__(self, settings, database, bus):
        self.settings, self.database, self.bus = settings, database, bus
        self.comparison = ComparisonObserver(settings, database, bus)
        self.urls, self.events, self.commands = {}, [], []
        self._numbers = count(1)

    @asynccontextmanager
    async def started(self):
        async def keep(kept, messages):
            kept.extend(messages)

        work = run_together(
            self.comparison.run(),
            self.bus.consume(PRICE_EVENTS, "test.events", lambda events: keep(self.events, events)),
            self.bus.consume(COMMANDS, "test.commands", lambda commands: keep(self.commands, commands)),
        )
        task = asyncio.create_task(work)
        try:
            await eventually(self._all_consume)
            yield self
            assert await self.database.read(lambda db: db.scalars(select(dead_letters.c.cause)).all()) == []
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    @property
    def cheapest_events(self):
        return [event for event in self.events if event.type == CHEAPEST_CHANGED]

    async def settle(self):
        async def caught_up():
            return not any(consumer.lag for consumer in await self.bus.lags())

        await eventually(caught_up)

    async def publish(self, topic, *messages):
        await self.bus.publish(topic, messages)
        await self.settle()

    async def unread(self, shop, **columns):
        url = f"https://{shop}.test/p/{next(self._numbers)}"
        url = columns.pop("url", url)
        offer_id = await self.database.write(add_offer, url, **columns)
        self.urls[offer_id] = url
        return offer_id

    async def offer(self, shop, title, price="10.00", **fields):
        offer_id = await self.unread(shop)
        await self.read(offer_id, title, price, **fields)
        return offer_id

    async def read(self, offer_id, title, price="10.00", **fields):
        await self.publish(PRICE_EVENTS, await self.store(offer_id, title, price, **fields))

    async def store(self, offer_id, title, price="10.00", currency="USD", availability="in_stock", **fields):
        """Store a first reading, and return the event that ingest would write."""
        state = {"price": price and Decimal(price), "currency": currency, "availability": availability}
        at = clock.now()
        row = {"offer_id": offer_id, "sequence": 1, "status": "ok", "checked_at": at, "priced_at": at, "title": title}
        await self.database.write(upsert_rows, readings, [row | state | fields])
        await self.database.write(insert_rows, history, [{"offer_id": offer_id, "at": at} | state])
        return await self._event(FIRST_SEEN, offer_id)

    async def change(self, offer_id, **fields):
        await self.database.write(update_rows, readings, [{"offer_id": offer_id} | fields])
        await self.publish(PRICE_EVENTS, await self._event(PRICE_CHANGED, offer_id))

    async def describe(self, offer_id, **fields):
        await self.database.write(update_rows, readings, [{"offer_id": offer_id} | fields])
        await self.publish(NOTICES, OfferDescribed(offer_id=offer_id))

    async def link(self, *offer_ids, by="event"):
        await self.publish(NOTICES, OffersLinked(offer_ids=offer_ids, by=by))

    async def product(self, offer_id):
        return await self.database.read(product_of, offer_id)

    async def compare(self, offer_id):
        return await self.database.read(compare_offers, ADMIN_VIEWER, self.urls[offer_id], clock.now(), 300)

    async def suggestions(self, offer_id=None):
        found = await self.database.read(list_suggestions, ADMIN_VIEWER, self.urls.get(offer_id), 50, 0)
        return [(suggestion.offer.offer_id, suggestion.other.offer_id) for suggestion in found]

    async def search(self, query):
        ids = {url: offer_id for offer_id, url in self.urls.items()}
        return [ids[url] for url in await self.database.read(search_urls, ADMIN_VIEWER, query, 50)]

    async def _all_consume(self):
        return len(await self.bus.lags()) == 6

    async def _event(self, kind, offer_id):
        query = select(readings, offers.c["url", "shop"]).join(offers, offers.c.id == readings.c.offer_id)
        row = await self.database.read(lambda db: db.execute(query.where(offers.c.id == offer_id)).one())
        return PriceEvent(**row._asdict(), type=kind, at=clock.to_datetime(row.checked_at))

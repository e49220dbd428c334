"""The live feed: price events, numbered in one order, so that a reader can resume where it stopped."""

import asyncio
from collections.abc import AsyncGenerator
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, delete, func, select

from pricewire.bus import Bus
from pricewire.bus.topics import PRICE_EVENTS, WakeUpSignal
from pricewire.core import clock
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.people import Viewer
from pricewire.core.private_urls import impersonal
from pricewire.core.settings import Settings
from pricewire.runtime.tasks import run_periodically, run_together
from pricewire.runtime.waiting import wait_until
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.lists import load_access
from pricewire.storage.offers import surviving_ids
from pricewire.storage.sql import IN_LIST, insert_rows, select_in
from pricewire.storage.tables.alerts import feed

FEED_GREW: WakeUpSignal[None] = WakeUpSignal("feed-grew")
_AT_ONCE = 1000
_LAST = select(func.max(feed.c.position))
_KNOWN = select(feed.c.event_id).where(feed.c.event_id.in_(IN_LIST))


class FeedEntry(NamedTuple):
    position: int
    type: str
    shop: str
    body: str


class FeedObserver:
    """The observer that writes the feed."""

    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._retention = settings.feed_hours * clock.HOUR
        self._database = database
        self._bus = bus

    async def run(self) -> None:
        await run_together(
            self._bus.consume(PRICE_EVENTS, "observer.feed", self._handle), run_periodically({self.prune: clock.MINUTE})
        )

    async def prune(self) -> None:
        while await self._database.write(_prune_some, clock.now() - self._retention):
            pass

    async def _handle(self, events: list[PriceEvent]) -> None:
        # An older event may have been pruned, and then its repeat could not be told from news.
        oldest = clock.now() - self._retention
        if recent := {event.id: event for event in events if event.at.timestamp() >= oldest}:
            await self._database.write_short(self._append, recent)

    def _append(self, connection: Connection, events: dict[str, PriceEvent]) -> None:
        take_lock(connection, AdvisoryLock.FEED)
        known = {row.event_id for row in select_in(connection, _KNOWN, events)}
        news = (event for event in events.values() if event.id not in known)
        rows = [
            {
                "position": position,
                "event_id": event.id,
                "at": event.at.timestamp(),
                "type": event.type,
                "shop": event.shop,
                "body": PRICE_EVENTS.encode(event).decode(),
            }
            for position, event in enumerate(news, last_feed_position(connection) + 1)
        ]
        insert_rows(connection, feed, rows)
        self._bus.signal_on_commit(connection, FEED_GREW, None)


def last_feed_position(connection: Connection) -> int:
    return connection.scalar(_LAST) or 0


async def follow_feed(
    database: Database, bus: Bus, after: int, stopping: asyncio.Event
) -> AsyncGenerator[list[FeedEntry]]:
    """The entries past a position as they come, and an empty list after each quiet spell."""
    grew = asyncio.Event()
    with bus.listening(FEED_GREW, lambda _: grew.set()):
        while not stopping.is_set():
            grew.clear()
            entries = await database.read(_entries_after, after)
            yield entries
            after = entries[-1].position if entries else after
            if len(entries) < _AT_ONCE:
                await wait_until(None, grew, stopping)


def visible_entries(connection: Connection, viewer: Viewer, entries: list[FeedEntry]) -> list[FeedEntry]:
    """The entries of the offers that are listed for the viewer, without the personal parts of others' URLs."""
    events = [orjson.loads(entry.body) for entry in entries]
    surviving = surviving_ids(connection, {event["offer_id"] for event in events})
    access = load_access(connection, viewer, set(surviving.values()))
    visible = []
    for entry, event in zip(entries, events, strict=True):
        if (offer := access.get(surviving[event["offer_id"]])) and offer.is_listed:
            urls = {
                name: impersonal(url)
                for name in ("url", "previous_url")
                if (url := event.get(name)) and url != offer.url
            }
            visible.append(entry._replace(body=orjson.dumps(event | urls).decode()))
    return visible


def _entries_after(connection: Connection, position: int) -> list[FeedEntry]:
    query = select(feed.c.position, feed.c.type, feed.c.shop, feed.c.body).where(feed.c.position > position)
    return [FeedEntry(*row) for row in connection.execute(query.order_by(feed.c.position).limit(_AT_ONCE))]


def _prune_some(connection: Connection, before: float) -> bool:
    """Drop from the start only, so that no hole opens, and never the last entry, which carries the numbering."""
    oldest = connection.execute(select(feed.c.position, feed.c.at).order_by(feed.c.position).limit(_AT_ONCE)).all()
    if not oldest:
        return False
    kept = next((row for row in oldest if row.at >= before), oldest[-1])
    return connection.execute(delete(feed).where(feed.c.position < kept.position)).rowcount == _AT_ONCE - 1

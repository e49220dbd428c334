"""The live feed: price events, numbered in one order, so that a reader can resume where it stopped."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection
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
from pricewire.storage.prepared import select_value
from pricewire.storage.sql import IN_LIST, insert_rows, select_in
from pricewire.storage.tables.alerts import feed

FEED_GREW: WakeUpSignal[None] = WakeUpSignal("feed-grew")
_AT_ONCE = 1000
_LAST = select(func.max(feed.c.position))
_LAST_TIME = select(feed.c.at).order_by(feed.c.position.desc()).limit(1)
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
        self._time_offset: float | None = None

    async def run(self) -> None:
        await run_together(
            self._bus.consume(PRICE_EVENTS, "observer.feed", self._handle, urgent=False),
            run_periodically({self.prune: clock.MINUTE}),
        )

    async def prune(self) -> None:
        while await self._database.write(lambda on: _prune_some(on, self._feed_time(on) - self._retention)):
            pass

    async def _handle(self, events: list[PriceEvent]) -> None:
        await self._database.write_short(self._append, {event.id: event for event in events})

    def _append(self, connection: Connection, events: dict[str, PriceEvent]) -> None:
        take_lock(connection, AdvisoryLock.FEED)
        known = {row.event_id for row in select_in(connection, _KNOWN, events)}
        repeats_before, now = self._pruned_before(connection, events.values()), self._feed_time(connection)
        news = (event for event in events.values() if event.id not in known and event.at.timestamp() >= repeats_before)
        rows = [
            {
                "position": position,
                "event_id": event.id,
                "at": now,
                "type": event.type,
                "shop": event.shop,
                "body": PRICE_EVENTS.encode(event).decode(),
            }
            for position, event in enumerate(news, last_feed_position(connection) + 1)
        ]
        insert_rows(connection, feed, rows)
        self._bus.signal_on_commit(connection, FEED_GREW, None)

    def _feed_time(self, connection: Connection) -> float:
        """The time by which entries age. It goes on from the last entry's, so that setting the clock drops none."""
        last = select_value(connection, _LAST_TIME)
        if self._time_offset is None:
            self._time_offset = (clock.now() if last is None else last) - time.monotonic()
        self._time_offset = max(self._time_offset, (last or 0) - time.monotonic())
        return self._time_offset + time.monotonic()

    def _pruned_before(self, connection: Connection, events: Collection[PriceEvent]) -> float:
        """Events from before this time may have been pruned, and then a repeat could not be told from news."""
        too_old = clock.now() - self._retention
        if all(event.at.timestamp() >= too_old for event in events):
            return 0
        first = connection.execute(select(feed).order_by(feed.c.position).limit(1)).first()
        return min(too_old, PRICE_EVENTS.decode(first.body).at.timestamp()) if first and first.position > 1 else 0


def last_feed_position(connection: Connection) -> int:
    return select_value(connection, _LAST) or 0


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

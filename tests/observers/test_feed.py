import asyncio
from contextlib import aclosing

from sqlalchemy import select, update

from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core.clock import DAY
from pricewire.observers.feed import FeedObserver, follow_feed
from pricewire.storage.tables.alerts import feed
from tests.observers.rig import open_rig


async def test_each_event_has_one_place_whatever_is_repeated(tmp_path, each_database):
    async with open_rig(tmp_path, **each_database) as rig, rig.observing(FeedObserver):
        events = [await rig.read("3", ago=3 * DAY), await rig.read("2")]  # as after the clock was set ahead
        await rig.settle(consumers=1)
        await FeedObserver(rig.settings, rig.database, rig.bus).prune()
        await rig.bus.publish(PRICE_EVENTS, events * 2)
        await rig.settle(consumers=1)
        await rig.bus.rewind("observer.feed", 0)
        events.append(await rig.read("1"))
        entries = []
        async with aclosing(follow_feed(rig.database, rig.bus, 1, asyncio.Event())) as batches:
            while len(entries) < 2:
                entries += await anext(batches)
    assert [(entry.position, PRICE_EVENTS.decode(entry.body)) for entry in entries] == [(2, events[1]), (3, events[2])]


async def test_pruning_opens_no_hole_and_keeps_the_numbering(tmp_path, each_database):
    async with open_rig(tmp_path, **each_database) as rig, rig.observing(FeedObserver):

        async def left_after_ageing(*positions):
            await rig.settle(consumers=1)
            await rig.execute(update(feed).where(feed.c.position.in_(positions)).values(at=0))
            await FeedObserver(rig.settings, rig.database, rig.bus).prune()
            return [row.position for row in await rig.rows(select(feed.c.position).order_by(feed.c.position))]

        for price in "4321":
            await rig.read(price)
        assert await left_after_ageing(1, 3) == [2, 3, 4]
        assert await left_after_ageing(2, 3) == [4]
        await rig.read("6", ago=2 * DAY)  # older than what is kept, so perhaps a repeat
        await rig.read("5")
        assert await left_after_ageing() == [4, 5]

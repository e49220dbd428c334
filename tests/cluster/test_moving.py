import asyncio

import pytest
from sqlalchemy import delete, select

from pricewire.bus.topics import RESULTS
from pricewire.core.errors import PricewireError
from pricewire.core.people import ADMIN_ID
from pricewire.runtime.roles import Role
from pricewire.server.move_to_postgres import move_to_postgres
from pricewire.storage.tables import metadata
from pricewire.storage.tables.offers import offers
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading
from tests.support.server import make_settings, run_cli

pytestmark = pytest.mark.cluster
KETTLE = "http://shop.example/kettle"  # never fetched: no fetcher runs here


def everything(connection):
    return {
        name: connection.execute(select(table).order_by(*table.primary_key)).all()
        for name, table in metadata.tables.items()
    }


@pytest.mark.slow
async def test_an_embedded_installation_goes_on_in_the_cluster(pricewire, home, cluster, postgres_url):
    def move():
        move_to_postgres(make_settings(home, **cluster), home / "pricewire.db", lambda *_: None)

    async with pricewire(roles=WITHOUT_FETCHER) as api:
        fetcher, key = ScriptedFetcher(api), await api.new_key("subscriber")
        first = await fetcher.check(KETTLE, reading("20.00", title="Café kettle"))
        await api.with_key(key).post("/v1/alerts", {"url": KETTLE, "below": "15.00"})
        gone = await api.node.scheduler.list_offer(ADMIN_ID, "http://shop.example/merged-away")
        await api.node.database.write(lambda connection: connection.execute(delete(offers).where(offers.c.id == gone)))
        await fetcher.settled()
        with pytest.raises(PricewireError, match="already using the data folder"):
            move()
    async with pricewire(roles=[]) as api:
        found = reading("12.00", title="Café kettle", checked_at=first.reading.checked_at)
        unread = first.model_copy(update={"sequence": first.sequence + 1, "reading": found})
        await api.node.bus.publish(RESULTS, [unread])
        before = await api.node.database.read(everything)

    async with pricewire(roles=WITHOUT_FETCHER, **cluster) as started_too_early:
        await eventually(started_too_early.node.bus.lags)
        with pytest.raises(PricewireError, match="stop it first"):
            await asyncio.to_thread(move)
    done = await run_cli(home, "move-to-postgres", database_url=postgres_url)
    assert done.returncode == 0, done.stderr
    with pytest.raises(PricewireError, match="not empty"):
        move()
    async with pricewire(roles=[], database_url=postgres_url) as api:
        assert await api.node.database.read(everything) == before

    async with pricewire(roles=[Role.SCHEDULER, Role.INGEST, Role.OBSERVERS], **cluster) as api:
        subscriber = api.with_key(key)
        (told,) = (await subscriber.get("/v1/notifications", after=0, wait=60))["notifications"]
        assert told["type"] == "alert.fired"
        assert [point["price"] for point in await subscriber.history(KETTLE)] == ["20.00", "12.00"]
        assert [offer["url"] for offer in (await subscriber.get("/v1/search", q="cafe"))["offers"]] == [KETTLE]
        assert await api.node.scheduler.list_offer(ADMIN_ID, "http://shop.example/new") > gone

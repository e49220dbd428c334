"""Several schedulers on one database, each with its real API."""

import asyncio
import time
from contextlib import asynccontextmanager
from itertools import pairwise

import pytest
from sqlalchemy import text

from pricewire.core.control import (
    CheckUrl,
    Directive,
    Heartbeat,
    LeaseLost,
    LeaseUrl,
    ReleaseLeases,
    ReportRobots,
    ReportSent,
    ShopOnHold,
    StoreReading,
    TakeLeases,
    TakePermit,
)
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.core.messages.leases import Robots
from pricewire.net.remote_control import EPOCH_HEADER, RemoteControl
from pricewire.runtime.roles import Role
from pricewire.scheduler.leadership.election import TERM, LeaderTerm, find_leader
from pricewire.storage.engines import AdvisoryLock
from tests.support import eventually
from tests.support.scripted import ScriptedFetcher, reading
from tests.support.server import free_port

SHOP = "http://shop.example"  # never fetched: no fetcher runs here
BEAT = Heartbeat(fetcher="one", tokens=(), capacity=1, has_browser=False, finished=0)


def remote(*clients, key=None):
    addresses = [getattr(client, "address", client) for client in clients]
    return RemoteControl(clients[-1].session, lambda: addresses, key or clients[-1].key)


@pytest.fixture
def pair(pricewire, cluster):
    @asynccontextmanager
    async def run(**settings):
        async with (
            pricewire(roles=[Role.SCHEDULER], **cluster | settings) as leader,
            pricewire(roles=[Role.SCHEDULER, Role.INGEST], **cluster | settings) as follower,
        ):
            yield leader, follower

    return run


@pytest.mark.cluster
async def test_no_task_is_lent_twice_and_a_shops_pace_holds_across_schedulers(pair):
    async with pair(shop_delay=0.1, shop_concurrency=50) as both:
        urls = [f"{SHOP}/{number}" for number in range(12)]
        await asyncio.gather(*(api.browse(*urls) for api in both))
        lent = []

        async def pull(control):
            while len(lent) < len(urls):
                for lease in await control.call(TakeLeases(fetcher="test", limit=5, wait=0.3)):
                    lent.append(lease)
                    await control.call(ReportRobots(token=lease.token, shop=lease.shop, robots=Robots()))
                    await control.call(ReportSent(token=lease.token))

        await asyncio.gather(*(pull(remote(api)) for api in (*both, *both)))
        assert sorted(lease.url for lease in lent) == sorted(urls)
        assert min(b - a for a, b in pairwise(sorted(lease.lent_at for lease in lent))) >= 0.1
        assert [(await api.get("/v1/status"))["leased"] for api in both] == [12, 12]
        assert await remote(both[1]).call(TakeLeases(fetcher="test", limit=5, wait=0)) == []


@pytest.mark.cluster
async def test_a_follower_passes_on_every_call_and_every_refusal(pair):
    async with pair() as (leader, follower):
        control, fetcher = follower.node.scheduler.control, ScriptedFetcher(follower)
        assert (await control.call(BEAT)).directive is Directive.RUN
        checking = asyncio.create_task(control.call(CheckUrl(url=f"{SHOP}/checked")))
        await fetcher.answer(await fetcher.take_one(), reading("5.00"))
        assert (await checking).reading.price == 5

        await control.call(StoreReading(url=f"{SHOP}/adopted", reading=reading("7.00")))
        assert (await leader.get("/v1/price", url=f"{SHOP}/adopted", wait=60))["price"] == "7.00"

        picture = await control.call(LeaseUrl(url="http://other.example/picture.png"))
        await leader.call("PATCH", "/v1/shops/shop.example", {"paused": True})

        async def on_hold():
            try:
                await remote(follower).call(TakePermit(token=picture.token, url=SHOP))
            except ShopOnHold:
                return True

        await eventually(on_hold)
        await control.call(ReleaseLeases(tokens=[picture.token]))
        with pytest.raises(LeaseLost):
            await remote(follower).call(TakePermit(token=picture.token, url=SHOP))

        epoch, _ = await leader.node.database.read(find_leader)
        headers = {"Authorization": f"Bearer {follower.key}", EPOCH_HEADER: str(epoch)}
        async with follower.session.post(
            f"{follower.address}/v1/leases/count", json={}, headers=headers
        ) as passed_on_twice:
            assert passed_on_twice.status == 421


@pytest.mark.cluster
async def test_a_leader_that_loses_its_session_stops_lending_before_the_next_begins(pair):
    def end_the_leaders_session(connection):
        holder = (
            f"SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database WHERE objid = {AdvisoryLock.LEADER.value}"
        )
        connection.execute(text(f"SELECT pg_terminate_backend(({holder} AND datname = current_database()))"))

    async with pair() as (old, new):
        await old.browse(f"{SHOP}/1")
        (first,) = await remote(old).call(TakeLeases(fetcher="test", limit=1, wait=30))
        lost_at = time.time()
        await old.node.database.read(end_the_leaders_session)

        async def lent_again():
            assert (await new.get("/healthz"))["status"] == "ok"
            assert (await old.get("/v1/status"))["offers"] == 1
            try:
                return await remote(old).call(TakeLeases(fetcher="test", limit=1, wait=0))
            except Unavailable:
                return None

        (second,) = await eventually(lent_again)
        assert (second.url, second.sequence > first.sequence) == (first.url, True)
        assert second.lent_at >= lost_at + TERM
        with pytest.raises(LeaseLost):
            await remote(new).call(TakePermit(token=first.token, url=SHOP))


async def test_a_leader_in_doubt_waits_until_it_is_sure():
    term = LeaderTerm(1, confirmed_until=time.monotonic() - 1)
    waiting = asyncio.create_task(term.confirm())
    term.renew(time.monotonic() - 0.5)
    assert not (await asyncio.wait([waiting], timeout=0.05))[0]
    term.renew(time.monotonic() + 600)
    await waiting


async def test_a_long_poll_whose_client_has_gone_strands_no_lease(pricewire):
    def polls():
        return sum(task.get_coro().__qualname__.endswith("LeaderProxy.call") for task in asyncio.all_tasks())

    async with pricewire(roles=[Role.SCHEDULER]) as api:
        gone = asyncio.create_task(remote(api).call(TakeLeases(fetcher="gone", limit=10, wait=60)))
        await eventually(polls)
        gone.cancel()
        await eventually(lambda: not polls(), 30)
        await api.browse(f"{SHOP}/1")
        assert len(await remote(api).call(TakeLeases(fetcher="here", limit=10, wait=20))) == 1


async def test_a_fetchers_key_opens_the_leases_and_nothing_else(pricewire):
    async with pricewire(roles=[Role.SCHEDULER]) as api:
        control = remote(f"http://127.0.0.1:{free_port()}", api, key=await api.new_key("fetcher"))
        with pytest.raises(Unavailable, match="no scheduler answers"):
            await control.call(BEAT)
        assert (await control.call(BEAT)).directive is Directive.RUN  # at the second server
        for call in (
            control.call(StoreReading(url=SHOP, reading=reading("1.00"))),
            control.call(CheckUrl(url=SHOP)),
            control.call(LeaseUrl(url=SHOP)),
        ):
            with pytest.raises(SettingsError, match="refuses PRICEWIRE_API_KEY"):
                await call
        with pytest.raises(SettingsError, match="scope fetcher"):
            await remote(api, key=await api.new_key("extension")).call(TakeLeases(fetcher="test", limit=1, wait=0))

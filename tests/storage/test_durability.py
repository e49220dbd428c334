"""A short write commits before it is on disk. Nothing of it may be told to anyone until it is."""

import asyncio
import errno
import os
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from pricewire.core.errors import Unavailable
from pricewire.storage import wal
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.alerts import deliveries
from pricewire.storage.tables.scheduler import health_probe
from tests.observers.rig import Receiver
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading

URL = "https://a.example/kettle"


@pytest.fixture
def disk(monkeypatch):
    """An event that syncs wait for."""
    is_ready, sync = threading.Event(), wal._sync_file
    is_ready.set()
    monkeypatch.setattr(wal, "_sync_file", lambda file: is_ready.wait(60) and sync(file))
    return is_ready


def store(connection, filler=b"x"):
    upsert_rows(connection, health_probe, [{"id": 1, "filler": filler}])


def count(connection, table=health_probe):
    return connection.scalar(select(func.count()).select_from(table))


async def test_neither_a_write_nor_a_read_of_it_returns_before_the_sync(open_bus, disk):
    async with open_bus(idle=True) as (database, _):
        disk.clear()
        calls = [asyncio.create_task(database.write_short(store))]
        await eventually(lambda: database.peek(count))
        calls += [asyncio.create_task(way(count)) for way in (database.read, database.read_short, database.write)]
        done, _ = await asyncio.wait(calls, timeout=0.2)
        disk.set()
        assert (done, await asyncio.gather(*calls)) == (set(), [None, 1, 1, 1])


async def test_no_price_or_webhook_leaves_before_the_sync(pricewire, disk):
    async with pricewire(roles=WITHOUT_FETCHER) as api, Receiver() as receiver:
        fetcher = ScriptedFetcher(api)
        await fetcher.check(URL, reading("100"))
        await api.request("POST", "/v1/alerts", {"url": URL, "below": "90", "notify": [receiver.url]})
        view = asyncio.create_task(api.request("GET", f"/v1/price?url={URL}&max_age=0&wait=30"))
        lease = await fetcher.take_one()
        disk.clear()
        answer = asyncio.create_task(fetcher.answer(lease, reading("80")))
        await eventually(lambda: api.node.database.peek(count, deliveries))
        done, _ = await asyncio.wait([view, answer], timeout=0.2)
        sent_early = list(receiver.received)
        disk.set()
        assert (done, sent_early) == (set(), [])
        assert (await view).body["price"] == "80"
        await receiver.wait_for(1)


async def test_after_a_failed_sync_nothing_more_is_acknowledged(open_bus, monkeypatch):
    def broken(_file):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    async with open_bus(idle=True) as (database, _):
        with monkeypatch.context() as patch:
            patch.setattr(wal, "_sync_file", broken)
            with pytest.raises(Unavailable, match="Input/output error"):
                await database.write_short(store)
        for way in (database.write_short, database.write, database.read):
            with pytest.raises(Unavailable, match="restart Pricewire"):
                await way(count)


async def test_a_short_write_waits_for_another_program_s_lock_without_stopping_the_loop(open_bus):
    async with open_bus(idle=True) as (database, _):
        with closing(sqlite3.connect(database.url.database, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            write = asyncio.create_task(database.write_short(store))
            assert not (await asyncio.wait([write], timeout=0.2))[0]
            assert await database.read_short(count) == 0
            other.execute("COMMIT")
        await write
        assert await database.read(count) == 1


async def test_a_full_log_is_started_again_while_writes_go_on(open_bus, home):
    async with open_bus(idle=True) as (database, _):
        sizes = []

        async def has_shrunk():
            await database.write_short(store, os.urandom(2**21))
            sizes.append((home / "pricewire.db-wal").stat().st_size)
            return sizes[-1] < max(sizes)

        await eventually(has_shrunk)
        assert sizes[-1] == 32 * 2**20

import pytest
from sqlalchemy import select, update

from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.errors import PricewireError, Unavailable
from pricewire.runtime.tasks import running
from pricewire.storage.tables.bus import log
from pricewire.storage.transactions import after_commit
from tests.bus.rig import Inbox, event, lags_become


def positions(connection):
    return connection.scalars(select(log.c.position).order_by(log.c.position)).all()


async def test_retention_removes_only_what_is_old_and_read_by_all(open_bus, each_database):
    def age(connection):
        connection.execute(update(log).where(log.c.position <= 3).values(at=clock.now() - 8 * clock.DAY))

    async with (
        open_bus(**each_database) as (database, bus),
        running(bus.consume(PRICE_EVENTS, "observer.quick", Inbox())),
    ):
        async with running(bus.consume(PRICE_EVENTS, "slow", Inbox())):
            await bus.publish(PRICE_EVENTS, [event(1, 1)])
            await lags_become(bus, **{"observer.quick": 0}, slow=0)
        await bus.publish(PRICE_EVENTS, [event(1, sequence) for sequence in (2, 3, 4)])
        await lags_become(bus, **{"observer.quick": 0}, slow=3)
        await database.write(age)
        await bus.prune()
        assert await database.read(positions) == [2, 3, 4]
        async with running(bus.consume(PRICE_EVENTS, "slow", Inbox())):
            await lags_become(bus, **{"observer.quick": 0}, slow=0)
        await bus.prune()
        assert await database.read(positions) == [4]


async def test_what_is_meant_for_observers_waits_for_their_first_start(open_bus):
    async with open_bus() as (database, bus), running(bus.consume(PRICE_EVENTS, "early", Inbox())):
        await bus.publish(PRICE_EVENTS, [event(1, 1)])
        await lags_become(bus, early=0)
        await database.write(lambda connection: connection.execute(update(log).values(at=0)))
        await bus.prune()
        assert await database.read(positions) == [1]


async def test_a_commit_whose_answer_was_lost_is_still_delivered(open_bus):
    inbox = Inbox()
    async with open_bus() as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):

        def commit_and_fail(connection):
            bus.stage(connection, PRICE_EVENTS, [event(1)])
            connection.connection.commit()
            raise Unavailable("the connection broke")

        with pytest.raises(Unavailable):
            await database.write(commit_and_fail)
        await inbox.has("1-1")


async def test_a_consumers_job_runs_in_the_publishers_write_and_its_failure_spares_that(open_bus):
    inbox, by_job = Inbox(), []

    def job(connection, events):
        if any(one.offer_id == 2 for one in events):
            raise ValueError("a bad message")
        after_commit(connection, lambda: by_job.extend(one.id for one in events))

    async with open_bus() as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox, job)):
        await lags_become(bus, one=0)
        await bus.publish(PRICE_EVENTS, [event(1)])
        assert (by_job, inbox.ids) == (["1-1"], [])
        await bus.publish(PRICE_EVENTS, [event(2)])
        await inbox.has("2-1")
        await lags_become(bus, one=0)
        await bus.publish(PRICE_EVENTS, [event(3)])
        assert (by_job, inbox.ids, len(await database.read(positions))) == (["1-1", "3-1"], ["2-1"], 3)


async def test_the_log_has_one_writer_even_from_another_data_folder(open_bus, each_database, tmp_path):
    settings = each_database or {"database_url": f"sqlite:///{tmp_path}/elsewhere.db"}
    async with open_bus(**settings):
        with pytest.raises(PricewireError, match=r"another (Pricewire )?process is (already )?using the database"):
            async with open_bus(home=tmp_path / "second", **settings):
                pass
    async with open_bus(home=tmp_path / "second", **settings):
        pass

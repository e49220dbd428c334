"""What every back end promises."""

import asyncio

import pytest

from pricewire.bus.dead_letters import ask_retry, list_dead_letters
from pricewire.bus.topics import CHECKED, PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, Unavailable
from pricewire.runtime.tasks import running
from tests.bus.rig import Inbox, event, lags_become
from tests.support import eventually


@pytest.fixture
def backends(open_bus, each_backend):
    """Opens them in the test's own task."""
    return lambda: open_bus(**each_backend)


async def test_each_consumer_gets_every_message_once_in_order_for_its_key(backends):
    events = [event(offer, sequence, title='"é\n\\') for sequence in range(1, 301) for offer in range(8)]
    early, late = Inbox(), Inbox()
    async with backends() as (database, bus), running(bus.consume(PRICE_EVENTS, "early", early)):
        await asyncio.gather(
            *(database.write(bus.stage, PRICE_EVENTS, events[at : at + 100]) for at in range(0, 2400, 100))
        )
        await lags_become(bus, early=0)
        async with running(bus.consume(PRICE_EVENTS, "late", late)):
            await lags_become(bus, early=0, late=0)
    for inbox in (early, late):
        assert sorted(inbox, key=lambda message: (message.sequence, message.offer_id)) == events
        assert all(inbox.sequences(offer) == list(range(1, 301)) for offer in range(8))


async def test_what_a_failed_transaction_staged_or_signalled_is_never_heard(backends):
    inbox, heard = Inbox(), []
    async with backends() as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):

        def write(connection, sequence):
            bus.stage(connection, PRICE_EVENTS, [event(1, sequence)])
            bus.signal_on_commit(connection, CHECKED, [sequence])
            if sequence == 2:
                raise ValueError("no")

        with bus.listening(CHECKED, heard.extend):
            outcomes = await asyncio.gather(*(database.write(write, n) for n in (1, 2, 3)), return_exceptions=True)
            assert heard == [1, 3]
        assert [type(outcome) for outcome in outcomes] == [type(None), ValueError, type(None)]
        await inbox.has("1-3")
    assert inbox.ids == ["1-1", "1-3"]


async def test_a_restart_goes_on_after_the_last_message_that_was_handled(backends):
    holding = asyncio.Event()

    async def hang_on_the_second(events):
        if events[-1].sequence == 2:
            holding.set()
            await asyncio.Future()

    async with backends() as (_, bus), running(bus.consume(PRICE_EVENTS, "one", hang_on_the_second)):
        await bus.publish(PRICE_EVENTS, [event(1, 1)])
        await lags_become(bus, one=0)
        await bus.publish(PRICE_EVENTS, [event(1, 2)])
        await holding.wait()
        await bus.publish(PRICE_EVENTS, [event(1, 3)])
    inbox = Inbox()
    async with backends() as (_, bus):
        await lags_become(bus, one=2)
        async with running(bus.consume(PRICE_EVENTS, "one", inbox)):
            await inbox.has("1-3")
    assert inbox.ids == ["1-2", "1-3"]


async def test_a_bad_message_is_set_aside_and_can_be_retried_but_an_outage_is_waited_out(backends):
    inbox, outages, broken = Inbox(), [Unavailable("down")] * 4, {"1-2"}

    async def handle(events):
        if outages:
            raise outages.pop()
        if broken & {message.id for message in events}:
            raise ValueError("cannot \0 do")
        await inbox(events)

    async with backends() as (database, bus), running(bus.consume(PRICE_EVENTS, "one", handle)):
        await bus.publish(PRICE_EVENTS, [event(1, sequence) for sequence in (1, 2, 3)])
        await inbox.has("1-3")
        (letter,) = await database.read(list_dead_letters, 10)
        assert (letter.consumer, letter.topic, letter.cause) == ("one", PRICE_EVENTS.name, "ValueError: cannot  do")
        broken.clear()
        await database.write(ask_retry, bus, letter.id)

        async def forgotten():
            return not await database.read(list_dead_letters, 10)

        await eventually(forgotten)
    assert inbox.ids == ["1-1", "1-3", "1-2"]


async def test_a_consumer_is_rewound_to_a_time_whether_it_runs_or_not(backends):
    inbox, other = Inbox(), Inbox()
    async with backends() as (_, bus), running(bus.consume(PRICE_EVENTS, "other", other)):
        async with running(bus.consume(PRICE_EVENTS, "one", inbox)):
            await bus.publish(PRICE_EVENTS, [event(1, 1)])
            await lags_become(bus, one=0, other=0)
            stamped = clock.now() + 0.002  # Kafka keeps whole milliseconds
            await eventually(lambda: clock.now() > stamped + 0.002)
            await bus.publish(PRICE_EVENTS, [event(1, 2)])
            await lags_become(bus, one=0, other=0)
            await bus.rewind("one", stamped)
            await lags_become(bus, one=0, other=0)
            assert inbox.ids == ["1-1", "1-2", "1-2"]
        await bus.rewind("one", 0)
        await lags_become(bus, one=2, other=0)
        await bus.rewind("one", clock.now() + 100)
        await lags_become(bus, one=0, other=0)
        with pytest.raises(NotFound, match="nobody"):
            await bus.rewind("nobody", 0)
    assert other.ids == ["1-1", "1-2"]


async def test_a_message_of_megabytes_arrives(backends):
    inbox, large = Inbox(), event(1, title="x" * 3_000_000)
    async with backends() as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        await database.write(bus.stage, PRICE_EVENTS, [large, event(1, 2)])
        await inbox.has("1-2")
    assert inbox[0] == large


async def test_a_consumer_can_be_forgotten_once_it_has_stopped(backends):
    async with backends() as (_, bus):
        async with running(bus.consume(PRICE_EVENTS, "one", Inbox())):
            await bus.publish(PRICE_EVENTS, [event(1, 1)])
            await lags_become(bus, one=0)
            with pytest.raises(BadInput, match="still running"):
                await bus.forget("one")
        await bus.forget("one")
        assert await bus.lags() == []
        with pytest.raises(NotFound):
            await bus.forget("one")

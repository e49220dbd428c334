"""What only the Kafka bus has to get right. Two buses on one database stand for two processes."""

import asyncio
import base64
import json
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from sqlalchemy import make_url

from pricewire.bus.dead_letters import list_dead_letters
from pricewire.bus.topics import CHECKED, DEAD_LETTERS, PRICE_EVENTS
from pricewire.core.errors import BadInput, PricewireError, SettingsError
from pricewire.runtime.tasks import running
from pricewire.server.backups import restoring
from tests.bus.rig import Inbox, event, lags_become
from tests.cluster.rig import read_raw, send_raw
from tests.support import eventually

pytestmark = pytest.mark.cluster


async def test_what_a_dead_process_left_in_the_outbox_goes_first(open_bus, cluster):
    inbox = Inbox()
    async with open_bus(**cluster) as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        async with open_bus(idle=True, **cluster) as (its_database, dead):
            await its_database.write(dead.stage, PRICE_EVENTS, [event(1, 1)])
            await database.write(bus.stage, PRICE_EVENTS, [event(1, 2)])
            await its_database.write(dead.stage, PRICE_EVENTS, [event(1, 3)])
        await inbox.has("1-3")
    assert inbox.ids == ["1-1", "1-2", "1-3"]


async def test_members_come_and_go_without_loss_repeat_or_disorder(open_bus, cluster):
    everything, second, sent = Inbox(), Inbox(), 0

    async def second_member(events):
        await second(events)
        await everything(events)

    async with open_bus(**cluster) as one, open_bus(**cluster) as two:

        async def send_until(condition):
            nonlocal sent
            while not condition():
                sent += 1
                database, bus = (one, two)[sent % 2]
                await database.write(bus.stage, PRICE_EVENTS, [event(offer, sent) for offer in range(6)])
                await asyncio.sleep(0.02)

        async with running(one[1].consume(PRICE_EVENTS, "shared", everything)):
            await send_until(lambda: everything)
            async with running(two[1].consume(PRICE_EVENTS, "shared", second_member)):
                await send_until(lambda: len(second) > 20)
                await lags_become(one[1], shared=0)
            last = sent + 5
            await send_until(lambda: sent == last)
            await lags_become(one[1], shared=0)
    assert all(everything.sequences(offer) == list(range(1, sent + 1)) for offer in range(6))


async def test_signals_reach_other_processes_once_however_long(open_bus, cluster):
    here, there, ids = [], [], list(range(10**9, 10**9 + 5000))
    async with open_bus(**cluster) as (_, other):
        with other.listening(CHECKED, there.extend):
            async with open_bus(**cluster) as (_, bus):
                with bus.listening(CHECKED, here.extend):
                    bus.signal(CHECKED, ids)
                    await eventually(lambda: len(there) == len(ids))
                    bus.signal(CHECKED, [1])  # just before it stops
            await eventually(lambda: 1 in there)
    assert here == [*ids, 1] == there[: len(here)]


async def test_installations_on_the_same_topics_hear_only_their_own(open_bus, cluster, kafka, tmp_path):
    ours, theirs = Inbox(), Inbox()
    async with open_bus(home=tmp_path / "theirs", **kafka) as (_, other):
        await other.publish(PRICE_EVENTS, [event(1, 1)])
        await asyncio.to_thread(send_raw, kafka, PRICE_EVENTS.name, PRICE_EVENTS.encode(event(1, 2)))
        async with (
            open_bus(**cluster) as (_, bus),
            running(bus.consume(PRICE_EVENTS, "one", ours), other.consume(PRICE_EVENTS, "one", theirs)),
        ):
            await bus.publish(PRICE_EVENTS, [event(1, 3)])
            await other.publish(PRICE_EVENTS, [event(1, 4)])
            await lags_become(bus, one=0)
            await lags_become(other, one=0)
    assert (ours.ids, theirs.ids) == (["1-3"], ["1-1", "1-2", "1-4"])


async def test_malformed_messages_go_to_the_dead_letter_topic_and_block_nothing(open_bus, cluster):
    inbox, bodies = Inbox(), [b"\xff\0{", None, b'{"version": 2}']
    async with open_bus(**cluster) as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        for body in bodies:
            await asyncio.to_thread(send_raw, cluster, PRICE_EVENTS.name, body, compression_type="gzip")
        await bus.publish(PRICE_EVENTS, [event(1)])
        await inbox.has("1-1")
        assert len(await database.read(list_dead_letters, 10)) == 3

        async def copied():
            records = await asyncio.to_thread(read_raw, cluster, DEAD_LETTERS.name)
            return len(records) == 3 and [json.loads(record.value) for record in records]

        copies = await eventually(copied)
    assert [base64.b64decode(copy["body"]) for copy in copies] == [body or b"" for body in bodies]
    assert {(copy["consumer"], copy["cause"][:9]) for copy in copies} == {("one", "malformed")}


async def test_a_message_too_large_for_an_operators_topic_blocks_nothing(open_bus, cluster):
    with closing(KafkaAdminClient(bootstrap_servers=cluster["kafka_bootstrap"])) as admin:
        admin.create_topics([cluster["kafka_topic_prefix"] + PRICE_EVENTS.name], wait_for_metadata=True)
    inbox, large = Inbox(), event(1, 2, title="x" * 2_000_000)
    async with open_bus(**cluster) as (database, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        await database.write(bus.stage, PRICE_EVENTS, [event(1, 1), large, event(1, 3)])
        (letter,) = await eventually(lambda: database.read(list_dead_letters, 10))
        assert "which takes 1048588 (max.message.bytes)" in letter.cause
        with pytest.raises(BadInput, match="too large"):
            await bus.publish(PRICE_EVENTS, [large, event(1, 4)])
        await inbox.has("1-4")
    assert inbox.ids == ["1-1", "1-3", "1-4"]


async def test_changing_to_kafka_loses_nothing_that_was_unread(open_bus, cluster, postgres_url):
    async with open_bus(database_url=postgres_url) as (_, bus):
        async with running(bus.consume(PRICE_EVENTS, "one", Inbox())):
            await bus.publish(PRICE_EVENTS, [event(7, 1)])
            await lags_become(bus, one=0)
        await bus.publish(PRICE_EVENTS, [event(7, 2), event(7, 3)])
        with pytest.raises(SettingsError, match="PRICEWIRE_KAFKA_BOOTSTRAP"):
            async with open_bus(**cluster):
                pass
    inbox = Inbox()
    async with open_bus(**cluster) as (_, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        await inbox.has("7-3")
    assert inbox.ids == ["7-2", "7-3"]
    assert {record.key for record in read_raw(cluster, PRICE_EVENTS.name)} == {b"7"}


async def test_a_restored_database_hears_nothing_from_the_time_that_was_lost(open_bus, cluster, postgres_url):
    async with open_bus(**cluster) as (_, bus):
        await bus.publish(PRICE_EVENTS, [event(1, 1)])
        with pytest.raises(PricewireError, match="stop it first"), restoring(make_url(postgres_url)):
            pass
    with restoring(make_url(postgres_url)):
        pass
    inbox = Inbox()
    async with open_bus(**cluster) as (_, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        await bus.publish(PRICE_EVENTS, [event(1, 2)])
        await inbox.has("1-2")
    assert inbox.ids == ["1-2"]


async def test_leaving_kafka_loses_nothing_that_was_unsent(open_bus, kafka):
    async with open_bus(idle=True, **kafka) as (database, bus):
        await database.write(bus.stage, PRICE_EVENTS, [event(1, 1), event(1, 2)])
    inbox = Inbox()
    async with open_bus() as (_, bus), running(bus.consume(PRICE_EVENTS, "one", inbox)):
        await bus.publish(PRICE_EVENTS, [event(1, 3)])
        await inbox.has("1-3")
    assert inbox.ids == ["1-1", "1-2", "1-3"]

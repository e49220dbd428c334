"""Topics as an operator may set them up, and what brokers do to them over time."""

import asyncio
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition
from structlog.testing import capture_logs

from pricewire.bus.kafka import store
from pricewire.bus.results import publish_results
from pricewire.bus.topics import PRICE_EVENTS, RESULTS
from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.leases import Result
from pricewire.runtime.tasks import running
from tests.bus.rig import Inbox, event, lags_become
from tests.cluster.rig import send_raw
from tests.support import eventually
from tests.support.scripted import reading

pytestmark = pytest.mark.cluster


@pytest.fixture
def admin(kafka):
    with closing(KafkaAdminClient(bootstrap_servers=kafka["kafka_bootstrap"])) as client:
        yield client


def make_topic(admin, kafka, topic, configs):
    layout = {"num_partitions": 1, "replication_factor": 1, "configs": configs}
    admin.create_topics({kafka["kafka_topic_prefix"] + topic.name: layout}, wait_for_metadata=True)


async def test_every_codec_is_read_and_the_size_limit_is_the_topics_own(open_bus, kafka, admin):
    make_topic(admin, kafka, PRICE_EVENTS, {"max.message.bytes": "20000"})
    make_topic(admin, kafka, RESULTS, {"max.message.bytes": "400000", "compression.type": "snappy"})
    events, results = Inbox(), Inbox()
    async with (
        open_bus(**kafka) as (_, bus),
        running(bus.consume(PRICE_EVENTS, "one", events), bus.consume(RESULTS, "two", results)),
    ):
        for number, codec in enumerate(("snappy", "lz4", "zstd")):
            body = PRICE_EVENTS.encode(event(2, number, title="x" * 5000))
            await asyncio.to_thread(send_raw, kafka, PRICE_EVENTS.name, body, compression_type=codec)
        sizes = (9000, 9000, 9000, 30_000, 9000)
        with pytest.raises(BadInput, match="which takes 20000"):
            await bus.publish(PRICE_EVENTS, [event(1, n, title="x" * size) for n, size in enumerate(sizes)])
        await bus.publish(PRICE_EVENTS, [event(1, 5)])
        await events.has("1-5")
        assert events.ids == ["2-0", "2-1", "2-2", "1-0", "1-1", "1-2", "1-4", "1-5"]

        fetch = {"token": "", "purpose": "price", "url": "https://a.example/", "shop": "a.example"}
        found = [reading("9", title="x" * size, checked_at=clock.to_datetime(1)) for size in (300_000, 500_000)]
        await publish_results(bus.publish, [Result(**fetch, sequence=n, reading=it) for n, it in enumerate(found)])
        await eventually(lambda: len(results) == 2)
    assert [result.reading.status for result in results] == ["ok", "error"]
    assert "which takes 400000" in results[1].reading.detail


async def test_expired_offsets_repeat_nothing_and_expired_messages_are_reported(open_bus, kafka, admin):
    make_topic(admin, kafka, PRICE_EVENTS, {})
    partition = TopicPartition(kafka["kafka_topic_prefix"] + PRICE_EVENTS.name, 0)

    async def read_up_to(last):
        inbox = Inbox()
        with capture_logs() as logs:
            async with running(bus.consume(PRICE_EVENTS, "one", inbox)):
                await inbox.has(last)
                await lags_become(bus, one=0)
        return inbox.ids, [line for line in logs if line.get("consumer") == "one"]

    async with open_bus(**kafka) as (database, bus):
        await bus.publish(PRICE_EVENTS, [event(1, 1), event(1, 2)])
        assert await read_up_to("1-2") == (["1-1", "1-2"], [])

        group = (await database.read(store.load_groups))["one"].group_id
        await eventually(lambda: admin.delete_groups([group])[group] == "OK")  # as when its offsets expire
        await bus.publish(PRICE_EVENTS, [event(1, 3)])
        ids, logs = await read_up_to("1-3")
        assert ids == ["1-3"]
        assert "forgotten" in logs[0]["event"]

        await bus.publish(PRICE_EVENTS, [event(1, 4), event(1, 5), event(1, 6)])
        admin.delete_records({partition: 5})  # as retention does
        ids, logs = await read_up_to("1-6")
        assert ids == ["1-6"]
        assert (logs[0]["log_level"], logs[0]["messages"]) == ("error", 2)

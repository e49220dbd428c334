"""Kafka topics of a test's own, and roles as real processes."""

import asyncio
import os
import sys
import uuid
from contextlib import asynccontextmanager, closing, contextmanager

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from tests.support.server import environment


@contextmanager
def kafka_settings():
    bootstrap, prefix = os.environ["TEST_KAFKA_BOOTSTRAP"], f"test-{uuid.uuid4().hex[:12]}."
    yield {"kafka_bootstrap": bootstrap, "kafka_topic_prefix": prefix, "kafka_partitions": 2}
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap)) as admin:
        if topics := [topic for topic in admin.list_topics() if topic.startswith(prefix)]:
            admin.delete_topics(topics, raise_errors=False)


@pytest.fixture
def kafka():
    with kafka_settings() as settings:
        yield settings


@pytest.fixture
def cluster(kafka, postgres_url):
    return kafka | {"database_url": postgres_url}


def send_raw(settings, topic, body, key=b"1", **options):
    """Send as a stranger's program would."""
    with closing(KafkaProducer(bootstrap_servers=settings["kafka_bootstrap"], **options)) as producer:
        producer.send(settings["kafka_topic_prefix"] + topic, body, key).get(60)


def read_raw(settings, topic):
    """All that a topic holds."""
    topic = settings["kafka_topic_prefix"] + topic
    with closing(
        KafkaConsumer(bootstrap_servers=settings["kafka_bootstrap"], auto_offset_reset="earliest")
    ) as consumer:
        partitions = [TopicPartition(topic, number) for number in range(settings["kafka_partitions"])]
        consumer.assign(partitions)
        records, total = [], sum(consumer.end_offsets(partitions).values())
        while len(records) < total:
            records += [record for some in consumer.poll(200).values() for record in some]
        return records


@asynccontextmanager
async def role_processes(home, **settings):
    """Gives `await start(role, *arguments, **more_settings)`. Each process has its output in the file `.log`."""
    started = []

    async def start(role, *arguments, **more):
        log = home.parent / f"{role}-{len(started)}.log"
        command = [sys.executable, "-m", "pricewire", "run", role, *map(str, arguments)]
        with log.open("w") as output:
            variables = environment(home, **settings | more)
            process = await asyncio.create_subprocess_exec(*command, env=variables, stdout=output, stderr=output)
        process.log = log
        started.append(process)
        return process

    try:
        yield start
    finally:
        for process in started:
            if process.returncode is None:
                process.kill()
            await process.wait()
            print(f"--- {process.log.name}\n{process.log.read_text()[-3000:]}")

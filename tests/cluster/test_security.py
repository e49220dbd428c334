"""TLS and SASL, against a broker of this test's own that demands them."""

import asyncio
import importlib
import subprocess
from pathlib import Path

import pytest

from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.runtime.tasks import running
from pricewire.server.backends import open_backends
from tests.bus.rig import Inbox, event
from tests.support.server import make_settings

_SECURE_LISTENER = """
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},SASL_SSL://127.0.0.1:{secure}
advertised.listeners=PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\
  org.apache.kafka.common.security.plain.PlainLoginModule required user_pricewire="hush";
listener.name.sasl_ssl.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location={folder}/both.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/cert.pem
"""


@pytest.fixture
def secure_kafka(tmp_path, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = ["openssl", *request.split(), "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "both.pem").write_text((tmp_path / "key.pem").read_text() + (tmp_path / "cert.pem").read_text())
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "infra")
    local = importlib.import_module("local.kafka")
    (secure,) = local.free_ports(1)

    class SecureKafka(local.Kafka):
        def create(self):
            super().create()
            properties = self.data / "server.properties"
            usual = properties.read_text()
            controller = usual.partition("controller.quorum.bootstrap.servers=127.0.0.1:")[2].split()[0]
            ports = {"port": self.state["port"], "controller": controller, "secure": secure}
            properties.write_text(usual + _SECURE_LISTENER.format(**ports, folder=tmp_path))

    broker = SecureKafka(tmp_path)
    try:
        broker.start()
        yield {
            "kafka_bootstrap": f"127.0.0.1:{secure}",
            "kafka_partitions": 1,
            "kafka_security": "SASL_SSL",
            "kafka_username": "pricewire",
            "kafka_password": "hush",
            "kafka_ca_file": tmp_path / "cert.pem",
            "kafka_cert_file": tmp_path / "cert.pem",
            "kafka_key_file": tmp_path / "key.pem",
        }
    finally:
        broker.remove()


async def round_trip(home, **settings):
    inbox = Inbox()
    async with (
        open_backends(make_settings(home, **settings)) as (_, bus),
        running(bus.consume(PRICE_EVENTS, "one", inbox)),
    ):
        await bus.publish(PRICE_EVENTS, [event(1)])
        await inbox.has("1-1")


@pytest.mark.cluster
@pytest.mark.timeout(400)
@pytest.mark.slow
async def test_the_right_credentials_work_and_wrong_ones_are_named(secure_kafka, tmp_path):
    async def refused(name, **wrong):
        with pytest.raises(Unavailable, match="refuses our SASL_SSL certificates or credentials"):
            await round_trip(tmp_path / name, **secure_kafka | wrong)

    await round_trip(tmp_path / "right", **secure_kafka)
    await asyncio.gather(refused("password", kafka_password="wrong"), refused("untrusted", kafka_ca_file=None))


async def test_a_file_that_is_no_certificate_is_named(home):
    with pytest.raises(SettingsError, match="PRICEWIRE_KAFKA_CA_FILE"):
        await round_trip(home, kafka_bootstrap="127.0.0.1:9", kafka_security="SSL", kafka_ca_file=__file__)

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest
from kafka import KafkaConsumer, KafkaProducer

SCRIPT = Path(__file__).parents[2] / "infra" / "services"


@pytest.fixture
def services(tmp_path):
    def run(*arguments, check=True):
        environment = {**os.environ, "PRICEWIRE_SERVICES_DIR": str(tmp_path)}
        # -S hides every installed package, as on a machine with no virtual environment yet.
        done = subprocess.run(
            [sys.executable, "-S", SCRIPT, *arguments], env=environment, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done

    yield run
    run("down")


def test_restart_needs_an_earlier_up(services):
    assert services("status", check=False).returncode == 1
    assert "Run `infra/services up` first" in services("restart", "kafka", check=False).stderr


def test_down_spares_what_is_not_its_own(services, tmp_path):
    (tmp_path / "notes.txt").touch()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as heir_of_the_id:
        state = {"pid": heir_of_the_id.pid, "data": str(tmp_path / "pricewire-kafka-0")}
        (tmp_path / "kafka.json").write_text(json.dumps(state))
        services("down")
        assert heir_of_the_id.poll() is None
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.cluster
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_data_survives_a_crash_and_down_leaves_nothing(services, tmp_path):
    exports = services("up").stdout
    assert services("up").stdout == exports
    settings = dict(line.removeprefix("export ").split("=", 1) for line in exports.splitlines())
    assert list(settings) == ["PRICEWIRE_DATABASE_URL", "PRICEWIRE_KAFKA_BOOTSTRAP"]
    database_url, bootstrap = (value.replace("+psycopg", "") for value in settings.values())

    with psycopg.connect(database_url, autocommit=True) as database:
        database.execute("CREATE DATABASE another")
        database.execute("CREATE TABLE kept AS SELECT current_setting('fsync')")
    producer = KafkaProducer(bootstrap_servers=bootstrap)
    producer.send("kept", b"message").get(timeout=120)
    producer.close()

    services("restart", "postgres", "--crash")
    services("restart", "kafka", "--crash")

    with psycopg.connect(database_url) as database:
        assert database.execute("SELECT * FROM kept").fetchall() == [("on",)]
    consumer = KafkaConsumer("kept", bootstrap_servers=bootstrap, group_id="reader", auto_offset_reset="earliest")
    assert next(consumer).value == b"message"
    consumer.close()

    states = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    processes = [psutil.Process(state["pid"]) for state in states]
    sockets = [socket for process in processes for socket in process.net_connections() if socket.status == "LISTEN"]
    assert [socket.laddr.ip for socket in sockets] == ["127.0.0.1"] * 3

    services("down")
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)
    assert not any(Path(state["data"]).exists() for state in states)

"""PostgreSQL and Kafka for a benchmark, and roles started on them as a user starts them."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from kafka import KafkaAdminClient
from sqlalchemy import create_engine, text

from benchmarks.harness.processes import REPOSITORY, BenchmarkError, free_port, process_tree, running
from benchmarks.harness.server import Server
from pricewire.core.settings import Settings
from pricewire.storage.engines import database_url


@dataclass(frozen=True)
class Services:
    folder: Path

    def command(self, *arguments: str) -> str:
        done = subprocess.run(
            [sys.executable, REPOSITORY / "infra" / "services", *arguments],
            env=os.environ | {"PRICEWIRE_SERVICES_DIR": str(self.folder)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise BenchmarkError(f"`infra/services {' '.join(arguments)}` failed:\n{done.stderr}")
        return done.stdout


@contextmanager
def own_services() -> Iterator[tuple[Services, dict[str, str]]]:
    """A set that nothing else uses, and the settings that point at it."""
    with tempfile.TemporaryDirectory(prefix="pricewire-services-") as folder:
        services = Services(Path(folder))
        try:
            exports = [word.partition("=") for word in shlex.split(services.command("up")) if "=" in word]
            yield services, {name.removeprefix("PRICEWIRE_").lower(): value for name, _, value in exports}
        finally:
            services.command("down")


@contextmanager
def cluster_settings() -> Iterator[dict[str, str]]:
    """Settings for an empty database and new topics: on the servers that the environment names, else on our own."""
    given = Settings()
    if not (given.database_url and given.kafka_bootstrap):
        with own_services() as (_, settings):
            yield settings
        return
    name, url = f"benchmark_{secrets.token_hex(6)}", database_url(given)
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        try:
            yield {
                "database_url": url.set(database=name).render_as_string(hide_password=False),
                "kafka_bootstrap": given.kafka_bootstrap,
                "kafka_topic_prefix": f"{name}.",
            }
        finally:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
            with closing(KafkaAdminClient(bootstrap_servers=given.kafka_bootstrap.split(","))) as admin:
                admin.delete_topics([topic for topic in admin.list_topics() if topic.startswith(name)])


def as_variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"PRICEWIRE_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def playing(role: str, settings: Mapping[str, object]) -> Iterator[Server]:
    """`pricewire run ROLE`, once it is ready. The settings include `home` and `api_key`."""
    port = free_port()
    command = [sys.executable, "-m", "pricewire", "run", role, "--port", str(port)]
    with running(f"pricewire run {role}", command, as_variables(settings)) as child:
        server = Server(child, port, str(settings["api_key"]), Path(str(settings["home"])), sys.executable)
        child.wait_until(server.is_ready, "become ready")
        yield server


def back_ends(settings: Settings) -> dict[str, psutil.Process]:
    """The processes of PostgreSQL and Kafka, where they run on this machine."""
    database = settings.database_url.get_secret_value() if settings.database_url else ""
    addresses = {"PostgreSQL": database, "Kafka": settings.kafka_bootstrap or ""}
    with suppress(psutil.AccessDenied):
        listening = [each for each in psutil.net_connections("tcp") if each.pid and each.status == psutil.CONN_LISTEN]
        return {
            name: psutil.Process(socket.pid)
            for name, address in addresses.items()
            for socket in listening
            if re.search(rf"127\.0\.0\.1:{socket.laddr.port}\b", address)
        }
    return {}


def cpu_seconds(processes: Mapping[str, psutil.Process]) -> dict[str, float]:
    """Of each process so far, with its children."""
    seconds = dict.fromkeys(processes, 0.0)
    for name, root in processes.items():
        for process in process_tree(root.pid):
            with suppress(psutil.NoSuchProcess):
                seconds[name] += sum(process.cpu_times()[:4])
    return seconds

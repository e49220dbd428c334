"""A single Kafka node that is both broker and KRaft controller."""

import base64
import hashlib
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from local.packages import SetupError, require, say, succeeds
from local.server import Server, cache_folder, free_ports

_FILES = Path(__file__).resolve().parent.parent / "kafka"
_OLDEST_JAVA = 17
_JAVA_PACKAGES = {
    "apt-get": "default-jre-headless",
    "dnf": "java-21-openjdk-headless",
    "pacman": "jre-openjdk-headless",
    "apk": "openjdk21-jre-headless",
    "brew": "openjdk",
}
_JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
)
# Length, then ApiVersions (key 18) at version 0, a correlation id and an empty client id.
_API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, 0)


class Kafka(Server):
    name = "kafka"
    clean_signal = signal.SIGTERM
    crash_signal = signal.SIGKILL

    def create(self) -> None:
        port, controller_port = free_ports(2)
        self.state["port"] = port
        template = (_FILES / "server.properties").read_text()
        (self.data / "server.properties").write_text(template.format(port=port, controller_port=controller_port))
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = ["--standalone", f"--cluster-id={cluster_id}", "--config=server.properties"]
        self.run([*_java_command(), "kafka.tools.StorageTool", "format", *options])

    def command(self) -> list[str]:
        return [*_java_command(), "kafka.Kafka", str(self.data / "server.properties")]

    def is_ready(self) -> bool:
        # The port opens early, but the broker answers only once it has joined the cluster.
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.state["port"]), timeout=2) as connection:
            connection.sendall(_API_VERSIONS_REQUEST)
            return bool(connection.recv(65536))
        return False

    def setting(self) -> tuple[str, str]:
        return "PRICEWIRE_KAFKA_BOOTSTRAP", f"127.0.0.1:{self.state['port']}"


def _java_command() -> list[str]:
    java = require(f"Java {_OLDEST_JAVA} or newer", _find_java, _JAVA_PACKAGES)
    return [str(java), *_JAVA_OPTIONS, "-cp", str(_jars() / "*")]


def _find_java() -> Path | None:
    homes = [os.environ.get("JAVA_HOME"), "/opt/homebrew/opt/openjdk", "/usr/local/opt/openjdk"]
    homes += map(str, Path("/usr/lib/jvm").glob("*"))
    for java in filter(None, [shutil.which("java"), *(shutil.which(f"{home}/bin/java") for home in homes if home)]):
        version = re.search(
            r'version "(\d+)', subprocess.run([java, "-version"], capture_output=True, text=True).stderr
        )
        if version and int(version[1]) >= _OLDEST_JAVA:
            return Path(java)
    return None


def _find_maven() -> Path | None:
    return Path(found) if (found := shutil.which("mvn")) else None


def _jars() -> Path:
    pom = _FILES / "pom.xml"
    jars = cache_folder() / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if jars.exists():
        return jars
    maven = require("Maven", _find_maven, dict.fromkeys(_JAVA_PACKAGES, "maven"))
    say("Downloading Kafka with Maven, once")
    jars.parent.mkdir(parents=True, exist_ok=True)
    # The folder gets its name only when it is whole, so an interrupted download is never used.
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        draft = Path(scratch, "jars")
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={draft}"]
        if not succeeds([str(maven), "--batch-mode", "--quiet", "--file", str(pom), *goal], seconds=900):
            raise SetupError("Maven could not download Kafka's jars; its messages are above")
        try:
            draft.rename(jars)
        except OSError:
            if not jars.exists():  # Otherwise another checkout got there first.
                raise
    return jars

"""A PostgreSQL with one user, `pricewire`, who may do everything."""

import os
import pwd
import re
import secrets
import shutil
import signal
from pathlib import Path
from typing import Any

from local.packages import require
from local.server import Server, free_ports

_PACKAGES = {
    "apt-get": "postgresql",
    "dnf": "postgresql-server",
    "pacman": "postgresql",
    "apk": "postgresql",
    "brew": "postgresql@17",
}
_PLACES_OFF_PATH = (
    "usr/lib/postgresql/*/bin/initdb",
    "usr/pgsql-*/bin/initdb",
    "usr/libexec/postgresql*/initdb",
    "opt/homebrew/opt/postgresql*/bin/initdb",
    "usr/local/opt/postgresql*/bin/initdb",
)


class Postgres(Server):
    name = "postgres"
    clean_signal = signal.SIGINT
    # Unlike SIGKILL, this also ends the server's children and frees its shared memory. The next start replays the WAL.
    crash_signal = signal.SIGQUIT

    def create(self) -> None:
        initdb = require("PostgreSQL", _find_initdb, _PACKAGES)
        password = secrets.token_hex(16)
        self.state.update(program=str(initdb.with_name("postgres")), port=free_ports(1)[0], password=password)
        password_file = self.data / "password"
        password_file.write_text(password)
        password_file.chmod(0o644)  # The folder keeps others out, and the server's account has to read it.
        options = ["--username=pricewire", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        self.run([str(initdb), f"--pgdata={self._cluster}", f"--pwfile={password_file}", *options])
        password_file.unlink()
        self.run([self.state["program"], "--single", "-D", self._cluster, "postgres"], "CREATE DATABASE pricewire\n")

    def command(self) -> list[str]:
        return [
            self.state["program"],
            *("-D", self._cluster),
            f"--port={self.state['port']}",
            "--listen_addresses=127.0.0.1",
            "--unix_socket_directories=",
            "--max_connections=300",
        ]

    def is_ready(self) -> bool:
        try:
            lines = Path(self._cluster, "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        return len(lines) >= 8 and lines[0] == str(self.state["pid"]) and lines[7].strip() == "ready"

    def setting(self) -> tuple[str, str]:
        address = f"127.0.0.1:{self.state['port']}"
        return "PRICEWIRE_DATABASE_URL", f"postgresql+psycopg://pricewire:{self.state['password']}@{address}/pricewire"

    def account(self) -> dict[str, Any]:
        if os.geteuid() != 0:
            return {}
        try:
            user = pwd.getpwnam("postgres")
        except KeyError:
            user = pwd.getpwnam("nobody")
        return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def data_parent(self) -> Path:
        # PostgreSQL refuses to run as root, and no other account can reach root's folders.
        return Path("/var/tmp") if self.account() else super().data_parent()

    @property
    def _cluster(self) -> str:
        return str(self.data / "cluster")


def _find_initdb() -> Path | None:
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve()
    found = [path for pattern in _PLACES_OFF_PATH for path in Path("/").glob(pattern)]
    return max(found, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))], default=None)

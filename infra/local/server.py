"""A server that outlives the command which started it, and is found again through its folder."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from local.packages import SetupError

_START_SECONDS = 240
_STOP_SECONDS = 60
# Below the range for outgoing connections, so that none takes a server's port while it restarts.
_PORTS = range(20_000, 32_000)


class Server(ABC):
    name: ClassVar[str]
    clean_signal: ClassVar[signal.Signals]
    crash_signal: ClassVar[signal.Signals]

    def __init__(self, folder: Path) -> None:
        self.log = folder / f"{self.name}.log"
        self._folder = folder
        self._state_file = folder / f"{self.name}.json"
        self.state: dict[str, Any] = json.loads(self._state_file.read_text()) if self._state_file.exists() else {}

    @abstractmethod
    def create(self) -> None:
        """Fill the empty data folder, and put the ports in `state`."""

    @abstractmethod
    def command(self) -> list[str]:
        """The server's command line, which must name the data folder."""

    @abstractmethod
    def is_ready(self) -> bool: ...

    @abstractmethod
    def setting(self) -> tuple[str, str]:
        """The variable that points Pricewire at this server, and its value."""

    def account(self) -> dict[str, Any]:
        """The arguments of `Popen` that choose whom to run as."""
        return {}

    def data_parent(self) -> Path:
        return self._folder

    @property
    def data(self) -> Path:
        return Path(self.state["data"])

    def is_running(self) -> bool:
        # Process ids are reused, so the id alone does not prove that the process is ours.
        return "pid" in self.state and self.data.name in _command_line(self.state["pid"])

    def start(self) -> None:
        if not (self.state.get("created") and self.data.exists()):
            self._create_afresh()
        process = None if self.is_running() else self._spawn()

        def has_ended() -> bool:
            return process.poll() is not None if process else not self.is_running()

        in_time = _wait_until(lambda: has_ended() or self.is_ready(), _START_SECONDS)
        if not in_time or has_ended():
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])
            raise SetupError(f"{self.name} did not start. {self.log} ends:\n{last_lines}")

    def stop(self, *, crash: bool = False) -> None:
        for number in (self.crash_signal if crash else self.clean_signal, signal.SIGKILL):
            if self.is_running():
                with suppress(ProcessLookupError):
                    os.kill(self.state["pid"], number)
            if _wait_until(lambda: not self.is_running(), _STOP_SECONDS):
                return
        raise SetupError(f"{self.name} (process {self.state['pid']}) does not stop")

    def remove(self) -> None:
        self.stop(crash=True)
        if "data" in self.state and self.data.exists():
            shutil.rmtree(self.data)
        self.log.unlink(missing_ok=True)
        self._state_file.unlink(missing_ok=True)
        self.state = {}

    def run(self, command: list[str], stdin: str = "") -> None:
        """Run one of the server's tools to its end."""
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=self.data, **self.account())
        if done.returncode:
            raise SetupError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def _create_afresh(self) -> None:
        self.remove()
        self._save(data=str(self.data_parent() / f"pricewire-{self.name}-{os.urandom(8).hex()}"))
        self.data.mkdir(mode=0o700)
        if account := self.account():
            os.chown(self.data, account["user"], account["group"])
        self.create()
        self._save(created=True)

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                self.command(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.data,
                start_new_session=True,
                **self.account(),
            )
        self._save(pid=process.pid)
        return process

    def _save(self, **changes: object) -> None:
        self.state.update(changes)
        draft = self._state_file.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(self.state))
        draft.replace(self._state_file)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pricewire"


def free_ports(count: int) -> list[int]:
    ports = []
    for port in random.sample(_PORTS, 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise SetupError(f"Found no free port on 127.0.0.1 from {_PORTS.start} to {_PORTS.stop}")


def _command_line(pid: int) -> str:
    if not Path("/proc/self").exists():
        return subprocess.run(["ps", "-ww", "-o", "command=", "-p", str(pid)], capture_output=True, text=True).stdout
    try:
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    except OSError:
        return ""


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True

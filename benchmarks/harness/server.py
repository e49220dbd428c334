"""`pricewire serve`, started as a user starts it."""

import http.client
import json
import secrets
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness.processes import BenchmarkError, Child, free_port, running

# With -P, an installed release is not shadowed by the repository.
_PRICEWIRE = ("-P", "-c", "from pricewire.cli import main; main()")


@dataclass
class Server:
    child: Child
    port: int
    key: str
    home: Path
    python: str
    startup_seconds: float = 0

    @property
    def pid(self) -> int:
        return self.child.pid

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}

    def call(self, method: str, path: str, body: object = None) -> Any:
        """One API call, on a connection of its own; its JSON answer."""
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
                connection.request(method, path, None if body is None else json.dumps(body), self.headers)
                response = connection.getresponse()
                answer = response.read()
        except OSError as error:
            raise self.child.failure(f"did not answer {method} {path} ({error})") from None
        if response.status >= 300:
            raise self.child.failure(f"answered {method} {path} with {response.status}: {answer[:500]!r}")
        return json.loads(answer) if "json" in response.getheader("Content-Type", "") and answer else None

    def command(self, *arguments: object) -> AbstractContextManager[Child]:
        """A `pricewire` command that works with this server."""
        settings = {"PRICEWIRE_HOME": str(self.home), "PRICEWIRE_API_KEY": self.key}
        return running(f"pricewire {arguments[0]}", [self.python, *_PRICEWIRE, *map(str, arguments)], settings)

    def status(self) -> dict[str, Any]:
        return dict(self.call("GET", "/v1/status"))

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Rows of the embedded database, read without troubling the server."""
        with closing(sqlite3.connect(f"{(self.home / 'pricewire.db').as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql, parameters).fetchall()

    def is_ready(self) -> bool:
        try:
            self.call("GET", "/healthz")
        except BenchmarkError:
            return False
        return True


@contextmanager
def serving(
    *,
    home: Path | None = None,
    variables: Mapping[str, str] | None = None,
    python: str = sys.executable,
    prelude: str = "",
    **settings: object,
) -> Iterator[Server]:
    """A ready server that may fetch from loopback. `shop_delay=0` sets `PRICEWIRE_SHOP_DELAY`, and so on.

    The data folder is temporary unless `home` names one. `variables` are added to the environment.
    `prelude` is code that the server's process runs first.
    """
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as folder:
        port, key, home = free_port(), f"pw_{secrets.token_urlsafe(32)}", (home or Path(folder)).absolute()
        settings = {"home": home, "api_key": key, "allow_networks": "127.0.0.0/8", **settings}
        environment = {f"PRICEWIRE_{name.upper()}": str(value) for name, value in settings.items()}
        command = [python, *_PRICEWIRE[:-1], f"{prelude}\n{_PRICEWIRE[-1]}", "serve", "--port", str(port)]
        began = time.perf_counter()
        with running("pricewire serve", command, {**environment, **(variables or {})}) as child:
            server = Server(child, port, str(settings["api_key"]), home, python)
            child.wait_until(server.is_ready, "become ready")
            server.startup_seconds = time.perf_counter() - began
            yield server

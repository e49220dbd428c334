"""Pricewire's processes, under a supervisor that starts them again as systemd would."""

import asyncio
import os
import random
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.harness.processes import REPOSITORY, BenchmarkError

KEY = "chaos-admin-key"
PATIENCE = 300.0


async def wait_for(condition: Callable[[], Any], goal: str) -> None:
    deadline = asyncio.get_running_loop().time() + PATIENCE
    while not (await outcome if asyncio.iscoroutine(outcome := condition()) else outcome):
        if asyncio.get_running_loop().time() > deadline:
            raise BenchmarkError(f"after {PATIENCE:.0f} s, still waiting for {goal}")
        await asyncio.sleep(0.2)


class Process:
    def __init__(self, role: str, port: int, log: Path) -> None:
        self.role, self.port, self.log = role, port, log
        self.address = f"http://127.0.0.1:{port}"
        self.working = False
        """It has answered /healthz since it started, and is not frozen."""
        self.own_deaths = 0
        self.before_start: Callable[[], Awaitable[object]] | None = None
        self._child: asyncio.subprocess.Process | None = None

    async def supervise(self, variables: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        arguments = ["serve"] if self.role == "serve" else ["run", self.role]
        command = [sys.executable, "-m", "pricewire", *arguments, "--port", str(self.port)]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PRICEWIRE_")}
        while True:
            if self.before_start:
                await self.before_start()
            with self.log.open("ab") as log:
                child = self._child = await asyncio.create_subprocess_exec(
                    *command, env={**inherited, **variables}, cwd=REPOSITORY, stdout=log, stderr=log
                )
            try:
                while child.returncode is None and not await self._is_healthy(http):
                    await asyncio.sleep(0.2)
                started = self.working = child.returncode is None
                # Refusing to start while a back end is down is right. Ending later is not.
                self.own_deaths += await child.wait() != -signal.SIGKILL and started
            finally:
                self.kill()
                await child.wait()

    def kill(self) -> None:
        self.working = False
        self._signal(signal.SIGKILL)

    async def freeze(self, seconds: float) -> None:
        self.working = False
        self._signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        self._signal(signal.SIGCONT)
        self.working = True

    def _signal(self, number: int) -> None:
        if self._child and self._child.returncode is None:
            with suppress(ProcessLookupError):
                self._child.send_signal(number)

    async def _is_healthy(self, http: aiohttp.ClientSession) -> bool:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with http.get(f"{self.address}/healthz") as response:
                return response.status == 200
        return False


class Api:
    """Calls any one of the servers, as clients behind a load balancer do."""

    def __init__(self, http: aiohttp.ClientSession, servers: Sequence[Process]) -> None:
        self._http, self._servers = http, servers

    async def call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        """The answer, or None if there was no good one."""
        url, headers = random.choice(self._servers).address + path, {"Authorization": f"Bearer {KEY}"}
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._http.request(method, url, json=body, params=query, headers=headers) as response:
                return await response.json() if response.ok else None
        return None

    async def view(self, url: str) -> bool:
        return await self.call("POST", "/v1/events", {"type": "browse", "url": url, "max_age": 0}) is not None

    async def fresh_price(self, url: str) -> Decimal | None:
        """None unless the server calls its answer fresh."""
        answer = await self.call("GET", "/v1/price", url=url, max_age="0", wait="3")
        return Decimal(answer["price"]) if answer and not answer["stale"] else None

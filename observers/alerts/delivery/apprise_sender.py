"""Sending through Apprise, in a child process.

Apprise takes a proxy only from the environment, and its calls cannot be interrupted. A process of its own gives it the
guard's proxy without touching ours, and can be ended at once.
"""

import asyncio
import itertools
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import AsyncExitStack, suppress
from typing import Self

from pricewire.net.guard import AddressGuard
from pricewire.net.proxy import guard_proxy
from pricewire.observers.alerts.delivery.outcomes import Outcome
from pricewire.runtime.tasks import settle_future

_TIMEOUT_SECONDS = 90
_WORKER = "pricewire.observers.alerts.delivery.apprise_worker"


class AppriseSender:
    """The proxy and the process start with the first message."""

    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard
        self._starting = asyncio.Lock()
        self._started = AsyncExitStack()
        self._process: Process | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Outcome]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._started.aclose()

    async def send(self, target: str, title: str, text: str, progress: list[str]) -> Outcome:
        """`progress` is what earlier attempts at this message have reached."""
        async with self._starting:
            process = self._process or await self._start()
        assert process.stdin is not None
        number = next(self._numbers)
        sent: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting[number] = sent
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                process.stdin.write(json.dumps([number, target, title, text, progress]).encode() + b"\n")
                return await sent
        except TimeoutError:
            return Outcome("failed", f"no answer within {_TIMEOUT_SECONDS} seconds")
        finally:
            del self._waiting[number]

    async def _start(self) -> Process:
        await self._started.aclose()
        proxy = await self._started.enter_async_context(guard_proxy(self._guard))
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        # Without NETRC, the operator's own logins would go to the hosts that subscribers name.
        environment = inherited | {"http_proxy": proxy, "https_proxy": proxy, "NETRC": os.devnull}
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", _WORKER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
        )
        self._started.push_async_callback(_end, process, asyncio.create_task(self._read_answers(process)))
        return process

    async def _read_answers(self, process: Process) -> None:
        assert process.stdout is not None
        try:
            async for line in process.stdout:
                number, outcome = json.loads(line)
                if number in self._waiting:
                    settle_future(self._waiting[number], Outcome(**outcome))
        finally:
            self._process = None
            for unanswered in self._waiting.values():
                settle_future(unanswered, Outcome("failed", "the process that runs Apprise has ended"))


async def _end(process: Process, reading: asyncio.Task[None]) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await asyncio.gather(process.wait(), reading, return_exceptions=True)

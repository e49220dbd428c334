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
from pathlib import Path
from typing import Self

from pricewire.core.guard import AddressGuard
from pricewire.core.guard_proxy import guard_proxy
from pricewire.core.tasks import settle_future
from pricewire.observers.alerts.queue import Outcome

_TIMEOUT_SECONDS = 90
_WORKER = Path(__file__).with_name("apprise_worker.py")


class AppriseSender:
    """The proxy and the process start with the first message."""

    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard
        self._starting = asyncio.Lock()
        self._started = AsyncExitStack()
        self._process: Process | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[bool]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._started.aclose()

    async def send(self, target: str, title: str, text: str) -> Outcome:
        async with self._starting:
            process = self._process or await self._start()
        assert process.stdin is not None
        number = next(self._numbers)
        self._waiting[number] = sent = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                process.stdin.write(json.dumps([number, target, title, text]).encode() + b"\n")
                if await sent:
                    return Outcome("delivered", "sent")
                return Outcome("failed", "the service is unreachable, is not a public address, or refused the message")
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
            sys.executable, "-P", str(_WORKER), stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
        )
        self._started.push_async_callback(_end, process, asyncio.create_task(self._read_answers(process)))
        return process

    async def _read_answers(self, process: Process) -> None:
        assert process.stdout is not None
        try:
            async for line in process.stdout:
                number, sent = json.loads(line)
                if number in self._waiting:
                    settle_future(self._waiting[number], sent)
        finally:
            self._process = None
            for unanswered in self._waiting.values():
                settle_future(unanswered, False)


async def _end(process: Process, reading: asyncio.Task[None]) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await asyncio.gather(process.wait(), reading, return_exceptions=True)

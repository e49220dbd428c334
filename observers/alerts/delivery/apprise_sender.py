"""Sending through Apprise, in a child process.

Apprise takes a proxy only from the environment, and its calls cannot be interrupted. A process of its own gives it the
guard's proxy without touching ours, and can be ended at once.
"""

import asyncio
import os
from asyncio.subprocess import DEVNULL
from contextlib import AsyncExitStack
from typing import Self

from pricewire.net.guard import AddressGuard
from pricewire.net.proxy import guard_proxy
from pricewire.observers.alerts.delivery.outcomes import DeliveryOutcome
from pricewire.runtime.channel import WorkerEnded
from pricewire.runtime.worker import WorkerProcess

_TIMEOUT_SECONDS = 90
_WORKER = "pricewire.observers.alerts.delivery.apprise_worker"


class AppriseSender:
    """The proxy and the process start with the first message."""

    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard
        self._starting = asyncio.Lock()
        self._started = AsyncExitStack()
        self._worker: WorkerProcess | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._started.aclose()

    async def send(self, target: str, title: str, text: str, progress: list[str]) -> DeliveryOutcome:
        """`progress` is what earlier attempts at this message have reached."""
        async with self._starting:
            if self._worker is None or not self._worker.is_running:
                self._worker = await self._start()
        try:
            outcome: DeliveryOutcome = await asyncio.wait_for(
                self._worker.call(target, title, text, progress), _TIMEOUT_SECONDS
            )
        except TimeoutError:
            return DeliveryOutcome("failed", f"no answer within {_TIMEOUT_SECONDS} seconds")
        except WorkerEnded:
            return DeliveryOutcome("failed", "the process that runs Apprise has ended")
        return outcome

    async def _start(self) -> WorkerProcess:
        await self._started.aclose()
        proxy = await self._started.enter_async_context(guard_proxy(self._guard))
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        # Without NETRC, the operator's own logins would go to the hosts that subscribers name.
        environment = inherited | {"http_proxy": proxy, "https_proxy": proxy, "NETRC": os.devnull}
        worker = await WorkerProcess.start(_WORKER, environment, stderr=DEVNULL)
        self._started.push_async_callback(worker.close)
        return worker

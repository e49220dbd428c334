"""A server in a thread, for commands that need one only while they run."""

import asyncio
import signal
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from pricewire.core.settings import Settings
from pricewire.runtime.roles import Role
from pricewire.runtime.tasks import run_loop
from pricewire.server.serving import Server, open_server


@contextmanager
def server_in_background(settings: Settings, roles: Collection[Role]) -> Iterator[Server]:
    started: Future[Server] = Future()
    leaving: Future[None] = Future()

    async def serve() -> None:
        async with open_server(settings, roles) as server:
            started.set_result(server)
            await asyncio.shield(asyncio.wrap_future(leaving))

    with _terminate_as_interrupt(), ThreadPoolExecutor(1, "server") as thread:
        served = thread.submit(lambda: run_loop(serve()))
        try:
            wait([started, served], return_when="FIRST_COMPLETED")  # type: ignore[arg-type]
            if served.done():
                served.result()
            yield started.result()
        finally:
            leaving.set_result(None)
            served.result()


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """So that SIGTERM, like Ctrl-C, leaves the block and stops the browser."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

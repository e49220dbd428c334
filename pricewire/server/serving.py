"""Serving a node over HTTP, and stopping cleanly."""

import asyncio
import errno
import signal
import socket
from collections.abc import AsyncIterator, Collection, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import uvicorn
from starlette.types import ASGIApp

from pricewire.core.errors import PricewireError
from pricewire.core.settings import Settings
from pricewire.runtime.home import admin_key, published_address
from pricewire.runtime.roles import Role
from pricewire.runtime.tasks import run_loop, running
from pricewire.storage.engines import database_url, is_cluster

if TYPE_CHECKING:
    from pricewire.server.node import Node

Answer = TypeVar("Answer")
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Server:
    node: "Node"
    address: str
    admin_key: str


class PortInUse(PricewireError):
    pass


@asynccontextmanager
async def open_server(
    settings: Settings, roles: Collection[Role] = tuple(Role), host: str = "127.0.0.1", port: int | socket.socket = 0
) -> AsyncIterator[Server]:
    """Run the roles and serve the API during the block. Port 0 takes a free one."""
    # Late, because a role that serves no API has no use for all that the routes import.
    from pricewire.server.app import create_app
    from pricewire.server.node import open_node

    with listen(host, port) if isinstance(port, int) else port as listener:
        address = address_of(listener)
        async with (
            open_node(settings, roles, _advertised(settings, listener)) as node,
            serving_http(create_app(node), listener),
        ):
            try:
                async with _findable(node, address):
                    yield Server(node, address, admin_key(settings))
            finally:
                node.stopping.set()
                node.waiters.close()


def _advertised(settings: Settings, listener: socket.socket) -> str:
    """Where other schedulers reach this one. Of a machine's addresses, that is the one that faces the database."""
    if settings.advertised_url:
        return settings.advertised_url.rstrip("/")
    host, port = listener.getsockname()[:2]
    if host in _EVERY_ADDRESS and is_cluster(settings):
        database = database_url(settings)
        with suppress(OSError), socket.socket(listener.family, socket.SOCK_DGRAM) as probe:
            probe.connect((database.host or "localhost", database.port or 5432))  # only chooses a route
            return _web_address(probe.getsockname()[0], port)
    return address_of(listener)


@asynccontextmanager
async def _findable(node: "Node", address: str) -> AsyncIterator[None]:
    """Write the server's address to the data folder. Of several schedulers that share one, only the leader does."""

    async def publish_while_leading() -> None:
        while True:
            await node.scheduler.control.until(leading=True)
            with published_address(node.settings.home, address):
                await node.scheduler.control.until(leading=False)

    if is_cluster(node.settings):
        async with running(publish_while_leading()):
            yield
    else:
        with published_address(node.settings.home, address):
            yield


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        in_use = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is already in use; choose another with --port" if in_use else str(error)
        raise (PortInUse if in_use else PricewireError)(f"cannot listen on {host}:{port}: {cause}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return _web_address(_EVERY_ADDRESS.get(host, host), port)


def _web_address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has more to stop than its web server, so `run_until_signalled` takes the signals."""
        yield


@asynccontextmanager
async def serving_http(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    # No access log: addresses may hold secrets, such as the sign-in link's.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", timeout_keep_alive=75, timeout_graceful_shutdown=3
    )
    server = _Uvicorn(config)
    stopped = asyncio.Event()

    async def serve() -> None:
        try:
            await server.serve([listener])
        finally:
            stopped.set()

    async with running(serve()):
        try:
            yield
        finally:
            server.should_exit = True
            await stopped.wait()


def run_until_signalled(main: Coroutine[Any, Any, Answer]) -> Answer | None:
    """Run `main`, cancelling it once on Ctrl-C or SIGTERM so that it cleans up; then there is no answer."""

    async def supervise() -> Answer | None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(main)

        def stop(_number: int, _frame: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            loop.call_soon_threadsafe(task.cancel)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return run_loop(supervise())

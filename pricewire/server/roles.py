"""One role in a process of its own: what `pricewire run` does."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

import structlog
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pricewire.bus.kafka.producer import Producer
from pricewire.bus.results import publish_results
from pricewire.core.control import CountLeases
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.core.messages.leases import Result
from pricewire.core.settings import Settings
from pricewire.core.settings.general import DEFAULT_PORT
from pricewire.net.remote_control import RemoteControl, ResultDestination, open_http
from pricewire.runtime.home import server_address, stored_key
from pricewire.runtime.roles import Role
from pricewire.server.serving import PortInUse, listen, open_server, serving_http
from pricewire.storage.engines import database_url, is_postgres

log = structlog.get_logger()
_TRY_EVERY = 0.5
Readiness = asyncio.Future[Callable[[], Awaitable[None]] | None]
"""Done once the role has started, with the check of its database if it has one."""


def require_cluster(settings: Settings, role: Role) -> None:
    missing = [] if settings.kafka_bootstrap else ["PRICEWIRE_KAFKA_BOOTSTRAP"]
    if role is not Role.FETCHER and not is_postgres(database_url(settings)):
        missing.insert(0, "a PostgreSQL database in PRICEWIRE_DATABASE_URL")
    if missing:
        raise SettingsError(f"`run {role}` needs {' and '.join(missing)}; without, use `pricewire serve`")
    if role is Role.FETCHER and not all(each.startswith(("http://", "https://")) for each in _servers(settings)):
        raise SettingsError("PRICEWIRE_SERVER must be addresses like http://host:8750, with commas between them")


async def run_role(settings: Settings, role: Role, host: str, port: int | None) -> None:
    """Work until cancelled or, as a fetcher, told to stop."""
    if role is Role.SCHEDULER:
        async with open_server(settings, [role], port=_api_listener(host, port)) as server:
            log.info("running", role=role.value, address=server.address)
            await asyncio.Future()
    async with _probed(host, port) as ready:
        if role is Role.FETCHER:
            await _run_fetcher(settings, ready)
            return
        from pricewire.server.node import open_node

        async with open_node(settings, [role]) as node:
            ready.set_result(node.health.check)
            log.info("running", role=role.value)
            await asyncio.Future()


def _api_listener(host: str, port: int | None) -> socket.socket:
    try:
        return listen(host, DEFAULT_PORT if port is None else port)
    except PortInUse:
        if port is not None:
            raise
        return listen(host, 0)  # several schedulers on one machine


@asynccontextmanager
async def _probed(host: str, port: int | None) -> AsyncIterator[Readiness]:
    """Serve /healthz, /livez and /metrics, if there is a port for them."""
    ready: Readiness = asyncio.Future()

    async def healthz(_request: Request) -> Response:
        if not ready.done():
            return JSONResponse({"status": "starting"}, 503)
        try:
            if check := ready.result():
                await check()
        except Unavailable as error:
            return JSONResponse({"status": "unavailable", "detail": str(error)}, 503)
        return JSONResponse({"status": "ok"})

    async def livez(_request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def metrics(_request: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    if port is None:
        yield ready
        return
    with listen(host, port) as listener:
        routes = [Route("/healthz", healthz), Route("/livez", livez), Route("/metrics", metrics)]
        async with serving_http(Starlette(routes=routes), listener):
            yield ready


async def _run_fetcher(settings: Settings, ready: Readiness) -> None:
    from pricewire.fetcher.api import Fetcher

    producer = Producer(settings, "", "")
    try:
        await producer.connect()
        async with open_http() as http:
            control = RemoteControl(http, lambda: _servers(settings), await _key(settings))
            _aim(producer, await _destination(control))

            async def publish(results: Sequence[Result]) -> None:
                _aim(producer, control.destination)
                await publish_results(producer.publish, results)

            fetcher = Fetcher(settings, control, publish)
            ready.set_result(None)
            log.info("running", role=Role.FETCHER.value, name=fetcher.name)
            await fetcher.run()
    finally:
        await producer.close()


def _servers(settings: Settings) -> list[str]:
    """The servers to call: those in `PRICEWIRE_SERVER`, or else the leader whose address is in the data folder."""
    if "server" in settings.model_fields_set:
        return [address.strip().rstrip("/") for address in settings.server.strip(", ").split(",")]
    # Do not send the folder's admin key to whichever program happens to listen on the default port.
    found = settings.api_key or (settings.home / "server.address").exists()
    return [server_address(settings)] if found else []


async def _key(settings: Settings) -> str:
    if stored_key(settings) is None:
        log.warning("PRICEWIRE_API_KEY is not set; waiting for a scheduler to leave its key", folder=str(settings.home))
    while (key := stored_key(settings)) is None:
        await asyncio.sleep(_TRY_EVERY)
    return key


async def _destination(control: RemoteControl) -> ResultDestination | None:
    warned = False
    while True:
        try:
            await control.call(CountLeases())  # any answer names the destination
            return control.destination
        except Unavailable as error:
            if not warned:
                log.warning("waiting for the server", cause=str(error))
            warned = True
            await asyncio.sleep(_TRY_EVERY)


def _aim(producer: Producer, destination: ResultDestination | None) -> None:
    if destination is None or destination.installation is None:
        raise SettingsError(
            "the server at PRICEWIRE_SERVER has no PRICEWIRE_KAFKA_BOOTSTRAP, so no result would arrive"
        )
    producer.topic_prefix, producer.installation = destination.topic_prefix, destination.installation

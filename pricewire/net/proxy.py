"""A forward proxy on loopback that puts the address guard before programs which open their own connections.

What the guard allows goes on directly, or through the proxy that the environment names.
"""

import asyncio
import base64
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from yarl import URL

from pricewire.net.guard import AddressGuard, AddressRefused

CAUSE_HEADER = "X-Pricewire-Proxy"
"""On the proxy's own answers: `refused` with status 403, or `unreachable` with 502."""

_CONNECT_TIMEOUT = 10.0
_CHUNK = 2**16
_HOP_HEADERS = re.compile(rb"\r\n(?:(?:proxy-)?connection|keep-alive|proxy-authorization):[^\r]*", re.IGNORECASE)
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError)
_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class _Request:
    target: URL
    """Scheme, host and port. A tunnel counts as https."""
    method: str
    path: str
    rest: bytes
    """What follows the path in the request's head: the HTTP version and the headers."""

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    def head(self, proxy: URL | None) -> bytes:
        """The head to send on, to the target itself or to another proxy."""
        target = self.path if proxy is None else f"{self.target}{self.path}"
        head = _closing(f"{self.method} {target} ".encode("latin-1") + self.rest)
        return head if proxy is None else head[:-2] + _authorization(proxy) + b"\r\n"


@asynccontextmanager
async def guard_proxy(guard: AddressGuard) -> AsyncIterator[str]:
    """Serve plain HTTP and CONNECT until the block ends. Gives the proxy's URL."""
    clients: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = asyncio.create_task(_serve(guard, reader, writer))
        clients.add(client)
        client.add_done_callback(clients.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0, limit=2**18)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for client in clients:
            client.cancel()
        await asyncio.gather(*clients, return_exceptions=True)


async def _serve(guard: AddressGuard, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        head = await reader.readuntil(b"\r\n\r\n")
        try:
            request = _parse(head)
            proxy = guard.proxies.proxy_for(request.target)
            upstream = await (_connect_through(proxy, guard, request) if proxy else _connect(guard, request.target))
        except AddressRefused as refusal:
            writer.write(_own_answer("403 Forbidden", "refused", str(refusal)))
        except OSError as error:
            writer.write(_own_answer("502 Bad Gateway", "unreachable", str(error)))
        except ValueError:
            writer.write(_own_answer("400 Bad Request", "malformed", "this is not a request for a proxy"))
        else:
            await _relay(None if request.is_tunnel else request.head(proxy), reader, writer, *upstream)
    except _BROKEN:
        pass  # Either side may hang up at any time.
    finally:
        writer.close()


def _parse(head: bytes) -> _Request:
    method, target, rest = head.decode("latin-1").split(" ", 2)
    url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
    if not url.hostname or url.scheme != ("https" if method == "CONNECT" else "http"):
        raise ValueError(target)
    path = "/" + target.removeprefix(f"http://{url.netloc}").removeprefix("/")
    return _Request(
        URL.build(scheme=url.scheme, host=url.hostname, port=url.port), method, path, rest.encode("latin-1")
    )


def _closing(head: bytes) -> bytes:
    # On a connection that stays open, a client could send its next request to any host. So every connection is closed.
    return _HOP_HEADERS.sub(b"", head)[:-2] + b"Connection: close\r\n\r\n"


async def _connect(guard: AddressGuard, target: URL) -> _Streams:
    host, port = target.raw_host or "", target.port or 0
    *others, last = [host] if guard.allows(host) else await guard.resolve(host, port)
    for address in others:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_TIMEOUT / 3)
    return await asyncio.wait_for(asyncio.open_connection(last, port), _CONNECT_TIMEOUT)


async def _connect_through(proxy: URL, guard: AddressGuard, request: _Request) -> _Streams:
    """A connection to the environment's proxy, with the tunnel open if the request is for one."""
    await guard.check_for_proxy(request.target.raw_host or "", request.target.port or 0)
    async with asyncio.timeout(_CONNECT_TIMEOUT):
        reader, writer = await asyncio.open_connection(proxy.raw_host, proxy.port, ssl=proxy.scheme == "https")
        try:
            if request.is_tunnel:
                await _open_tunnel(proxy, request.target, reader, writer)
        except BaseException:
            writer.close()
            raise
    return reader, writer


async def _open_tunnel(proxy: URL, target: URL, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    authority = f"{target.host_subcomponent}:{target.port}"
    writer.write(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n".encode() + _authorization(proxy) + b"\r\n")
    status = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode("latin-1")
    if not status.startswith("2"):
        raise ConnectionError(f"the proxy answered HTTP {status}")


def _authorization(proxy: URL) -> bytes:
    """The header line for the user and password in a proxy's URL, if it has them."""
    if proxy.user is None:
        return b""
    credentials = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode())
    return b"Proxy-Authorization: Basic " + credentials + b"\r\n"


async def _relay(
    request: bytes | None,
    client_reader: asyncio.StreamReader,
    client: asyncio.StreamWriter,
    server_reader: asyncio.StreamReader,
    server: asyncio.StreamWriter,
) -> None:
    if request is None:
        client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
    else:
        server.write(request)
    upload = asyncio.create_task(_copy(client_reader, server))
    try:
        if request is not None:
            while (head := await server_reader.readuntil(b"\r\n\r\n"))[9:10] == b"1":
                client.write(head)
            client.write(_closing(head))
        await _copy(server_reader, client)
    finally:
        upload.cancel()
        server.close()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(*_BROKEN):
        while (chunk := await source.read(_CHUNK)) and not sink.is_closing():
            sink.write(chunk)
            await sink.drain()
    sink.close()


def _own_answer(status: str, cause: str, text: str) -> bytes:
    body = text.encode()
    headers = f"{CAUSE_HEADER}: {cause}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body

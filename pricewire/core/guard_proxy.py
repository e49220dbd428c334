"""A forward proxy on loopback that puts the address guard before programs which open their own connections."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from pricewire.core.guard import AddressGuard, Refused

CAUSE_HEADER = "X-Pricewire-Proxy"
"""On the proxy's own answers: `refused` with status 403, or `unreachable` with 502."""

_CONNECT_TIMEOUT = 10.0
_CHUNK = 2**16
_HOP_HEADERS = re.compile(rb"\r\n(?:(?:proxy-)?connection|keep-alive|proxy-authorization):[^\r]*", re.IGNORECASE)
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError)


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
            host, port, request = _parse(head)
            upstream = await _connect(guard, host, port)
        except Refused as refusal:
            writer.write(_own_answer("403 Forbidden", "refused", str(refusal)))
        except OSError as error:
            writer.write(_own_answer("502 Bad Gateway", "unreachable", str(error)))
        except ValueError:
            writer.write(_own_answer("400 Bad Request", "malformed", "this is not a request for a proxy"))
        else:
            await _relay(request, reader, writer, *upstream)
    except _BROKEN:
        pass  # Either side may hang up at any time.
    finally:
        writer.close()


def _parse(head: bytes) -> tuple[str, int, bytes | None]:
    """The host and port to connect to, and the request to send there unless a tunnel was asked for."""
    line, _, headers = head.partition(b"\r\n")
    method, target, version = line.decode("latin-1").split(" ")
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    if not url.hostname or url.scheme != ("" if method == "CONNECT" else "http"):
        raise ValueError(target)
    if method == "CONNECT":
        return url.hostname, url.port or 443, None
    path = "/" + target.removeprefix(f"http://{url.netloc}").removeprefix("/")
    return url.hostname, url.port or 80, _closing(f"{method} {path} {version}\r\n".encode("latin-1") + headers)


def _closing(head: bytes) -> bytes:
    # A client may send its next request, for any host, on a connection that stays open. So none does.
    return _HOP_HEADERS.sub(b"", head)[:-2] + b"Connection: close\r\n\r\n"


async def _connect(guard: AddressGuard, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    *others, last = [host] if guard.allows(host) else await guard.resolve(host, port)
    for address in others:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_TIMEOUT / 3)
    return await asyncio.wait_for(asyncio.open_connection(last, port), _CONNECT_TIMEOUT)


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

"""A company's forward proxy, on a loopback address that the tests' guard does not allow."""

import asyncio
import base64
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass
class Proxy:
    url: str = ""
    asked: list[str] = field(default_factory=list)
    """Each request's method and target."""


@asynccontextmanager
async def company_proxy(login="ann:s3cret"):
    """Every name leads to 127.0.0.1, at the port that is asked for. Its URL holds the login that it wants."""
    proxy, tasks = Proxy(), set()

    async def copy(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
        writer.close()

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, rest = head.decode("latin-1").split(" ", 2)
        proxy.asked.append(f"{method} {target}")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if base64.b64encode(login.encode()) not in head or url.port in (None, 443):
            status = "502 Bad Gateway" if base64.b64encode(login.encode()) in head else "407 Who are you"
            writer.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
            writer.close()
            return
        server_reader, server = await asyncio.open_connection("127.0.0.1", url.port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            path = target.removeprefix(f"http://{url.netloc}")
            server.write(f"{method} {path} {rest[:-2]}Connection: close\r\n\r\n".encode("latin-1"))
        await asyncio.gather(copy(reader, server), copy(server_reader, writer))

    server = await asyncio.start_server(
        lambda *streams: tasks.add(asyncio.create_task(serve(*streams))), "127.0.0.3", 0
    )
    proxy.url = f"http://{login}@127.0.0.3:{server.sockets[0].getsockname()[1]}"
    try:
        yield proxy
    finally:
        server.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

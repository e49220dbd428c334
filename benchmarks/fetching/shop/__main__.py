"""Serves one benchmark shop on loopback. It shares the contestants' cores, so it uses no web framework."""

import argparse
import asyncio
import sys
import time
from typing import cast

import httptools

from benchmarks.fetching.shop.catalog import FIRST_PRODUCT, product_path
from benchmarks.fetching.shop.routes import Answer, Kind, Routes

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run


class Connection(asyncio.Protocol):
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, piece: bytes) -> None:
        self._target += piece

    def on_message_complete(self) -> None:
        answer = self._routes.answer(self._target.decode("latin-1"), time.time())
        self._target = b""
        if answer.delay:
            asyncio.get_running_loop().call_later(answer.delay, self._send, answer, self._parser.should_keep_alive())
        else:
            self._send(answer, self._parser.should_keep_alive())

    def _send(self, answer: Answer, keep_alive: bool) -> None:
        if self._transport.is_closing():
            return
        head = (
            f"HTTP/1.1 {answer.status}\r\nContent-Type: {answer.content_type}\r\n"
            f"Cache-Control: {answer.caching}\r\nContent-Length: {len(answer.body)}\r\n\r\n"
        )
        self._transport.writelines((head.encode(), answer.body))
        if not keep_alive:
            self._transport.close()


async def serve(kind: Kind, port: int) -> None:
    origin = f"http://127.0.0.1:{port}"
    routes = Routes(kind, origin)
    server = await asyncio.get_running_loop().create_server(lambda: Connection(routes), "127.0.0.1", port, backlog=1024)
    print(f"Open: {origin}{product_path(FIRST_PRODUCT)}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", type=Kind, choices=list(Kind))
    parser.add_argument("--port", type=int, default=8760)
    options = parser.parse_args()
    run(serve(options.kind, options.port))

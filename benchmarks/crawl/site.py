"""Made-up sites, served from a thread of the benchmark, which notes every page that is asked for."""

import asyncio
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import uvloop

_VOCABULARY = "the of harbour winter signal garden method river copper evening letter market window field journey"
Pages = Callable[[str], str | None]


def prose(seed: int, words: int) -> str:
    return " ".join(random.Random(seed).choices(_VOCABULARY.split(), k=words))


def static_site(size: int) -> Pages:
    """Pages of about 20 KB with 400 elements and 35 links: a menu of 20, five children, and ten anywhere."""
    menu = "".join(f'<li class="menu-item"><a href="/page/{number}">Section {number}</a></li>' for number in range(20))
    text = "".join(
        f'<div class="row"><div class="cell"><h3>{prose(row, 3)}</h3><p>{prose(row, 30)} <em>{row}</em></p></div></div>'
        for row in range(66)
    )

    def page(path: str) -> str | None:
        name = path.removeprefix("/page/")
        if not name.isdigit() or (number := int(name)) >= size:
            return None
        children = [child for child in range(5 * number + 1, 5 * number + 6) if child < size]
        others = [(number * 7919 + step * 104_729) % size for step in range(1, 11)]
        links = "".join(f'<li><a href="/page/{target}">Page {target}</a></li>' for target in children + others)
        head = f'<head><meta charset="utf-8"><title>Page {number}</title><link rel="stylesheet" href="/s.css"></head>'
        return f"<!doctype html><html>{head}<body><nav><ul>{menu}</ul></nav><main>{text}<ul>{links}</ul></main></html>"

    return page


@dataclass
class Site:
    pages: Pages
    origin: str = ""
    asked: list[str] = field(default_factory=list)

    def answer(self, path: str) -> bytes:
        html = self.pages(path)
        if html is not None:
            self.asked.append(path)
        body = (html or "").encode()
        head = f"HTTP/1.1 {'200 OK' if html else '404 Not Found'}\r\nContent-Type: text/html; charset=utf-8\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class _Connection(asyncio.Protocol):
    """Just enough HTTP for GET with keep-alive, so that the site takes next to none of the processor."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            self._transport.write(self._site.answer(request.split(b" ", 2)[1].decode()))


@contextmanager
def serving_site(pages: Pages) -> Iterator[Site]:
    site, loop = Site(pages), uvloop.new_event_loop()
    server = loop.run_until_complete(loop.create_server(lambda: _Connection(site), "127.0.0.1", 0))
    site.origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield site
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()

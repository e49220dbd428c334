"""Work that runs beside the views, as a user starts it. Each job is repeated for as long as the block lasts."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.fetching.ours import Visitor
from benchmarks.harness import Server

_IMPORTED_ROWS = 20_000
_FIRST_IMPORTED_PRODUCT = 6_000_000


@contextmanager
def importing(backlog: Visitor) -> Iterator[None]:
    def command(turn: int) -> Sequence[object]:
        first, file = _FIRST_IMPORTED_PRODUCT + turn * _IMPORTED_ROWS, backlog.server.home / "list.csv"
        rows = (f"{backlog.shop.url(number)},9.99\n" for number in range(first, first + _IMPORTED_ROWS))
        file.write_text("url,target price\n" + "".join(rows))
        return "import", file

    with _repeating(backlog.server, command):
        yield


@contextmanager
def exporting(server: Server) -> Iterator[None]:
    with _repeating(server, lambda _: ("export", server.home / "offers.csv")):
        yield


@contextmanager
def backing_up(server: Server) -> Iterator[None]:
    with _repeating(server, lambda turn: ("backup", server.home / f"backup-{turn}")):
        yield


@contextmanager
def crawling(server: Server, seed: str) -> Iterator[None]:
    crawl = server.call("POST", "/v1/crawls", {"seeds": [seed]})["id"]
    server.child.wait_until(lambda: server.call("GET", f"/v1/crawls/{crawl}")["pages"], "crawl a page")
    yield
    server.call("POST", f"/v1/crawls/{crawl}/stop")


@contextmanager
def _repeating(server: Server, command: Callable[[int], Sequence[object]]) -> Iterator[None]:
    has_ended = threading.Event()

    def repeat() -> None:
        for turn in itertools.takewhile(lambda _: not has_ended.is_set(), itertools.count()):
            with server.command(*command(turn)) as child:
                if child.process.wait():
                    raise child.failure("failed")

    with ThreadPoolExecutor(1) as thread:
        repeating = thread.submit(repeat)
        try:
            yield
        finally:
            has_ended.set()
        repeating.result()

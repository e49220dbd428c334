"""The shop that every contestant reads, in a process of its own."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from http.client import HTTPConnection

from benchmarks.fetching.shop.catalog import Prices, product_path
from benchmarks.fetching.shop.routes import ENDPOINT_SECONDS, Kind
from benchmarks.harness import BenchmarkError, free_port, running

__all__ = ["Kind", "Shop", "open_shop"]


@dataclass
class Shop:
    kind: Kind
    port: int
    pid: int
    prices: Prices

    @property
    def name(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def own_seconds(self) -> float:
        """The least that the shop takes to tell a price."""
        return 0 if self.kind is Kind.STATIC else ENDPOINT_SECONDS

    def url(self, number: int) -> str:
        return f"http://{self.name}{product_path(number)}"

    def check(self, contestant: str, number: int, price: Decimal, since: float, until: float) -> None:
        """Void the run unless the shop asked this price at some time during the fetch."""
        asked = {Decimal(cents).scaleb(-2) for cents in self.prices.between(number, since, until)}
        if price not in asked:
            right = " or ".join(map(str, sorted(asked)))
            raise BenchmarkError(f"{contestant} read {price} at {self.url(number)}, where the price was {right}")

    def start_sale(self) -> None:
        """Lower the price of every sale product."""
        self.prices.sales.append(time.time())
        self._post(f"/sale/{self.prices.sales[-1]!r}")

    def skip_ahead(self, moment: float, seconds: float) -> None:
        self.prices.skip_ahead(moment, seconds)
        self._post(f"/skip/{moment!r}/{seconds!r}")

    def _post(self, path: str) -> None:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("POST", path)
        connection.getresponse().read()
        connection.close()


@contextmanager
def open_shop(kind: Kind) -> Iterator[Shop]:
    port = free_port()
    with running(f"The {kind} shop", [sys.executable, "-m", __name__, kind, "--port", str(port)]) as child:
        child.wait_until(lambda: "Open" in child.log.read_text(), "open")
        yield Shop(kind, port, child.pid, Prices())

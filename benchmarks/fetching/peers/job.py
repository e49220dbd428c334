"""What a peer's process is asked to do, and how it reports."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from benchmarks.fetching.shop.catalog import FIRST_PRODUCT, number_in, product_path

PRICE_SELECTOR = ".buy-box .price-now"
REPORT_MARK = "PRICE"
BROWSER_ARGUMENTS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
"""Whatever a browser may want of the internet, it can resolve only the shop."""


@dataclass(frozen=True)
class Job:
    shop: str
    concurrency: int
    browser: str | None
    block_resources: bool

    @classmethod
    def from_command_line(cls) -> "Job":
        return cls(**json.loads(sys.argv[1]))

    def urls(self) -> Iterator[str]:
        return (f"http://{self.shop}{product_path(number)}" for number in count(FIRST_PRODUCT))


def report(url: str, price: str | None) -> None:
    """Tell the runner of a price as the page shows it, or of a fetch that failed."""
    print(REPORT_MARK, time.time(), number_in(url), (price or "-").strip().removeprefix("$"), flush=True)

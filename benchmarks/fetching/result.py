"""One contestant's figures for one piece of work."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchmarks.harness import print_table


@dataclass
class Result:
    contestant: str
    concurrency: int
    prices: int = 0
    failures: int = 0
    """Fetches that ended with no price."""
    seconds: float = 0
    cpu_seconds: float = 0
    shop_cpu_seconds: float = 0
    memory_mb: list[float] = field(default_factory=list)
    via: Counter[str] = field(default_factory=Counter)

    @property
    def rate(self) -> float:
        return self.prices / self.seconds if self.prices else 0


def print_results(title: str, results: Iterable[Result]) -> None:
    header = ("", "at once", "prices", "failed", "prices/s", "CPU ms/price", "peak MB", "shop's cores", "via")
    print_table(title, header, map(_row, results))


def shares(via: Counter[str]) -> str:
    return ", ".join(f"{name} {count / via.total():.1%}" for name, count in via.most_common())


def _row(result: Result) -> tuple[str, ...]:
    return (
        result.contestant,
        str(result.concurrency),
        f"{result.prices:,}",
        f"{result.failures:,}",
        f"{result.rate:,.1f}",
        f"{1000 * result.cpu_seconds / result.prices:,.2f}" if result.prices else "-",
        f"{max(result.memory_mb):,.0f}",
        f"{result.shop_cpu_seconds / result.seconds:.2f}",
        shares(result.via),
    )

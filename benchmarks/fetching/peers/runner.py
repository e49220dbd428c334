"""Times a peer in full flow, so that neither its start nor its last stragglers count against it."""

import json
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import NamedTuple

from benchmarks.fetching.peers.job import REPORT_MARK, Job
from benchmarks.fetching.plan import Plan
from benchmarks.fetching.result import Result
from benchmarks.fetching.shop import Shop
from benchmarks.harness import BenchmarkError, Child, Meter, progress, running

MAX_CONCURRENCY = 256


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    first_concurrency: int
    renders: bool = True
    blocks_resources: bool = False


SCRAPY = Peer("Scrapy", "with_scrapy", 16, renders=False)
BROWSER_PEERS = (
    Peer("scrapy-playwright", "with_scrapy", 4),
    Peer("Crawlee", "with_crawlee", 4),
    Peer("scrapy-playwright, resources blocked", "with_scrapy", 4, blocks_resources=True),
    Peer("Crawlee, resources blocked", "with_crawlee", 4, blocks_resources=True),
)


class Report(NamedTuple):
    at: float
    number: int
    price: Decimal | None


def run_at_best(peer: Peer, shop: Shop, plan: Plan) -> Result:
    """Double the concurrency, or else halve it, for as long as that pays. The best run counts."""
    best = run_peer(peer, shop, plan, peer.first_concurrency)
    for factor in (2, 0.5) if plan.sweep else ():
        while 1 <= (concurrency := int(best.concurrency * factor)) <= MAX_CONCURRENCY:
            before, best = best, max(best, run_peer(peer, shop, plan, concurrency), key=lambda result: result.rate)
            if best.rate <= before.rate * 1.05:
                break
        if best.concurrency != peer.first_concurrency:
            break
    return best


def run_peer(peer: Peer, shop: Shop, plan: Plan, concurrency: int) -> Result:
    job = Job(shop.name, concurrency, str(plan.browser) if peer.renders else None, peer.blocks_resources)
    command = [sys.executable, "-m", f"{__package__}.{peer.module}", json.dumps(asdict(job))]
    started = time.time()
    with (
        tempfile.TemporaryDirectory(prefix="pricewire-bench-", ignore_cleanup_errors=True) as folder,
        running(peer.name, command, {"CRAWLEE_STORAGE_DIR": folder, "TMPDIR": folder}, grace=0) as child,
    ):
        child.wait_until(lambda: len(_reports(child)) >= concurrency, "read its first prices")
        time.sleep(plan.warm_up)
        began = _next_report(child)
        with Meter(shop.pid) as shop_meter, Meter(child.pid) as meter:
            time.sleep(plan.peer_seconds)
            ended = _next_report(child)
        reports = _reports(child)

    for report in reports:
        if report.price is not None:
            shop.check(peer.name, report.number, report.price, started, report.at)
    prices = [report.price for report in reports if began < report.at <= ended]
    failures = prices.count(None)
    if failures == len(prices):
        raise BenchmarkError(f"{peer.name} read no price at the {shop.kind} shop")
    result = Result(
        peer.name,
        concurrency,
        prices=len(prices) - failures,
        failures=failures,
        seconds=ended - began,
        cpu_seconds=meter.cpu_seconds,
        shop_cpu_seconds=shop_meter.cpu_seconds,
        memory_mb=meter.memory_mb,
    )
    progress(f"  {peer.name}, {concurrency} at once: {result.rate:.1f} prices/s")
    return result


def _next_report(child: Child) -> float:
    """The time of the next report. A window from one report to another holds a whole number of fetches."""
    size = child.log.stat().st_size
    child.wait_until(lambda: child.log.stat().st_size > size, "go on reading prices")
    return _reports(child)[-1].at


def _reports(child: Child) -> list[Report]:
    whole_lines = child.log.read_text("utf-8", "replace").split("\n")[:-1]
    fields = (line.split()[1:] for line in whole_lines if line.startswith(REPORT_MARK))
    return [Report(float(at), int(number), None if price == "-" else Decimal(price)) for at, number, price in fields]

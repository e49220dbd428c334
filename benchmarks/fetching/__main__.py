"""What fetching costs in renders, requests and memory, and its speed beside scrapy-playwright, Crawlee and Scrapy.

All shops are on loopback. Every price is checked, and a wrong one voids the run.
"""

import argparse
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.fetching import costs
from benchmarks.fetching.plan import QUICK, Plan
from benchmarks.fetching.speeds import Speeds
from benchmarks.harness import BenchmarkError, Scorecard, describe_machine, progress, run_benchmark
from pricewire.core.settings import load_settings
from pricewire.fetcher.browser.locate import find_chromium, install_hint

COSTS = {"shopper": costs.shopper, "learning": costs.learning, "second-render": costs.second_render, "idle": costs.idle}
SCENARIOS = (*COSTS, "learned", "rendered", "static", "memory")
PEER_PACKAGES = ("scrapy", "scrapy-playwright", "crawlee")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.fetching", description=__doc__, argument_default=argparse.SUPPRESS
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS, help="the scenarios to run (default: all)")
    add("--quick", action="store_true", default=False, help="small sizes and no sweep, for rough figures")
    add("--no-peers", dest="peers", action="store_false", help="run Pricewire alone")
    add("--seconds", type=positive, help=f"to time Pricewire at each piece of work (default: {Plan.seconds})")
    add("--peer-seconds", type=positive, help=f"to time a peer at each concurrency (default: {Plan.peer_seconds})")
    add("--concurrency", type=positive, help=f"PRICEWIRE_SHOP_CONCURRENCY (default: {Plan.concurrency})")
    add("--offers", type=positive, help=f"that are revisited at a busy shop (default: {Plan.offers})")
    add("--shops", type=positive, help=f"on the shopper's list (default: {Plan.shops})")
    add("--rounds", type=positive, help=f"of the shopper's checks, after the first (default: {Plan.rounds})")
    add("--new-shops", type=positive, help=f"at which learning is counted (default: {Plan.new_shops})")
    add("--files", type=positive, help=f"scripts and styles at the shop that is rendered again (default: {Plan.files})")
    add("--idle-seconds", type=positive, help=f"before idle memory is read (default: {Plan.idle_seconds})")
    add("--renders", type=positive, help=f"pages over which memory is watched (default: {Plan.renders:,})")
    add("--profile", type=Path, metavar="FOLDER", help="write where each server spent its CPU time")
    return parser.parse_args()


def describe_contestants(plan: Plan) -> str:
    try:
        packages = [f"{name} {version(name)}" for name in ("pricewire", *(PEER_PACKAGES if plan.peers else ()))]
    except PackageNotFoundError as error:
        raise BenchmarkError(f"{error.name} is not installed: run `make bench`, or pass --no-peers") from None
    browser = subprocess.run([plan.browser, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    return ", ".join([*packages, f"{plan.browser.name} ({browser})"])


def main() -> None:
    options = vars(parse_arguments())
    chosen, sizes = options.pop("only"), QUICK if options.pop("quick") else {}
    browser = find_chromium(load_settings().browser)
    if browser is None:
        raise BenchmarkError(f"there is no Chromium; install one with: {install_hint()}")
    plan = Plan(browser, **sizes | options)
    print(describe_machine(), describe_contestants(plan), sep="\n", flush=True)
    scorecard = Scorecard("Targets")
    speeds = Speeds(plan, scorecard)
    void = []
    for name in chosen:
        progress(f"\nRunning {name}")
        try:
            if name in COSTS:
                COSTS[name](plan, scorecard)
            else:
                getattr(speeds, name)()
        except BenchmarkError as error:
            progress(str(error))
            void.append(name)
    scorecard.print()
    if void:
        raise BenchmarkError(f"{', '.join(void)} failed, as told above")


if __name__ == "__main__":
    run_benchmark(main)

"""From a view to its fresh price and its webhook: quiet, under load, beside other work, and past capacity.

The released commit runs first, and the load of both is half of its peak. Every price is checked.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.fetching.ours import Visitor, post_events, serving_unpaced, wait_until_idle
from benchmarks.fetching.plan import Plan
from benchmarks.fetching.result import shares
from benchmarks.fetching.shop import Kind, open_shop
from benchmarks.fetching.shop.catalog import FIRST_PRODUCT
from benchmarks.harness import (
    BenchmarkError,
    Scorecard,
    describe_machine,
    percentile,
    print_table,
    progress,
    run_benchmark,
)
from benchmarks.harness.release import RELEASED_COMMIT, python_of
from benchmarks.latency import side_jobs
from benchmarks.latency.trial import AlertedOffers, Latencies
from pricewire.core.settings import Settings, load_settings
from pricewire.fetcher.browser.locate import find_chromium

_FIRST_QUEUED_PRODUCT = 5_000_000
_BACKLOG_DELAY = 1.0
_QUIET_TARGETS = {"views": 8, "webhooks": 12}
_LOADED_TARGETS = {"replay": {"views": 50, "changes": 80}, "HTTP": {"views": 80, "changes": 100}}
_LABELS = {"views": "view to price", "webhooks": "view to webhook", "changes": "change to webhook"}
Trials = dict[tuple[str, str], Latencies]
"""By the way of fetching and the situation."""


@dataclass
class Contestant:
    offers: dict[str, AlertedOffers]
    peaks: dict[str, float]
    backlog: Visitor

    def measure(self, via: str, situation: str, load: float) -> Trials:
        trial = self.offers[via].measure(situation, load)
        figures = (f"{path} {percentile(getattr(trial, path), 50):.1f}" for path in _LABELS)
        progress(f"    {trial.load:.0f} checks a second; medians: {', '.join(figures)}")
        return {(via, situation): trial}

    def settle(self) -> None:
        wait_until_idle(self.backlog.server)


@contextmanager
def contestant(plan: Plan, python: str, views: int) -> Iterator[Contestant]:
    with (
        open_shop(Kind.AJAX) as ajax,
        open_shop(Kind.STATIC) as static,
        open_shop(Kind.STATIC) as slow,
        # Setting up outlasts the shipped interval, after which each change would be confirmed by a render.
        serving_unpaced(plan, python, audit_interval=86400) as server,
    ):
        # No product is at two shops: a view would refresh both, and the load would be more than it is said to be.
        visitors = {"replay": Visitor(server, ajax, plan), "HTTP": Visitor(server, static, plan, 300_000)}
        backlog = Visitor(server, slow, plan, 600_000)
        for visitor in (backlog, *visitors.values()):
            visitor.warm_up()
        for visitor in visitors.values():
            visitor.first_visits(plan.offers)
        offers = {via: AlertedOffers.set_up(visitor, views) for via, visitor in visitors.items()}
        yield Contestant(offers, {via: visitor.revisits().rate for via, visitor in visitors.items()}, backlog)


def quiet_and_loaded(of: Contestant, peaks: dict[str, float], queued: int) -> Trials:
    trials: Trials = {}
    for via in of.offers:
        of.settle()
        trials |= of.measure(via, "quiet", 0)
    progress(f"  queueing {queued:,} offers")
    server, shop = of.backlog.server, of.backlog.shop
    server.call("PATCH", f"/v1/shops/{shop.name}", {"delay": _BACKLOG_DELAY})
    post_events(server, [shop.url(_FIRST_QUEUED_PRODUCT + index) for index in range(queued + 1000)])
    for via in of.offers:
        of.settle()
        trials |= of.measure(via, "loaded", peaks[via] / 2)
        if trials[via, "loaded"].queued < queued:
            raise BenchmarkError(f"fewer than {queued:,} offers stayed queued")
    return trials


def beside_other_work(of: Contestant, load: float) -> Trials:
    trials: Trials = {}
    server = of.backlog.server
    with open_shop(Kind.STATIC) as crawled:
        server.call("PATCH", f"/v1/shops/{crawled.name}", {"delay": Settings.model_fields["shop_delay"].default})
        for name, job in {
            "an export": side_jobs.exporting(server),
            "a backup": side_jobs.backing_up(server),
            "a crawl": side_jobs.crawling(server, crawled.url(FIRST_PRODUCT + 900_000)),
            "an import": side_jobs.importing(of.backlog),
        }.items():
            of.settle()
            with job:
                trials |= of.measure("replay", f"beside {name}", load)
    return trials


def report(ours: Trials, released: Trials) -> None:
    rows = [
        (
            f"{who}: {via}, {situation}",
            f"{trial.load:,.0f}",
            *(f"{percentile(getattr(trial, path), rank):,.1f}" for path in _LABELS for rank in (50, 99)),
            shares(trial.via),
        )
        for who, trials in (("released", released), ("this", ours))
        for (via, situation), trial in trials.items()
    ]
    header = ("", "checks/s", *(cell for label in _LABELS.values() for cell in (f"{label}: p50", "p99")), "via")
    print_table("Latency, in ms over the shop's own time", header, rows)
    card = Scorecard("Targets")
    for (via, situation), trial in ours.items():
        rank, targets = (50, _QUIET_TARGETS) if situation == "quiet" else (99, _LOADED_TARGETS[via])
        for path, target in targets.items():
            name, figure = f"{via}, {situation}, {_LABELS[path]}, p{rank}", percentile(getattr(trial, path), rank)
            if (via, situation) in released:
                card.at_most(name, figure, target, "ms")
                card.note(
                    "  the released commit takes",
                    percentile(getattr(released[via, situation], path), rank) / figure,
                    "x",
                )
            else:
                ratio = figure / percentile(getattr(ours[via, "loaded"], path), rank)
                name = f"{name}, over that under load"
                card.at_most(name, ratio, 2, "x") if situation.startswith("beside") else card.note(name, ratio, "x")
    card.print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--beside", default=RELEASED_COMMIT, metavar="COMMIT")
    parser.add_argument("--offers", type=int, default=Plan.offers, help="that are revisited as the load, at each shop")
    parser.add_argument("--views", type=int, default=500, help="in each trial under load")
    parser.add_argument("--queued", type=int, default=100_000, help="offers that wait at another, slowly paced shop")
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="write where the server spent its CPU time")
    options = parser.parse_args()
    if (browser := find_chromium(load_settings().browser)) is None:
        raise BenchmarkError("there is no Chromium")
    plan = Plan(browser, offers=options.offers, profile=options.profile)
    print(describe_machine(), flush=True)
    with contestant(plan, python_of(options.beside), options.views) as old:
        released = quiet_and_loaded(old, old.peaks, options.queued)
    with contestant(plan, sys.executable, options.views) as new:
        ours = quiet_and_loaded(new, old.peaks, options.queued)
        for via, peak in new.peaks.items():
            new.settle()
            ours |= new.measure(via, "at twice its peak", 2 * max(peak, old.peaks[via]))
            print(f"Peak by {via}: {peak:,.0f} checks a second; the released commit's is {old.peaks[via]:,.0f}")
        try:
            ours |= beside_other_work(new, old.peaks["replay"] / 2)
        finally:
            report(ours, released)


if __name__ == "__main__":
    run_benchmark(main)

"""A seeded simulation that drives the scheduler's policy code beside four others.

Views only tell of demand here. The check that a view of a stale offer asks for is left out for every policy alike,
since it comes too late for that view.
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.freshness.policies import ByDemand, Contestant, Optimum, Pricewire
from benchmarks.freshness.world import STEP, World
from benchmarks.harness import Scorecard, print_table
from pricewire.core.clock import DAY

_START = 1e9


def simulate(options: argparse.Namespace, seed: int) -> dict[str, tuple[float, float]]:
    """For each policy, the percentage of views that saw an outdated price, and the share of the budget it spent."""
    world = World.create(seed, options.offers, options.views, bursts=not options.steady)
    chance, rates = np.random.default_rng([seed, 1]), world.change_rates
    checked_at, budget = _START - chance.random(options.offers) * DAY, options.offers / DAY
    contestants: dict[str, Contestant] = {
        "round robin": ByDemand(checked_at, np.ones_like),
        "by demand": ByDemand(checked_at, lambda views: views),
        "by its square root": ByDemand(checked_at, np.sqrt),
        "Pricewire": Pricewire(checked_at, budget),
        "optimum": Optimum(checked_at, world),
    }
    outdated_at = {name: checked_at + chance.exponential(1 / rates) for name in contestants}
    outdated_views, fetches = dict.fromkeys(contestants, 0.0), dict.fromkeys(contestants, 0)
    all_views = 0.0
    for step in range(round((options.learning_days + options.days) * DAY / STEP)):
        now, measured = _START + step * STEP, step * STEP >= options.learning_days * DAY
        allowed = int((step + 1) * budget * STEP) - int(step * budget * STEP)
        for name, contestant in contestants.items():
            fetched = contestant.choose(allowed, now)
            contestant.learn(fetched, outdated_at[name][fetched] <= now, now)
            outdated_at[name][fetched] = now + chance.exponential(1 / rates[fetched])
            fetches[name] += len(fetched) * measured
        demand, viewed, counts = world.advance()
        all_views += demand.sum() * measured
        for name, contestant in contestants.items():
            contestant.hear(viewed, counts, now + STEP)
            if measured:
                outdated_views[name] += demand @ np.clip((now + STEP - outdated_at[name]) / STEP, 0, 1)
    allowed_in_all = options.offers * options.days
    return {name: (100 * outdated_views[name] / all_views, fetches[name] / allowed_in_all) for name in contestants}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offers", type=int, default=10_000)
    parser.add_argument("--views", type=float, default=10, help="views per offer and day, on average")
    parser.add_argument("--learning-days", type=int, default=45, help="days before the measuring begins")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--steady", action="store_true", help="no bursts")
    options = parser.parse_args()
    with ProcessPoolExecutor() as processes:
        runs = list(processes.map(partial(simulate, options), range(options.seeds)))
    shares = {name: [run[name][0] for run in runs] for name in runs[0]}
    mean = {name: statistics.mean(values) for name, values in shares.items()}
    rows = [
        (name, f"{mean[name]:.2f}%", f"{min(values):.2f} to {max(values):.2f}", f"{max(r[name][1] for r in runs):.1%}")
        for name, values in shares.items()
    ]
    print_table("Views that see an outdated price", ("policy", "mean", "over the seeds", "budget spent"), rows)
    closed = (mean["round robin"] - mean["Pricewire"]) / (mean["round robin"] - mean["optimum"])
    card = Scorecard(f"Freshness: {options.offers:,} offers, {options.views:g} views and one fetch each a day")
    card.at_most("outdated views, against the square root's", mean["Pricewire"], mean["by its square root"], "%")
    card.at_least("distance closed from round robin to the optimum", 100 * closed, 90, "%")
    card.print()


if __name__ == "__main__":
    main()

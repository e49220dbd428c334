"""Drives known price changes through both sizes of Pricewire, under faults, and checks every promise."""

import argparse
import asyncio
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.chaos.run import Outcome, run_size
from benchmarks.harness import BenchmarkError, describe_machine, percentile, print_table, progress

_SHOWN_CASES = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--cluster", type=int, default=150, metavar="FAULTS", help="in the cluster (default: 150)")
    parser.add_argument("--embedded", type=int, default=50, metavar="FAULTS", help="in `serve` (default: 50)")
    parser.add_argument("--copies", type=int, default=2, help="of fetcher, ingest and observers (default: 2)")
    parser.add_argument("--seed", type=int, default=1, help="fixes the order of the faults, though not their timing")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    cluster = ["scheduler", "scheduler", "crawler", *["fetcher", "ingest", "observers"] * options.copies]
    sizes = {"embedded": (["serve"], options.embedded), "cluster": (cluster, options.cluster)}
    folder = Path(tempfile.mkdtemp(prefix="pricewire-chaos-"))
    outcomes = {}
    try:
        for size, (roles, faults) in sizes.items():
            if faults:
                progress(f"{size}: {faults} faults, seed {options.seed}, logs in {folder / size}")
                outcomes[size] = asyncio.run(run_size(roles, faults, options.seed, folder / size))
    except BenchmarkError as error:
        progress(f"FAILED: {error}")
        return 1
    finally:
        _report(outcomes)
    if any(cases for outcome in outcomes.values() for cases in outcome.broken.values()):
        progress(f"FAILED. The logs are in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


def _report(outcomes: dict[str, Outcome]) -> None:
    print(describe_machine())
    for size, outcome in outcomes.items():
        faults = [(name, str(count)) for name, count in sorted(outcome.faults.items())]
        print_table(f"{size}: {outcome.faults.total()} faults", ("", "count"), faults)
        waits = {"median": percentile(outcome.recoveries, 50), "longest": max(outcome.recoveries)}
        figures = [(name, f"{count:,}") for name, count in outcome.counts.items()]
        figures += [(f"last fault of a burst to a new alert, {name}", f"{wait:.1f} s") for name, wait in waits.items()]
        print_table(f"{size}: what happened", ("", "measured"), figures)
        rows = [(name, str(len(cases)), "0", "MISSED" if cases else "met") for name, cases in outcome.broken.items()]
        print_table(f"{size}: promises", ("", "measured", "target", ""), rows)
        for promise, cases in outcome.broken.items():
            for case in cases[:_SHOWN_CASES]:
                print(f"  {promise}: {case}")


if __name__ == "__main__":
    sys.exit(main())

"""Generated shops are learned, changed and checked again. No stored reading may differ from a fresh render's.

To look into one shop: `--seed N --count 1 --verbose`.
"""

import argparse
import asyncio
import sys
import time
from collections import Counter

from benchmarks.harness import Scorecard, describe_machine, print_table
from tests.fetcher.recipes.generated.checking import Verdict
from tests.fetcher.recipes.generated.outcome import Outcome
from tests.fetcher.recipes.generated.trial import Trial, run_trials

# In fewer shops, a kind of shortcut may go unused by chance.
FEWEST_TO_JUDGE_USE = 30


def print_steps(outcome: Outcome) -> None:
    steps: dict[str, Counter[str | None]] = {}
    for record in outcome.records:
        steps.setdefault(record.step, Counter()).update((record.check.via, record.check.verdict))
    columns = ("browser", "replay", "http", *Verdict)
    rows = ((step, *(f"{counts[column]:,}" for column in columns)) for step, counts in sorted(steps.items()))
    print_table("Checks after each change", ("", *columns), rows)


def print_findings(trials: list[Trial], *, verbose: bool) -> None:
    for trial in trials:
        if records := [record for record in trial.records if verbose or record.check.verdict is not Verdict.RIGHT]:
            print(f"\nseed {trial.seed}: {trial.design}", *records, sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shortcuts", description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="of shops (default: 1,000)")
    parser.add_argument("--seed", type=int, default=0, help="of the first shop; the others follow (default: 0)")
    parser.add_argument("--verbose", action="store_true", help="print the right checks too")
    options = parser.parse_args()
    print(describe_machine(), flush=True)
    began = time.monotonic()
    trials = asyncio.run(run_trials(range(options.seed, options.seed + options.count)))
    outcome = Outcome(trials)
    print_findings(trials, verbose=options.verbose)
    if options.count > 1:
        print_steps(outcome)
    scorecard = Scorecard(f"{options.count:,} generated shops, in {time.monotonic() - began:.0f} s")
    scorecard.note("Checks", len(outcome.records))
    scorecard.note("Without the browser", sum(record.check.via != "browser" for record in outcome.records))
    scorecard.at_most("Wrong readings", outcome.verdicts[Verdict.WRONG], 0)
    scorecard.note("Outdated, as a quick revisit skipped changed HTML", outcome.verdicts[Verdict.UNSEEN])
    scorecard.note("Misread by a render too", outcome.verdicts[Verdict.MISREAD])
    scorecard.note("Failed", outcome.verdicts[Verdict.FAILED])
    scorecard.print()
    if faults := [*outcome.faults(), *(outcome.unused_shortcuts() if options.count >= FEWEST_TO_JUDGE_USE else ())]:
        sys.exit("\n".join(["The run has failed:", *faults]))


if __name__ == "__main__":
    main()

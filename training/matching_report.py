"""Measure the shipped matcher on the validation pairs: `python -m training.matching_report DATA_FOLDER`."""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from pricewire.observers.matching import Listing, blocking_keys, match_pairs
from pricewire.observers.matching.decide import match_by_rule
from pricewire.observers.matching.features import features_of
from pricewire.observers.matching.model import shipped_model
from pricewire.observers.matching.profile import profile_of
from training.matching import Example, LabelledPairs, f1, fit, read_examples, read_pairs

CROWDED_KEY = 50


def report_matches(sets: LabelledPairs) -> None:
    print(f"{'set':16} precision     F1  certain: right/all  of true pairs  pairs per CPU second")
    shipped_model()
    for name, pairs in sets.items():
        profile_of.cache_clear()
        started = time.process_time()
        matches = match_pairs(pair[:2] for pair in pairs)
        rate = len(pairs) / (time.process_time() - started)
        labels = np.array([same for *_, same in pairs])
        said, certain = np.array([m.same for m in matches]), np.array([m.certain for m in matches])
        joined = f"{labels[certain].sum()}/{certain.sum()}"
        print(
            f"{name:16} {labels[said].mean():9.3f} {f1(said, labels):6.3f} {joined:>19} "
            f"{certain[labels].mean():14.2f} {rate:21.0f}"
        )


def report_blocking(sets: LabelledPairs) -> None:
    keys = {side: blocking_keys(side) for pairs in sets.values() for pair in pairs for side in pair[:2]}
    index: dict[str, set[Listing]] = defaultdict(set)
    for listing, own in keys.items():
        for key in own:
            index[key].add(listing)
    usable = {listing: {key for key in own if len(index[key]) <= CROWDED_KEY} for listing, own in keys.items()}
    candidates = [len(set[Listing]().union(*(index[key] for key in own)) - {of}) for of, own in usable.items()]
    print(f"\n{len(keys)} listings in one index; keys held by more than {CROWDED_KEY} are skipped")
    print(f"{np.mean([len(own) for own in keys.values()]):.1f} keys and {np.mean(candidates):.1f} candidates each")
    print(f"{'set':16} true pairs found  of those called certain")
    for name, pairs in sets.items():
        true = [(left, right) for left, right, same in pairs if same]
        found = np.array([not usable[left].isdisjoint(usable[right]) for left, right in true])
        print(f"{name:16} {found.mean():16.3f} {found[[m.certain for m in match_pairs(true)]].mean():24.3f}")


def report_unseen(training: list[Example], validation: list[Example]) -> None:
    print("\nF1 with the whole set left out of training")
    for name in dict.fromkeys(example.source for example in validation):
        lexicon, forest = fit([example for example in training if example.source != name])
        examples = [example for example in validation if example.source == name]
        scores = forest.probabilities(np.array([features_of(e.left, e.right, lexicon) for e in examples], np.float32))
        said = [
            ruled.same if (ruled := match_by_rule(e.left, e.right)) else score >= shipped_model().same_from
            for e, score in zip(examples, scores, strict=True)
        ]
        print(f"{name:16} {f1(np.array(said), np.array([e.same for e in examples])):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled pairs")
    parser.add_argument("--unseen", action="store_true", help="also train without each set in turn (a few minutes)")
    arguments = parser.parse_args()
    sets = read_pairs(arguments.data, "valid")
    report_matches(sets)
    report_blocking(sets)
    if arguments.unseen:
        report_unseen(read_examples(arguments.data, "train"), read_examples(arguments.data, "valid"))


if __name__ == "__main__":
    main()

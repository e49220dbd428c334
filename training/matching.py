"""Train the matcher and write its weights: `python -m training.matching DATA_FOLDER`.

The folder holds `<set>.train.jsonl.gz` files, whose lines are `{"left": {…}, "right": {…}, "same": bool}`.
"""

import argparse
import gzip
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from pricewire.observers.matching import Listing
from pricewire.observers.matching.decide import match_by_rule, match_by_score
from pricewire.observers.matching.features import features_of
from pricewire.observers.matching.lexicon import WordStatistics
from pricewire.observers.matching.model import WEIGHTS, BoostedTrees, MatchModel
from pricewire.observers.matching.pairfile import parse_pair
from pricewire.observers.matching.profile import ListingProfile, profile_of

FOLDS = 4
TREES = 250
DEPTH = 6
FEWEST_LISTINGS = 4
F1_NOISE = 0.004
CERTAIN_PRECISION = 0.99  # The promise is 0.98; the rest is room for goods unlike the data's.


@dataclass(frozen=True)
class Example:
    source: str
    left: ListingProfile
    right: ListingProfile
    same: bool


LabelledPairs = dict[str, list[tuple[Listing, Listing, bool]]]


def read_pairs(folder: Path, split: str) -> LabelledPairs:
    paths = sorted(folder.glob(f"*.{split}.jsonl.gz"))
    if not paths:
        raise SystemExit(f"{folder} has no *.{split}.jsonl.gz files")
    return {
        path.name.split(".")[0]: [
            (*parse_pair(line), json.loads(line)["same"])
            for line in gzip.decompress(path.read_bytes()).decode().split("\n")
            if line
        ]
        for path in paths
    }


def read_examples(folder: Path, split: str) -> list[Example]:
    return [
        Example(source, profile_of(left), profile_of(right), same)
        for source, pairs in read_pairs(folder, split).items()
        for left, right, same in pairs
    ]


def learn_lexicon(examples: Sequence[Example]) -> WordStatistics:
    titles = {side.terms for example in examples for side in (example.left, example.right)}
    counts = Counter(term for terms in titles for term in terms)
    rarity = {
        term: log(len(titles) / count) / log(len(titles) / (FEWEST_LISTINGS - 1))
        for term, count in counts.items()
        if count >= FEWEST_LISTINGS
    }
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(
        {f"={term}": 1 for term in e.left.terms & e.right.terms if term in rarity}
        | {f"!{term}": 1 for term in e.left.terms ^ e.right.terms if term in rarity}
        # The overlap takes the general trend, which leaves to each word only what is special to it.
        | {"overlap": 10 * len(e.left.terms & e.right.terms) / (len(e.left.terms | e.right.terms) or 1)}
        for e in examples
    )
    fitted = LogisticRegression(C=0.5, max_iter=200, tol=1e-3 / 4).fit(rows, [e.same for e in examples])
    weights = dict(zip(vectorizer.feature_names_, fitted.coef_[0].tolist(), strict=True))
    return WordStatistics(rarity, *({name[1:]: w for name, w in weights.items() if name[0] == mark} for mark in "=!"))


def held_out_features(examples: Sequence[Example], groups: NDArray[Any]) -> NDArray[np.float32]:
    """Each group's features, by a lexicon that was learned without that group."""
    rows: dict[int, list[float]] = {}
    for group in np.unique(groups):
        lexicon = learn_lexicon([examples[i] for i in np.flatnonzero(groups != group)])
        rows |= {i: features_of(examples[i].left, examples[i].right, lexicon) for i in np.flatnonzero(groups == group)}
    return np.array([rows[i] for i in range(len(examples))], dtype=np.float32)


def grow_forest(views: Sequence[NDArray[np.float32]], labels: NDArray[np.bool_]) -> BoostedTrees:
    booster = HistGradientBoostingClassifier(
        max_iter=TREES,
        max_depth=DEPTH,
        max_leaf_nodes=40,
        learning_rate=0.08,
        min_samples_leaf=30,
        l2_regularization=5,
        max_features=0.25,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(np.vstack(views), np.tile(labels, len(views)))
    forest = _flatten(booster)
    np.testing.assert_allclose(
        forest.probabilities(views[0][:200]), booster.predict_proba(views[0][:200])[:, 1], atol=0.02
    )
    return forest


def _flatten(booster: HistGradientBoostingClassifier) -> BoostedTrees:
    forks = 2**DEPTH - 1
    feature, threshold = np.zeros((TREES, forks), np.uint8), np.zeros((TREES, forks), np.float32)
    leaf = np.zeros((TREES, forks + 1), np.float32)
    for tree, (predictor,) in enumerate(booster._predictors):
        placed = [predictor.nodes[0]]
        for position in range(forks):
            node = placed[position]
            if node["is_leaf"]:
                placed += [node, node]
            else:
                feature[tree, position], threshold[tree, position] = node["feature_idx"], node["num_threshold"]
                placed += [predictor.nodes[node["left"]], predictor.nodes[node["right"]]]
        leaf[tree] = [node["value"] for node in placed[forks:]]
    leaf[0] += booster._baseline_prediction.item()
    return BoostedTrees(feature, threshold, leaf)


def f1(said: NDArray[np.bool_], labels: NDArray[np.bool_]) -> float:
    return float(2 * (said & labels).sum() / (said.sum() + labels.sum()))


def _folds(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(FOLDS, size=count)


def _views(examples: Sequence[Example]) -> list[NDArray[np.float32]]:
    """The trees see each pair twice: with its words known, and as if its kind of goods were new."""
    sources = np.array([example.source for example in examples])
    return [held_out_features(examples, _folds(len(examples))), held_out_features(examples, sources)]


def fit(examples: Sequence[Example]) -> tuple[WordStatistics, BoostedTrees]:
    return learn_lexicon(examples), grow_forest(_views(examples), np.array([e.same for e in examples]))


def train(examples: Sequence[Example]) -> MatchModel:
    """Fit the model, and choose its two cut-offs by cross-validation."""
    labels, sources = np.array([e.same for e in examples]), np.array([e.source for e in examples])
    folds, (familiar, foreign) = _folds(len(examples)), _views(examples)
    scores = np.zeros(len(examples))
    for fold in range(FOLDS):
        rest = folds != fold
        forest = grow_forest([familiar[rest], foreign[rest]], labels[rest])
        scores[~rest] = forest.probabilities(familiar[~rest])
    lexicon, forest = learn_lexicon(examples), grow_forest([familiar, foreign], labels)

    lenient = MatchModel(lexicon, forest, same_from=0, certain_from=0)
    matches = [
        match_by_rule(e.left, e.right) or match_by_score(e.left, e.right, score, lenient)
        for e, score in zip(examples, scores.tolist(), strict=True)
    ]
    scores, undoubted = np.array([m.score for m in matches]), np.array([m.certain for m in matches])
    undoubted &= [match_by_rule(e.left, e.right) is None for e in examples]

    def f1_by_set(cutoff: float) -> dict[str, float]:
        return {str(s): f1(scores[sources == s] >= cutoff, labels[sources == s]) for s in np.unique(sources)}

    # Unfamiliar goods draw more false matches, so take the highest cut-off that is as good as the best.
    mean_f1 = {n / 100: np.mean(list(f1_by_set(n / 100).values())) for n in range(20, 61, 2)}
    same_from = max(cutoff for cutoff, figure in mean_f1.items() if figure >= max(mean_f1.values()) - F1_NOISE)
    safe = (
        n / 1000 for n in range(900, 1000, 5) if labels[undoubted & (scores >= n / 1000)].mean() >= CERTAIN_PRECISION
    )
    certain_from = next(safe, 0.99)
    print(f"same from {same_from}, certain from {certain_from}; cross-validated F1:")
    for source, figure in f1_by_set(same_from).items():
        print(f"  {source:16} {figure:.3f}")
    return MatchModel(lexicon, forest, same_from, certain_from)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled pairs")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    train(read_examples(arguments.data, "train")).save(arguments.output)


if __name__ == "__main__":
    main()

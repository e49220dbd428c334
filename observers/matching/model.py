"""The trained model: boosted trees over a pair's features, run with numpy alone."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pricewire.observers.matching.lexicon import WordStatistics

WEIGHTS = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True, slots=True)
class BoostedTrees:
    """Complete binary trees, one to a row. The children of node `i` are `2i + 1` and `2i + 2`."""

    feature: NDArray[np.uint8]
    threshold: NDArray[np.float32]
    leaf: NDArray[np.float32]

    def probabilities(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        trees, forks = self.feature.shape
        tree_start = np.arange(trees) * forks
        row_start = np.arange(len(rows))[:, None] * rows.shape[1]
        node = np.zeros((len(rows), trees), dtype=np.intp)
        for _ in range(forks.bit_length()):
            fork = node + tree_start
            node = 2 * node + 1 + (rows.take(row_start + self.feature.take(fork)) > self.threshold.take(fork))
        log_odds = self.leaf[np.arange(trees), node - forks].sum(axis=1, dtype=np.float64)
        return np.asarray(1 / (1 + np.exp(-log_odds)))


@dataclass(frozen=True, slots=True)
class MatchModel:
    lexicon: WordStatistics
    forest: BoostedTrees
    same_from: float
    certain_from: float

    def save(self, path: Path) -> None:
        words = sorted(self.lexicon.rarity)
        tables = (self.lexicon.rarity, self.lexicon.if_shared, self.lexicon.if_unshared)
        np.savez_compressed(
            path,
            words=np.frombuffer("\n".join(words).encode(), dtype=np.uint8),
            lexicon=np.array([[table.get(word, 0) for word in words] for table in tables], dtype=np.float16),
            feature=self.forest.feature,
            threshold=self.forest.threshold,
            leaf=self.forest.leaf,
            cutoffs=[self.same_from, self.certain_from],
        )


@cache
def shipped_model() -> MatchModel:
    with np.load(WEIGHTS) as saved:
        words = saved["words"].tobytes().decode().split("\n")
        lexicon = WordStatistics(*(dict(zip(words, row, strict=True)) for row in saved["lexicon"].tolist()))
        return MatchModel(
            lexicon, BoostedTrees(saved["feature"], saved["threshold"], saved["leaf"]), *saved["cutoffs"].tolist()
        )

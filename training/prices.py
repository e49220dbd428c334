"""Scores the price extractor on labelled pages, and tries whether trained weights would do better.

    python -m training.prices PAGES

PAGES is a folder of saved pages with a truth.jsonl; docs/prices.md gives its format. Training starts from the weights
in pricewire/extract/features and pays for every step away from them, since the sample is small. It is scored on shops
left out, and its changes are printed: adopt them if they win there.
"""

import argparse
import gzip
import json
import re
import statistics
import time
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from scipy.optimize import minimize

from pricewire.core.reading import Reading, Status
from pricewire.extract import Source, read_page
from pricewire.extract.analysis import analyse
from pricewire.extract.features import page_features
from pricewire.extract.features.feature import Feature, Features
from pricewire.extract.parse.decoding import as_utf8
from pricewire.extract.parse.document import Document
from tests.extract.cases import trap_cases, written_cases

FOLDS = 5
PULL_TO_PRIOR = 2.0
LABEL_NOISE = 0.02
PRIORS = {
    "price": {feature.name: feature.weight for feature in Feature},
    "page": {"any_page": page_features.ANY_PAGE, **page_features.WEIGHTS._asdict()},
}
Signals = dict[str, float]
Weights = dict[str, dict[str, float]]


class Choice(NamedTuple):
    """Options that compete with each other and with "none", whose score is zero."""

    options: list[tuple[object, Signals]]
    right: set[object]
    """Empty if "none" is right."""
    weight: float = 1.0


@dataclass
class Sample:
    html: bytes
    url: str | None
    truth: dict[str, Any]
    shop: str = ""

    @property
    def prices(self) -> set[object]:
        return {Decimal(price) for price in self.truth.get("price", [])}

    @property
    def is_product(self) -> bool:
        return "listing" not in self.truth["set"] and self.truth.get("status") not in ("not_product", "blocked")


def load(folder: Path) -> list[Sample]:
    samples = []
    for line in (folder / "truth.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        if row["set"] != "traps" and not row.keys().isdisjoint(("price", "availability")):
            html = (folder / row["file"]).read_bytes()
            samples.append(
                Sample(gzip.decompress(html) if row["file"].endswith(".gz") else html, row["url"], row, shop_of(row))
            )
    return samples


def shop_of(row: dict[str, Any]) -> str:
    """One name for a shop in all its countries and in every collection."""
    if not row["url"]:
        return re.split(r"[_.-]", Path(row["file"]).name)[0].lower()
    labels = (urlsplit(row["url"]).hostname or "").split(".")[:-1]
    return [label for label in labels if label not in ("www", "co", "com", "org", "net")][-1]


def invented() -> list[Sample]:
    return [
        Sample(
            case.html,
            case.url,
            {
                "set": "invented",
                "status": case.expected["status"],
                "price": [price] if (price := case.expected["price"]) else [],
            },
        )
        for case in (*trap_cases(), *written_cases())
    ]


def by_name(features: Features) -> Signals:
    return {feature.name: strength for feature, strength in features.items()}


def choices(sample: Sample) -> dict[str, list[Choice]]:
    analysis = analyse(Document(as_utf8(sample.html, None), sample.url), datetime.now(UTC).date(), whole_text=True)
    found: dict[str, list[Choice]] = {"price": [], "page": []}
    if sample.truth.get("status") != "blocked":
        signals = {"any_page": 1.0, **analysis.page_features._asdict()}
        found["page"].append(Choice([(True, signals)], {True} if sample.is_product else set()))
    if sample.is_product and "price" in sample.truth:
        everything: list[tuple[object, Signals]] = [
            (other.amount, by_name(other.features)) for other in analysis.ranked_amounts
        ]
        text: list[tuple[object, Signals]] = [(a.shown.amount, by_name(a.features)) for a in analysis.amounts.values()]
        found["price"].append(Choice(everything, sample.prices))
        # Each page also stands for one without structured data, and for one whose price has not loaded.
        if any(other.source != Source.TEXT for other in analysis.ranked_amounts) and sample.shop:
            found["price"].append(Choice(text, sample.prices, 0.5))
        others = [option for option in text if option[0] not in sample.prices | analysis.visible.plain]
        found["price"].append(Choice(others, set(), 0.3))
    return found


def fit(priors: dict[str, float], examples: list[Choice]) -> dict[str, float]:
    """Maximum likelihood, where an amount scores what its best candidate does. No weight may change its sign."""
    examples = [
        one for one in examples if one.options and (not one.right or one.right & {key for key, _ in one.options})
    ]
    groups: dict[tuple[int, object], list[Signals]] = defaultdict(list)
    for index, example in enumerate(examples):
        for key, signals in example.options:
            groups[index, key].append(signals)
    rows = np.array([[signals.get(name, 0.0) for name in priors] for group in groups.values() for signals in group])
    sizes = np.array([len(group) for group in groups.values()])
    group_of, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    owner = np.array([index for index, _ in groups])
    is_right = np.array([key in examples[index].right for index, key in groups])
    none_is_right = np.array([not example.right for example in examples])
    importance = np.array([example.weight for example in examples])
    prior = np.array(list(priors.values()))

    def loss(trial: np.ndarray) -> tuple[float, np.ndarray]:
        best = rows[np.lexsort((-(rows @ trial), group_of))[starts]]
        odds = np.exp(best @ trial)
        total = 1 + np.bincount(owner, odds)
        chance = (none_is_right + np.bincount(owner, odds * is_right)) / total
        slope = odds / total[owner] * (is_right - chance[owner]) * (importance / (chance + LABEL_NOISE))[owner]
        drift = trial - prior
        value = -importance @ np.log(chance + LABEL_NOISE) + PULL_TO_PRIOR * drift @ drift
        return float(value), 2 * PULL_TO_PRIOR * drift - slope @ best

    bounds = [(0, None) if value > 0 else (None, 0) for value in prior]
    trained = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(value), 2) + 0.0 for name, value in zip(priors, trained, strict=True)}


def train(examples: list[dict[str, list[Choice]]]) -> Weights:
    return {
        model: fit(priors, [choice for page in examples for choice in page[model]]) for model, priors in PRIORS.items()
    }


def use(trained: Weights) -> None:
    for name, weight in trained["price"].items():
        Feature[name].weight = weight
    page = dict(trained["page"])
    page_features.ANY_PAGE = page.pop("any_page")
    page_features.WEIGHTS = page_features.PageFeatures(**page)


def tally(sample: Sample, reading: Reading) -> Counter[str]:
    """As in Zyte's benchmark, a wrong price counts as a miss too."""
    counts: Counter[str] = Counter()
    if "price" in sample.truth:
        is_right = reading.price in sample.prices
        counts.update(
            pages=1,
            right=is_right,
            wrong=reading.price is not None and not is_right,
            missed=bool(sample.prices) and not is_right,
        )
    if stock := sample.truth.get("availability"):
        counts.update({stock: 1, f"{stock} right": reading.availability == stock})
    if sample.truth.get("status") == Status.BLOCKED:
        counts.update({"blocked": 1, "blocked right": reading.status == Status.BLOCKED})
    return counts


def report(heading: str, results: list[tuple[Sample, Reading]]) -> None:
    sets: dict[str, Counter[str]] = defaultdict(Counter)
    for sample, reading in results:
        for name in {sample.truth["set"], *(["all product pages"] if "listing" not in sample.truth["set"] else [])}:
            sets[name] += tally(sample, reading)
    print(f"\n{heading}")
    for name, n in sorted(sets.items()):
        precision, f1 = (
            n["right"] / max(1, n["right"] + n["wrong"]),
            2 * n["right"] / max(1, 2 * n["right"] + n["wrong"] + n["missed"]),
        )
        states = [
            f"{state} {n[f'{state} right']}/{n[state]}" for state in ("in_stock", "out_of_stock", "blocked") if n[state]
        ]
        counts = f"{n['pages']:3} pages {n['right']:3} right {n['wrong']:2} wrong"
        print(f"{name:22} {counts}  P {precision:.3f}  F1 {f1:.3f} ", *states)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", type=Path)
    samples = load(parser.parse_args().pages)
    results, times = [], []
    for sample in samples:
        start = time.process_time()
        results.append((sample, read_page(sample.html, sample.url)))
        times.append(time.process_time() - start)
    report(f"As shipped (median {statistics.median(times) * 1000:.1f} ms of CPU a page)", results)

    always, examples = list(map(choices, invented())), list(map(choices, samples))
    folds = [zlib.crc32(sample.shop.encode()) % FOLDS for sample in samples]
    results = []
    for fold in range(FOLDS):
        use(train(always + [example for example, other in zip(examples, folds, strict=True) if other != fold]))
        left_out = (sample for sample, other in zip(samples, folds, strict=True) if other == fold)
        results += [(sample, read_page(sample.html, sample.url)) for sample in left_out]
    report(f"Trained, on shops left out ({FOLDS} folds, {len({sample.shop for sample in samples})} shops)", results)

    print("\nWhat training on every page would change")
    for model, trained in train(always + examples).items():
        for name, weight in trained.items():
            if abs(weight - PRIORS[model][name]) >= 0.3:
                print(f"{name:22} {PRIORS[model][name]:+.1f} to {weight:+.1f}")


if __name__ == "__main__":
    main()

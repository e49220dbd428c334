"""Decide pairs: by identifiers, then by attributes, then by the model."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from pricewire.observers.matching.conflicts import conflict_between, count_of
from pricewire.observers.matching.features import features_of, missing_from
from pricewire.observers.matching.identifiers import brands_agree
from pricewire.observers.matching.listing import Listing, Match
from pricewire.observers.matching.model import Model, shipped_model
from pricewire.observers.matching.profile import Profile, profile_of
from pricewire.observers.matching.vocabulary import VARIANT_WORDS

_BATCH = 128
# Shops sell used goods and multipacks under the GTIN of one new item.
_OUTRANK_A_GTIN = ("condition", "pack count")


def match_pairs(pairs: Iterable[tuple[Listing, Listing]]) -> list[Match]:
    """One answer for each pair, in order. It depends on that pair alone."""
    model, remaining = shipped_model(), iter(pairs)
    matches: list[Match] = []
    while batch := [(profile_of(a), profile_of(b)) for a, b in islice(remaining, _BATCH)]:
        ruled = [match_by_rule(a, b) for a, b in batch]
        rows = [features_of(*pair, model.lexicon) for pair, match in zip(batch, ruled, strict=True) if not match]
        scores = iter(model.forest.probabilities(np.array(rows, dtype=np.float32)).tolist() if rows else ())
        matches += [
            match or match_by_score(*pair, next(scores), model) for pair, match in zip(batch, ruled, strict=True)
        ]
    return matches


def match_by_rule(a: Profile, b: Profile) -> Match | None:
    """The answer, where it needs no model."""
    conflict = conflict_between(a, b)
    if a.gtin and b.gtin:
        if a.gtin != b.gtin:
            return _apart("different GTIN")
        if conflict not in _OUTRANK_A_GTIN:
            doubtful = conflict in ("size", "capacity", "weight", "volume")
            return Match(0.9, True, False, f"same GTIN, but different {conflict}") if doubtful else _joined("same GTIN")
    if conflict:
        return _apart(f"different {conflict}")
    if a.mpn and a.mpn == b.mpn and a.brand and b.brand and brands_agree(a.brand, b.brand):
        return _joined("same brand and MPN")
    if not (a.name_terms and b.name_terms):
        return _apart("no title to compare")
    if _say_the_same(a, b) and not _doubt(a, b):
        return Match(0.99, True, True, "same title")
    return None


def match_by_score(a: Profile, b: Profile, score: float, model: Model) -> Match:
    if score < model.same_from:
        return Match(score, False, False, "titles differ")
    if doubt := _doubt(a, b):
        return Match(score, True, False, f"similar titles, but {doubt}")
    return Match(score, True, score >= model.certain_from, "similar titles")


def _say_the_same(a: Profile, b: Profile) -> bool:
    """The same words in any order, where a brand may stand in its own field."""
    if a.name_terms == b.name_terms:
        return True
    unshared = a.name_terms ^ b.name_terms
    return len(unshared) <= 2 and all(
        term in ("with", "for") or (term in (a.brand, b.brand) and term in a.context & b.context) for term in unshared
    )


def _doubt(a: Profile, b: Profile) -> str | None:
    """Why a person should look at a pair, whatever its score."""
    if a.brand and b.brand and not brands_agree(a.brand, b.brand):
        return "the brands differ"
    if a.mpn and b.mpn and a.mpn not in b.squashed and b.mpn not in a.squashed:
        return "the MPNs differ"
    if a.price and b.price and max(a.price, b.price) > 3 * min(a.price, b.price):
        return "the prices are far apart"
    if count_of(a) != count_of(b):
        return "only one is a multipack"
    if min(len(a.context), len(b.context)) < 2:
        return "they say too little"
    if not VARIANT_WORDS.isdisjoint(missing_from(b, a.name_terms) + missing_from(a, b.name_terms)):
        return "only one names its variant"
    return None


def _joined(reason: str) -> Match:
    return Match(1.0, True, True, reason)


def _apart(reason: str) -> Match:
    return Match(0.0, False, False, reason)

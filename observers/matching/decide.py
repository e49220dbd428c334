"""Decide pairs: by identifiers, then by attributes, then by the model."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from pricewire.observers.matching.conflicts import conflict_between
from pricewire.observers.matching.doubts import doubt_about, doubt_about_wording, say_the_same
from pricewire.observers.matching.features import features_of
from pricewire.observers.matching.identifiers import brands_agree
from pricewire.observers.matching.listing import Listing, Match
from pricewire.observers.matching.model import Model, shipped_model
from pricewire.observers.matching.profile import Profile, profile_of
from pricewire.observers.matching.siblings import sibling_difference

_BATCH = 128
# Shops sell used goods and multipacks under the GTIN of one new item.
_OUTRANK_A_GTIN = ("condition", "pack count")
# Some give every size of a thing one GTIN. Colours go by too many names to count against it.
_QUESTION_A_GTIN = ("size", "capacity", "weight", "volume")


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
        if conflict in _QUESTION_A_GTIN:
            return Match(0.9, True, False, f"same GTIN, but different {conflict}")
        if conflict not in _OUTRANK_A_GTIN:
            return _joined("same GTIN")
    if conflict:
        return _apart(f"different {conflict}")
    if a.mpn and a.mpn == b.mpn and a.brand and b.brand and brands_agree(a.brand, b.brand):
        return _joined("same brand and MPN")
    if difference := sibling_difference(a, b):
        return _apart(f"different {difference}")
    if not (a.name_terms or a.mpn) or not (b.name_terms or b.mpn):
        return _apart("no title to compare")
    if say_the_same(a, b):
        return None if doubt_about(a, b) else Match(0.99, True, True, "same title")
    return None


def match_by_score(a: Profile, b: Profile, score: float, model: Model) -> Match:
    if score < model.same_from:
        return Match(score, False, False, "titles differ")
    if doubt := doubt_about(a, b) or doubt_about_wording(a, b):
        return Match(score, True, False, f"similar titles, but {doubt}")
    return Match(score, True, score >= model.certain_from, "similar titles")


def _joined(reason: str) -> Match:
    return Match(1.0, True, True, reason)


def _apart(reason: str) -> Match:
    return Match(0.0, False, False, reason)

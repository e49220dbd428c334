"""Decide pairs: by identifiers, then by attributes, then by the model."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from pricewire.observers.matching.conflicts import conflicts_between
from pricewire.observers.matching.doubts import doubt_about, doubt_about_wording, say_the_same
from pricewire.observers.matching.features import features_of
from pricewire.observers.matching.identifiers import brands_agree, comparable_gtins
from pricewire.observers.matching.listing import Listing, Match
from pricewire.observers.matching.model import MatchModel, shipped_model
from pricewire.observers.matching.profile import ListingProfile, profile_of
from pricewire.observers.matching.siblings import sibling_difference
from pricewire.observers.matching.sizes import numbers_differ

_BATCH = 128
# Shops sell used goods and multipacks under the GTIN of one new item.
_OUTRANK_A_GTIN = frozenset(("condition", "pack count"))
# Some give every size of a thing one GTIN. Colours go by too many names to count against it.
_SIZES = ("size", "capacity", "weight", "volume", "length", "charge", "power")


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


def match_by_rule(a: ListingProfile, b: ListingProfile) -> Match | None:
    """The answer, where it needs no model."""
    conflicts = list(conflicts_between(a, b))
    if gtins := comparable_gtins(a.barcode, b.barcode):
        if gtins[0] != gtins[1]:
            return _apart("different GTIN")
        if _OUTRANK_A_GTIN.isdisjoint(conflicts):
            return _joined_unless_sizes_differ(a, b, "same GTIN")
    if conflicts:
        return _apart(f"different {conflicts[0]}")
    if a.mpn and a.mpn == b.mpn and a.brand and b.brand and brands_agree(a.brand, b.brand):
        return _joined_unless_sizes_differ(a, b, "same brand and MPN")
    if difference := sibling_difference(a, b):
        return _apart(f"different {difference}")
    if not (a.name_terms or a.mpn) or not (b.name_terms or b.mpn):
        return _apart("no title to compare")
    if say_the_same(a, b):
        return None if doubt_about(a, b) else Match(0.99, True, True, "same title")
    return None


def match_by_score(a: ListingProfile, b: ListingProfile, score: float, model: MatchModel) -> Match:
    if score < model.same_from:
        return Match(score, False, False, "titles differ")
    if doubt := doubt_about(a, b) or doubt_about_wording(a, b):
        return Match(score, True, False, f"similar titles, but {doubt}")
    return Match(score, True, score >= model.certain_from, "similar titles")


def size_difference(a: ListingProfile, b: ListingProfile) -> str | None:
    """The name of a size in which the titles differ. Equal identifiers do not make such a pair certain."""
    named = next((conflict for conflict in conflicts_between(a, b) if conflict in _SIZES), None)
    return named or ("size or model" if numbers_differ(a, b) else None)


def _joined_unless_sizes_differ(a: ListingProfile, b: ListingProfile, reason: str) -> Match:
    if difference := size_difference(a, b):
        return Match(0.9, True, False, f"{reason}, but different {difference}")
    return Match(1.0, True, True, reason)


def _apart(reason: str) -> Match:
    return Match(0.0, False, False, reason)

"""The differences that keep two offers apart, however alike their titles are."""

from itertools import pairwise
from math import prod

from pricewire.observers.matching.measures import Measure
from pricewire.observers.matching.profile import Profile
from pricewire.observers.matching.vocabulary import MEANINGS

# Pairs of words that two shops may use for one thing.
_NEAR = {
    frozenset(pair.split())
    for pair in (
        "grey silver",
        "grey graphite",
        "black graphite",
        "black midnight",
        "rosegold pink",
        "natural beige",
        "turquoise blue",
        "cyan blue",
    )
}
_LETTER_SIZES = {"s": "small", "m": "medium", "l": "large"}
_SIZES = MEANINGS["size"] | _LETTER_SIZES.keys()
_COUNTS = ("pack", "piece")
# Two values further apart than this describe different parts: a laptop's memory and its disk.
_WIDEST_RATIO = {"capacity": 16.5, "length": 5, "frequency": 3, "size": 3}


def conflict_between(a: Profile, b: Profile) -> str | None:
    """The name of the first attribute in which the two plainly differ."""
    if (a.name_terms & MEANINGS["condition"]) != (b.name_terms & MEANINGS["condition"]):
        return "condition"
    if a.measures and b.measures:
        if _counts_differ(a, b):
            return "pack count"
        if dimension := _differing_dimension(a.measures, b.measures):
            return "size" if dimension == "side" else dimension.split()[0]
    only_a, only_b = a.name_terms - b.terms, b.name_terms - a.terms
    for kind in ("colour", "audience", "flavour", "strength"):
        if _exclude_each_other(only_a & MEANINGS[kind], only_b & MEANINGS[kind]):
            return kind
    if _exclude_each_other(_sizes(only_a), _sizes(only_b)):
        return "size"
    if _is_accessory(a, b) or _is_accessory(b, a):
        return "kind: one is an accessory"
    if _has_other_tier(a, b, only_a) or _has_other_tier(b, a, only_b):
        return "model"
    if _numbered_differently(a, b, only_a, only_b):
        return "model number"
    return None


def count_of(profile: Profile) -> float:
    return prod({measure.number for measure in profile.measures if measure.dimension in _COUNTS})


def _counts_differ(a: Profile, b: Profile) -> bool:
    if count_of(a) == count_of(b):
        return False
    counted = [any(measure.dimension in _COUNTS for measure in side.measures) for side in (a, b)]
    if all(counted):
        return True
    # "330 ml" is one can, where "6 x 330 ml" is six.
    amounts = [[m for m in side.measures if m.dimension in ("weight", "volume")] for side in (a, b)]
    packed = any(measure.dimension == "pack" for measure in a.measures + b.measures)
    return packed and any(x.agrees_with(y) for x in amounts[0] for y in amounts[1])


def _differing_dimension(a: list[Measure], b: list[Measure]) -> str | None:
    only_a = [x for x in a if x not in b and not any(map(x.agrees_with, b))]
    only_b = [y for y in b if y not in a and not any(map(y.agrees_with, a))]
    for x in only_a:
        for y in only_b:
            if x.dimension == y.dimension and x.dimension not in _COUNTS:
                ratio = max(x.value, y.value) / min(x.value, y.value)
                if ratio <= _WIDEST_RATIO.get(x.dimension, 1e4):
                    return x.dimension
    return None


def _exclude_each_other(a: frozenset[str], b: frozenset[str]) -> bool:
    return bool(a and b) and not any(x == y or frozenset((x, y)) in _NEAR for x in a for y in b)


def _sizes(words: frozenset[str]) -> frozenset[str]:
    return frozenset(_LETTER_SIZES.get(word, word) for word in words & _SIZES)


def _is_accessory(part: Profile, whole: Profile) -> bool:
    """Whether `part` reads as "a case for <whole>" or as "<whole> case"."""
    words, wanted = part.name, set(whole.name)
    if not wanted or "for" in wanted or "suits" in wanted:
        return False
    own = words[: words.index("with")] if "with" in words else words
    nouns = MEANINGS["accessory"].intersection(own)
    if nouns and MEANINGS["accessory"].isdisjoint(whole.context) and len(wanted & part.terms) >= 0.6 * len(wanted):
        return True
    if "for" in words:
        thing, target = words[: words.index("for")], words[words.index("for") + 1 :]
    elif "suits" in words:
        target, thing = words[: words.index("suits")], words[words.index("suits") + 1 :]
    else:
        return False
    named_as_target = len(wanted.intersection(target))
    return named_as_target >= max(2, 0.5 * len(wanted)) and len(wanted.intersection(thing) - set(target)) <= 1


def _has_other_tier(a: Profile, b: Profile, only_a: frozenset[str]) -> bool:
    """Whether `a` continues a name that both share with Pro, Max or the like, and `b` does not."""
    tiers = only_a & MEANINGS["tier"]
    return bool(tiers) and any(
        word in tiers and word not in b.squashed and before in b.name_terms for before, word in pairwise(a.name)
    )


def _numbered_differently(a: Profile, b: Profile, only_a: frozenset[str], only_b: frozenset[str]) -> bool:
    """Whether one word is followed by a different short number on each side, as in iPhone 14 and iPhone 15."""
    numbers = {before: word for before, word in pairwise(a.name) if word in only_a and word[0].isdigit()}
    return bool(numbers) and any(
        before in numbers and word in only_b and word[0].isdigit() and _are_rivals(word, numbers[before])
        for before, word in pairwise(b.name)
    )


def _are_rivals(x: str, y: str) -> bool:
    return float(x) != float(y) and abs(len(x) - len(y)) <= 1 and max(len(x), len(y)) <= 4

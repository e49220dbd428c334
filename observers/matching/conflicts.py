"""The differences that keep two offers apart, however alike their titles are."""

from collections.abc import Iterator
from math import prod

from pricewire.observers.matching.measures import Measure
from pricewire.observers.matching.profile import ListingProfile, shared_code
from pricewire.observers.matching.sizes import sizes_conflict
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
_COUNTS = ("pack", "piece")
# Two values further apart than this describe different parts: a laptop's memory and its disk.
_WIDEST_RATIO = {"capacity": 16.5, "length": 5, "frequency": 3, "size": 3}


def conflicts_between(a: ListingProfile, b: ListingProfile) -> Iterator[str]:
    """The names of the attributes in which the two plainly differ."""
    if (a.name_terms & MEANINGS["condition"]) != (b.name_terms & MEANINGS["condition"]):
        yield "condition"
    if count_of(a) != count_of(b) and _counts_differ(a, b):
        yield "pack count"
    for dimension in _differing_dimensions(a.measures, b.measures):
        yield "size" if dimension == "side" else dimension.split()[0]
    only_a, only_b = a.name_terms - b.terms, b.name_terms - a.terms
    for kind in ("colour", "audience", "flavour", "strength"):
        differ = _exclude_each_other(only_a & MEANINGS[kind], only_b & MEANINGS[kind])
        if differ and not (kind == "colour" and _may_colour_different_parts(a, b)):
            yield kind
    if sizes_conflict(a, b):
        yield "size"
    if _is_accessory(a, b) or _is_accessory(b, a):
        yield "kind: one is an accessory"


def count_of(profile: ListingProfile) -> float:
    return prod({measure.value for measure in profile.measures if measure.dimension in _COUNTS})


def _counts_differ(a: ListingProfile, b: ListingProfile) -> bool:
    counted_a, counted_b = ([m for m in side.measures if m.dimension in _COUNTS] for side in (a, b))
    if counted_a and counted_b:
        return True
    # "330 ml" is one can, where "6 x 330 ml" is six. But "50 bags, 125 g" is the same box as "125 g".
    if all(measure.dimension == "piece" for measure in counted_a + counted_b):
        return False
    amounts = [[m for m in side.measures if m.dimension in ("weight", "volume")] for side in (a, b)]
    return any(x.agrees_with(y) for x in amounts[0] for y in amounts[1])


def _may_colour_different_parts(a: ListingProfile, b: ListingProfile) -> bool:
    """Under one reference number, a "black dial" and a "brown strap" can be the same watch."""
    terms = a.terms | b.terms
    many_coloured = not MEANINGS["part"].isdisjoint(terms) or len(terms & MEANINGS["colour"]) > 3
    return many_coloured and shared_code(a, b)


def _differing_dimensions(a: list[Measure], b: list[Measure]) -> Iterator[str]:
    only_a = [x for x in a if x not in b and not any(map(x.agrees_with, b))]
    only_b = [y for y in b if y not in a and not any(map(y.agrees_with, a))]
    for x in only_a:
        for y in only_b:
            if x.dimension == y.dimension and x.dimension not in (*_COUNTS, "speed"):
                low, high = sorted((x.value, y.value))
                if high <= low * _WIDEST_RATIO.get(x.dimension, 1e4):
                    yield x.dimension


def _exclude_each_other(a: frozenset[str], b: frozenset[str]) -> bool:
    return bool(a and b) and not any(x == y or frozenset((x, y)) in _NEAR for x in a for y in b)


def _is_accessory(part: ListingProfile, whole: ListingProfile) -> bool:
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
    elif "suits" in words and words[words.index("suits") - 1] in wanted:  # Chinese and Japanese put it after.
        target, thing = words[: words.index("suits")], words[words.index("suits") + 1 :]
    else:
        return False
    if not thing or thing[-1] in wanted:  # Both are that thing.
        return False
    named_as_target = len(wanted.intersection(target))
    return named_as_target >= max(2, 0.5 * len(wanted)) and len(wanted.intersection(thing) - set(target)) <= 1

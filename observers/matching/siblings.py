"""Tell a product from the next one in its range, whose title differs by a word or a digit."""

import re
from itertools import pairwise

from rapidfuzz import fuzz

from pricewire.observers.matching.profile import ListingProfile, shared_code
from pricewire.observers.matching.vocabulary import MEANINGS

# "Nike Air Zoom" is also sold as "Nike Zoom": a tier counts only where it follows the name of a range.
_NOT_A_RANGE = MEANINGS["brand"] | MEANINGS["audience"] | MEANINGS["colour"]
_NAME_LENGTH = 6
_SUFFIXED = re.compile(r"(?<![-./0-9])([0-9]{1,2})([a-z])(?![-./a-z0-9])")


def sibling_difference(a: ListingProfile, b: ListingProfile) -> str | None:
    """What marks the two as relatives. It is weaker than a conflict: equal identifiers outrank it."""
    only_a, only_b = a.name_terms - b.terms - MEANINGS["generic"], b.name_terms - a.terms - MEANINGS["generic"]
    coded = shared_code(a, b)
    for this, other, own, others in ((a, b, only_a, only_b), (b, a, only_b, only_a)):
        if _has_other_tier(this, other, own, coded):
            return "model"
        if len(own) == 1 and not others and _has_suffix(this, other, own):
            return "model"
        if len(own) == 1 and not others and _is_multipack(this, own):
            return "pack count"
    if len(only_a) == len(only_b) == 1 and _are_rival_marks(min(only_a), min(only_b)):
        return "model or size"
    if coded:
        return None
    if _numbered_differently(a, b, only_a, only_b):
        return "model or size"
    if only_a and only_b and not a.codes & b.codes and _words_are_replaced(a, b):
        return "name"
    brands_a, brands_b = a.context & MEANINGS["brand"], b.context & MEANINGS["brand"]
    return "brand" if brands_a & only_a and brands_b & only_b and brands_a.isdisjoint(brands_b) else None


def _has_other_tier(this: ListingProfile, other: ListingProfile, own: frozenset[str], coded: bool) -> bool:
    """Whether `this` continues a name that both share with Pro, Max or the like."""
    tiers = own & MEANINGS["tier"]
    return bool(tiers) and any(
        word in tiers
        and word not in other.squashed
        and before in other.name_terms
        and before not in _NOT_A_RANGE
        and (before[0].isdigit() or before in MEANINGS["tier"] or (position < _NAME_LENGTH and not coded))
        for position, (before, word) in enumerate(pairwise(this.name), 1)
    )


def _has_suffix(this: ListingProfile, other: ListingProfile, own: frozenset[str]) -> bool:
    """Whether this title adds a letter to a shared number, as in "Pixel 8a" and "Pixel 8"."""
    return any(letter in own and number in other.name_terms for number, letter in _SUFFIXED.findall(this.text))


def _is_multipack(this: ListingProfile, own: frozenset[str]) -> bool:
    return any(m.dimension == "pack" and m.number > 1 and m.term in own for m in this.measures)


def _are_rival_marks(x: str, y: str) -> bool:
    """Whether two short terms name neighbouring models, as AA and AAA do, or 42 and 42.5."""
    if x.isascii() and y.isascii() and x.isalpha() and y.isalpha():
        return max(len(x), len(y)) <= 3 and min(len(x), len(y)) <= 2
    return _is_number(x) and _is_number(y) and _are_rival_numbers(x, y)


def _numbered_differently(a: ListingProfile, b: ListingProfile, only_a: frozenset[str], only_b: frozenset[str]) -> bool:
    """Whether one word is followed by a different short number on each side, as in iPhone 14 and iPhone 15."""
    numbers = {before: word for before, word in pairwise(a.name) if word in only_a and _is_number(word)}
    return bool(numbers) and any(
        before in numbers and word in only_b and _is_number(word) and _are_rival_numbers(word, numbers[before])
        for before, word in pairwise(b.name)
        if before not in MEANINGS["brand"]
    )


def _words_are_replaced(a: ListingProfile, b: ListingProfile) -> bool:
    """Tomato soup and mushroom soup: word for word the same, but for one or two that are not other spellings."""
    if len(a.name) != len(b.name):
        return False
    replaced = [(x, y) for x, y in zip(a.name, b.name, strict=True) if x != y]
    if not 1 <= len(replaced) <= 2:
        return False
    return all(
        x not in b.squashed and y not in a.squashed and fuzz.ratio(x, y) < 60 and not MEANINGS["colour"] >= {x, y}
        for x, y in replaced
    )


def _is_number(term: str) -> bool:
    return term.replace(".", "", 1).isdecimal()


def _are_rival_numbers(x: str, y: str) -> bool:
    low, high = sorted((float(x), float(y)))
    return low < high < 10_000 and high <= 10 * max(low, 1)

"""What makes a likely pair safe to join without a person, and what does not."""

from itertools import pairwise

from pricewire.observers.matching.conflicts import count_of
from pricewire.observers.matching.features import missing_from
from pricewire.observers.matching.identifiers import brands_agree
from pricewire.observers.matching.profile import ListingProfile, shared_code
from pricewire.observers.matching.sizes import numbers_differ
from pricewire.observers.matching.vocabulary import MEANINGS, VARIANT_WORDS

_WIDEST_PRICE_RATIO = 2
_TELLING_LENGTH = 10
_MARKS = ("mark", "mk", "v")
_LINKS = MEANINGS["link"]


def say_the_same(a: ListingProfile, b: ListingProfile) -> bool:
    """Whether the names have the same words, in any order, spacing or grammatical number."""
    shared = a.name_terms & b.name_terms
    if 2 * len(shared) < min(len(a.name_terms), len(b.name_terms)) or not shared:
        return False
    only_a, only_b = a.name_terms - shared, b.name_terms - shared
    optional = _LINKS | ({a.brand, b.brand} & a.context & b.context)  # A brand may stand in its own field.
    if sum(map(len, shared)) >= _TELLING_LENGTH and not (only_a - optional and only_b - optional):
        optional |= _goes_without_saying(a, shared) | _goes_without_saying(b, shared)
    return _all_in(b, only_a - optional) and _all_in(a, only_b - optional) and not _codes_differ(a, b)


def _goes_without_saying(profile: ListingProfile, shared: frozenset[str]) -> frozenset[str]:
    """The words that a title with a shared model number may omit: the brand, and the kind of thing after the number.

    A kind of thing before the number is part of the name: a Pixel Watch 2 is no Pixel 2.
    """
    for position, word in enumerate(profile.name):
        if word[0].isdigit() and word in shared:
            return MEANINGS["brand"] | MEANINGS["generic"].intersection(profile.name[position:])
    return frozenset()


def _all_in(other: ListingProfile, terms: frozenset[str]) -> bool:
    def is_in(term: str) -> bool:
        if not term.isalpha() or (len(term) < 3 and term.isascii()):
            return False
        if len(term) > 3 and not other.name_terms.isdisjoint((f"{term}s", term.removesuffix("s"))):
            return True
        return term not in VARIANT_WORDS and term in "".join(other.name) + " " + other.text.replace(" ", "")

    return all(map(is_in, terms))


def doubt_about(a: ListingProfile, b: ListingProfile) -> str | None:
    """Why a person should look at a pair, even if its titles say the same."""
    if a.brand and b.brand and not brands_agree(a.brand, b.brand):
        return "the brands differ"
    if a.mpn and b.mpn and a.mpn not in b.squashed and b.mpn not in a.squashed:
        return "the MPNs differ"
    if a.price and b.price and max(a.price, b.price) > _WIDEST_PRICE_RATIO * min(a.price, b.price):
        return "the prices are far apart"
    if count_of(a) != count_of(b):
        return "only one gives a count"
    if min(len(a.context), len(b.context)) < 2:
        return "they say too little"
    if _lacks_a_maker(a, b) or _lacks_a_maker(b, a):
        return "only one names a brand, and no model number confirms it"
    if _two_are_swapped(a.name, b.name):
        return "their order differs"
    return None


def doubt_about_wording(a: ListingProfile, b: ListingProfile) -> str | None:
    """Why the words that only one title has might name another product."""
    only_a, only_b = (
        set(missing_from(other, this.name_terms)) - _goes_without_saying(this, other.name_terms) - _LINKS
        for this, other in ((a, b), (b, a))
    )
    if not VARIANT_WORDS.isdisjoint(only_a | only_b):
        return "only one names its variant"
    if _adds_a_number(a, b) or _adds_a_number(b, a):
        return "only one has a version number"
    if numbers_differ(a, b):
        return "one number is another"
    if _codes_differ(a, b, shortest=5):
        return "each has a code that the other lacks"
    if _extends_a_code(a, b) or _extends_a_code(b, a):
        return "one code has a suffix that the other lacks"
    if len(only_a) == len(only_b) == 1:
        return "one word is another"
    if (only_a or only_b) and not shared_code(a, b):
        return "no model number confirms it"
    return None


def _lacks_a_maker(this: ListingProfile, other: ListingProfile) -> bool:
    """A bare name may be that of several makers' products."""
    is_unnamed = other.brand is not None and this.brand is None and other.brand not in this.squashed
    return is_unnamed and not (this.measures or shared_code(this, other))


def _extends_a_code(this: ListingProfile, other: ListingProfile) -> bool:
    """A suffix often names a variant: a colour, a region or a speed."""
    longer = [code for code in this.codes if code not in other.squashed]
    return any(code.startswith(short) for code in longer for short in other.codes if len(short) >= 5)


def _codes_differ(a: ListingProfile, b: ListingProfile, shortest: int = 0) -> bool:
    return all(
        any(len(code) >= shortest and code not in other.squashed for code in this.codes)
        for this, other in ((a, b), (b, a))
    )


def _adds_a_number(this: ListingProfile, other: ListingProfile) -> bool:
    """Whether this title has a version number that the other lacks, as in "RX100 II" and "RX100"."""
    return any(
        len(word) == 1 and word.isdigit() and word not in other.terms and (before in other.terms or before in _MARKS)
        for before, word in pairwise(this.name)
    )


def _two_are_swapped(a: list[str], b: list[str]) -> bool:
    """USB-A to USB-C is not USB-C to USB-A, nor is 32x34 34x32, or black/white white/black."""
    moved = [(x, y) for x, y in zip(a, b, strict=False) if x != y]
    if len(a) != len(b) or len(moved) != 2 or moved[0] != moved[1][::-1]:
        return False
    x, y = moved[0]
    return (x[0].isdigit() and y[0].isdigit()) or len(x) == len(y) == 1 or MEANINGS["colour"] >= {x, y}

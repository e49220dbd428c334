"""Describe a pair by numbers that mean the same for any kind of goods, whichever side comes first."""

from math import log

from rapidfuzz import fuzz
from rapidfuzz.distance import Prefix

from pricewire.observers.matching.identifiers import brands_agree
from pricewire.observers.matching.lexicon import WordStatistics
from pricewire.observers.matching.profile import ListingProfile
from pricewire.observers.matching.vocabulary import MEANINGS, VARIANT_WORDS

UNKNOWN = -1.0


def features_of(a: ListingProfile, b: ListingProfile, lexicon: WordStatistics) -> list[float]:
    if (len(a.name_terms), a.text, a.squashed) > (len(b.name_terms), b.text, b.squashed):
        a, b = b, a
    shared_evidence, unshared_evidence = lexicon.evidence(a, b)
    all_terms = a.terms | b.terms
    return [
        *_seen_from(a, b, lexicon),
        *_seen_from(b, a, lexicon),
        *_overlap(a.name_terms, b.name_terms, lexicon),
        *_overlap(a.terms, b.terms, lexicon),
        *_overlap(a.context, b.context, lexicon),
        *_spelling(a, b),
        *_codes(a, b),
        *_fields(a, b),
        shared_evidence,
        unshared_evidence,
        shared_evidence + unshared_evidence,
        len(lexicon.rarity.keys() & all_terms) / (len(all_terms) or 1),
    ]


def missing_from(other: ListingProfile, terms: frozenset[str]) -> list[str]:
    """The terms that `other` has nowhere, not even joined to another word or with another ending."""
    squashed = other.squashed
    return [
        term
        for term in terms - other.context
        if len(term) < 3 or (term[:5] if term.isalpha() else term) not in squashed
    ]


def _seen_from(this: ListingProfile, other: ListingProfile, lexicon: WordStatistics) -> list[float]:
    """How much of this title the other listing accounts for, and what is left."""
    missing = missing_from(other, this.name_terms)
    rarities = lexicon.rarities(missing)
    numbers = [term for term in this.name if term[0].isdigit()]
    missing_numbers = sum(number in missing for number in numbers)
    measures = sum(" " in term for term in missing)
    words = [term for term in missing if term.isalpha()]
    opening = this.name[:4]
    return [
        len(this.name_terms),
        len(missing),
        len(missing) / (len(this.name_terms) or 1),
        sum(rarities),
        sum(rarities) / (lexicon.weight(this.name_terms) or 1),
        rarities[-1] if rarities else 0,
        lexicon.weight(words),
        sum(len(word) <= 2 for word in words),
        missing_numbers,
        missing_numbers / len(numbers) if numbers else UNKNOWN,
        measures,
        measures / len(this.measures) if this.measures else UNKNOWN,
        len(VARIANT_WORDS.intersection(words)),
        len(MEANINGS["colour"].intersection(words)),
        bool(opening) and opening[0] in missing,
        sum(word in missing for word in opening),
        len(this.trigrams & other.trigrams) / (len(this.trigrams) or 1),
    ]


def _overlap(a: frozenset[str], b: frozenset[str], lexicon: WordStatistics) -> list[float]:
    shared = lexicon.rarities(a & b)
    weight = sum(shared)
    return [
        len(shared) / (len(a) + len(b) - len(shared) or 1),
        weight,
        weight / (weight + lexicon.weight(a ^ b) or 1),
        sum(shared[-2:]),
    ]


def _spelling(a: ListingProfile, b: ListingProfile) -> list[float]:
    name_a, name_b = " ".join(a.name), " ".join(b.name)
    numbers_a, numbers_b = ({term for term in side.terms if term[0].isdigit()} for side in (a, b))
    shared_numbers = numbers_a & numbers_b
    return [
        fuzz.ratio(a.text, b.text) / 100,
        fuzz.token_set_ratio(name_a, name_b) / 100,
        fuzz.token_sort_ratio(name_a, name_b) / 100,
        len(shared_numbers),
        len(shared_numbers) / len(numbers_a | numbers_b) if numbers_a and numbers_b else UNKNOWN,
        min(len(numbers_a - b.context), len(numbers_b - a.context)),
        max((len(number) for number in shared_numbers if " " not in number), default=0),
        len(a.terms & b.terms & MEANINGS["colour"]),
    ]


def _codes(a: ListingProfile, b: ListingProfile) -> list[float]:
    found_a, found_b = {c for c in a.codes if c in b.squashed}, {c for c in b.codes if c in a.squashed}
    lost_a, lost_b = a.codes - found_a, b.codes - found_b
    found = found_a | found_b
    longest_lost = sorted(max(map(len, lost), default=0) for lost in (lost_a, lost_b))
    # A code that differs by one character names another model; one that only gains a suffix often names the same.
    likeness, code_a, code_b = max(((fuzz.ratio(x, y), x, y) for x in lost_a for y in lost_b), default=(0, "", ""))
    prefix = Prefix.similarity(code_a, code_b)
    nearly = [
        fuzz.partial_ratio(code, other.squashed) / 100
        for lost, other in ((lost_a, b), (lost_b, a))
        if len(code := max(sorted(lost), key=len, default="")) >= 5
    ]
    return [
        len(found),
        max(map(len, found), default=0),
        max(map(len, a.codes & b.codes), default=0),
        max((len(code) for code in found if not code.isdigit()), default=0),
        max((sum(map(str.isdigit, code)) for code in found), default=0),
        min(len(lost_a), len(lost_b)),
        max(len(lost_a), len(lost_b)),
        min(len(a.codes), len(b.codes)),
        *longest_lost,
        likeness / 100,
        prefix,
        min(len(code_a), len(code_b)) - prefix,
        abs(len(code_a) - len(code_b)) if likeness else UNKNOWN,
        "".join(filter(str.isdigit, code_a)) == "".join(filter(str.isdigit, code_b)) if likeness else UNKNOWN,
        max(nearly, default=UNKNOWN),
        min(nearly, default=UNKNOWN),
        # Part of a longer code on the other side, as `a10` is of `a100`.
        any(x != y and (x in y or y in x) for x in a.codes - b.codes for y in b.codes - a.codes),
    ]


def _fields(a: ListingProfile, b: ListingProfile) -> list[float]:
    brands = [side.brand[:6] in other.squashed for side, other in ((a, b), (b, a)) if side.brand]
    mpns = [side.mpn in other.squashed for side, other in ((a, b), (b, a)) if side.mpn]
    return [
        brands_agree(a.brand, b.brand) if a.brand and b.brand else UNKNOWN,
        max(brands, default=UNKNOWN),
        fuzz.ratio(a.mpn, b.mpn) / 100 if a.mpn and b.mpn else UNKNOWN,
        max(mpns, default=UNKNOWN),
        abs(log(a.price) - log(b.price)) if a.price and b.price else UNKNOWN,
    ]

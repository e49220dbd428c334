"""Tell two sizes of one product apart. Shops often give every size the same GTIN or part number."""

import re
from collections import defaultdict
from itertools import pairwise

from pricewire.observers.matching.profile import ListingProfile
from pricewire.observers.matching.text import fold
from pricewire.observers.matching.vocabulary import MEANINGS


def _by_spelling(table: dict[str, str]) -> dict[str, str]:
    return {fold(word): meaning for meaning, words in table.items() for word in (meaning, *words.split())}


# Things that a size is counted in, as in "8 cup" or "3 Sitzer". Weights, volumes and lengths are measures.
_COUNTED = _by_spelling(
    {
        "cup": "cups tasse tassen tasses taza tazas tazza tazze xícaras chávenas kopjes kops koppar filiżanek чашек 杯",
        "person": "persons people personen personnes personas persone pessoas persoons osobowy 人 人用 人份",
        "seat": "seats seater sitzer places plazas posti lugares zits",
        "slice": "slices scheiben tranches rebanadas fette",
        "drawer": "drawers schubladen tiroirs cajones cassetti",
        "tier": "tiers shelf shelves",
        "burner": "burners brenner flammig feux",
        "serving": "servings portionen portions porciones",
        "year": "years yr yrs jahre ans años anni anos jaar",
        "month": "months monate mois meses mesi maanden",
    }
)
_SIZE_WORDS = _by_spelling(dict.fromkeys(MEANINGS["size"], "") | {"small": "s", "medium": "m", "large": "l"})
# These have other senses too, so they count as sizes only between titles that are otherwise much alike.
_POSSIBLE_SIZE_WORDS = _SIZE_WORDS | _by_spelling(
    {
        "small": "klein kleine petit petite pequeño pequeña piccolo piccola pequeno liten mały маленький 小号",
        "medium": "mittel moyen moyenne mediano mediana medio media middel mellan średni средний 中号",
        "large": "groß große grand grande groot stor duży большой 大号",
        "twin": "single",
        "double": "full",
        "xxxxl": "",
    }
)
_MAX_DIFFERENCES_WHEN_ALIKE = 4
# Paper, bras and trousers: "A4", "34B", "32/34".
_SIZE_CODE = re.compile(
    r"(?<![-\w./])(a[0-6]|(?:[2-9][0-9]|1[01][05])(?:aa|dd|[a-f])|[2-5][0-9][/x][2-5][0-9])(?![-\w./])"
)
# A title's last part, where shops put the chosen option: "Runner - 42", "Runner (42)", "Runner, Blue / 42".
_OPTION_NUMBER = re.compile(r"(?: - |, |: | / |\()([0-9]{1,3}(?:[.,]5)?)\)?(?: / [^/]*)?$")


def sizes_conflict(a: ListingProfile, b: ListingProfile) -> bool:
    """True if the titles count the same thing differently, or each names a size that the other does not."""
    counts_a, counts_b = _counts(a), _counts(b)
    if any(counts_a[unit].isdisjoint(counts_b[unit]) for unit in counts_a.keys() & counts_b.keys()):
        return True
    alike = len(a.name_terms ^ b.name_terms) <= _MAX_DIFFERENCES_WHEN_ALIKE
    words = _POSSIBLE_SIZE_WORDS if alike else _SIZE_WORDS
    only_a, only_b = a.name_terms - b.terms, b.name_terms - a.terms
    return _each_has_its_own(*({words[term] for term in only if term in words} for only in (only_a, only_b)))


def numbers_differ(a: ListingProfile, b: ListingProfile) -> bool:
    """True if a number stands in one title where another stands in the other. It may be a size with no known unit."""
    only_a, only_b = (
        {word for word in this.name if _is_small_number(word) and word not in other.terms}
        for this, other in ((a, b), (b, a))
    )
    if only_a and only_b and not _neighbours(a, only_a).isdisjoint(_neighbours(b, only_b)):
        return True
    return any(
        _each_has_its_own(set(pattern.findall(a.text)), set(pattern.findall(b.text)))
        for pattern in (_OPTION_NUMBER, _SIZE_CODE)
    )


def _counts(profile: ListingProfile) -> dict[str, set[float]]:
    counts = defaultdict(set)
    for number, word in pairwise(profile.name):
        if _is_small_number(number) and (unit := _COUNTED.get(word) or _COUNTED.get(word[0])):
            counts[unit].add(float(number))
    return counts


def _each_has_its_own(a: set[str], b: set[str]) -> bool:
    return bool(a - b and b - a)


def _neighbours(profile: ListingProfile, numbers: set[str]) -> set[tuple[str, str]]:
    """The words next to these numbers, each with the side that it is on."""
    pairs = list(pairwise(profile.name))
    return {("before", before) for before, word in pairs if word in numbers} | {
        ("after", after.removesuffix("s")) for word, after in pairs if word in numbers
    }


def _is_small_number(word: str) -> bool:
    return word.replace(".", "", 1).isdecimal() and len(word.partition(".")[0]) <= 3

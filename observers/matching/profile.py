"""Read a listing once into the parts that are compared."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from pricewire.observers.matching.identifiers import Barcode, barcode_of, brand_key, mpn_key
from pricewire.observers.matching.listing import Listing
from pricewire.observers.matching.measures import Measure, take_measures
from pricewire.observers.matching.text import fold, fold_title, squash
from pricewire.observers.matching.vocabulary import VARIANT_WORDS, words_of

_MAX_DESCRIPTION_LENGTH = 300

_LANGUAGE_TAG = re.compile(r'"@[a-z]{2}(?:-[a-z]{2})?\b')
_END_OF_QUOTED_NAME = re.compile(r'"(?:,? +"|@| *$)|(?<![0-9])" ')
_EMPTY_LITERAL = re.compile(r'^"null",? +')
_PLUS = re.compile(r"(?<=[a-z0-9])\+(?![a-z0-9])")
_CODE = re.compile(r"(?<![a-z0-9])(?=[-./a-z]*[0-9])[a-z0-9]+(?:[-./][a-z0-9]+)*")


@dataclass(slots=True)
class ListingProfile:
    name: list[str]
    """The words of the product's own name, in order: no measures, and nothing of the shop's after a `|`."""
    name_terms: frozenset[str]
    """Those words and the measures, each in its base unit."""
    terms: frozenset[str]
    """The same for the whole title."""
    context: frozenset[str]
    """The same with the brand, part number and description."""
    measures: list[Measure]
    codes: frozenset[str]
    """What looks like a model or part number."""
    text: str
    """The name as written, folded."""
    squashed: str
    """All that the listing says, as letters and digits alone."""
    trigrams: frozenset[str]
    brand: str | None
    mpn: str | None
    barcode: Barcode | None
    price: float | None


@lru_cache(maxsize=2048)
def profile_of(listing: Listing) -> ListingProfile:
    name, rest = _split_title(listing.title or listing.description or "")
    measures, unmeasured = take_measures(name)
    words = words_of(unmeasured)
    name_terms = terms = frozenset(words + [measure.term for measure in measures])
    if rest:
        more_measures, more = take_measures(rest)
        terms = terms.union(words_of(more), (measure.term for measure in more_measures))
        unmeasured += f" {more}"
    codes = {code for chunk in _CODE.findall(unmeasured) if len(code := squash(chunk)) >= 3}
    if mpn := mpn_key(listing.mpn):
        codes.add(mpn)
    details = fold(f"{listing.brand or ''} {listing.mpn or ''} {(listing.description or '')[:_MAX_DESCRIPTION_LENGTH]}")
    letters = squash(name)
    return ListingProfile(
        name=words,
        name_terms=name_terms,
        terms=terms,
        context=terms.union(words_of(details)),
        measures=measures,
        codes=frozenset(codes),
        text=name,
        squashed=letters + squash(rest + details),
        trigrams=frozenset([letters[i : i + 3] for i in range(len(letters) - 2)]),
        brand=brand_key(listing.brand),
        mpn=mpn,
        barcode=barcode_of(listing),
        price=float(listing.price) if listing.price and 0 < float(listing.price) < inf else None,
    )


def shared_code(a: ListingProfile, b: ListingProfile) -> bool:
    """Whether both give one model or part number that is long enough to name a product."""
    return any(len(code) >= 5 and code in other.squashed for this, other in ((a, b), (b, a)) for code in this.codes)


def _split_title(title: str) -> tuple[str, str]:
    """The product's name, and what follows it: a page title's `| Shop`, or the further strings of an RDF literal."""
    text = fold_title(title).replace("'s", "s")
    text = _EMPTY_LITERAL.sub("", text)
    if "+" in text:
        text = _PLUS.sub(" plus ", text)
    if text.startswith('"'):
        end = _END_OF_QUOTED_NAME.search(text, 1)
        cut = end.start() if end else text.find('" ', 1)
        if cut > 0:
            return text[1:cut].strip(), _LANGUAGE_TAG.sub(" ", text[cut:]).replace('"', " ")
    name, _, rest = text.rpartition("|")
    # A last part with a number or a variant's word in it is still the product's.
    if len(name) > len(rest) and not _tells_variants_apart(rest):
        return name.strip(), rest
    return text, ""


def _tells_variants_apart(text: str) -> bool:
    words = words_of(text)
    return any(len(word) == 1 or word[0].isdigit() or word in VARIANT_WORDS for word in words)

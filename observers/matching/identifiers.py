"""GTINs, brands and part numbers, in the forms in which they can be compared."""

import re
from functools import lru_cache
from typing import NamedTuple

from pricewire.observers.matching.listing import Listing
from pricewire.observers.matching.text import fold, squash
from pricewire.observers.matching.vocabulary import words_of

_PLACEHOLDER = re.compile("0*|na|none|null|unknown|generic|unbranded|no(name|brand)|doesnotapply|notapplicable|default")
_COMPANY_WORD = re.compile("inc|corp(oration)?|co(mpany)?|ltd|llc|gmbh|ag|sa|electronics|software|brand")
_GTIN = re.compile(r"0*([0-9]{7,14})")
# GS1's restricted circulation numbers, in 14 digits: prefixes 02, 04 and 20 to 29, and GTIN-8s that start with 0 or 2.
_IN_STORE = re.compile(r"[0-9](?:0[24]|2)|000000[02]")


class Barcode(NamedTuple):
    digits: str
    shop: str | None
    """The shop in which it is valid; None for a GTIN, which is valid everywhere."""


def barcode_of(listing: Listing) -> Barcode | None:
    digits = _barcode_digits(listing.gtin)
    if digits and _IN_STORE.match(digits):
        return Barcode(digits, listing.shop) if listing.shop else None
    return Barcode(digits, None) if digits else None


def comparable_gtins(a: Barcode | None, b: Barcode | None) -> tuple[str, str] | None:
    """Both barcodes' digits, if their being equal or not says whether the products are."""
    return (a.digits, b.digits) if a and b and a.shop == b.shop else None


def gtin_key(text: str | None) -> str | None:
    """The 14-digit form of a GTIN or ISBN that is valid at every shop."""
    barcode = barcode_of(Listing(gtin=text))
    return barcode.digits if barcode else None


def _barcode_digits(text: str | None) -> str | None:
    """The 14-digit form of a barcode with a valid check digit, however it is padded or spaced."""
    if not text:
        return None
    digits = squash(fold(text))
    if len(set(digits)) == 1:
        return None
    if re.fullmatch("[0-9]{9}[0-9x]", digits) and _is_isbn10(digits):
        return _with_check_digit(f"0978{digits[:9]}")
    match = _GTIN.fullmatch(digits.zfill(8))
    if not match or int(match[1]) < 10_000:
        return None
    padded = match[1].zfill(14)
    return padded if padded == _with_check_digit(padded[:-1]) else None


def mpn_key(text: str | None) -> str | None:
    key = squash(fold(text or "").replace("+", "plus"))
    return key if len(key) >= 3 and not _PLACEHOLDER.fullmatch(key) else None


@lru_cache(maxsize=4096)
def brand_key(text: str | None) -> str | None:
    folded = fold(text or "")
    if _PLACEHOLDER.fullmatch(squash(folded)):
        return None
    return "".join(word for word in words_of(folded) if not _COMPANY_WORD.fullmatch(word)) or None


def brands_agree(a: str, b: str) -> bool:
    """Whether two brand keys name one maker, as `kingston` and `kingstontechnology` do."""
    return a == b or (min(len(a), len(b)) >= 4 and (a.startswith(b) or b.startswith(a)))


def identifiers_conflict(a: Listing, b: Listing) -> bool:
    """Whether the GTINs differ or, where one is missing, the part numbers do."""
    if gtins := comparable_gtins(barcode_of(a), barcode_of(b)):
        return gtins[0] != gtins[1]
    mpn_a, mpn_b = mpn_key(a.mpn), mpn_key(b.mpn)
    # Shops add a prefix or a region's suffix to the maker's number.
    return bool(mpn_a and mpn_b and mpn_a not in mpn_b and mpn_b not in mpn_a)


def _with_check_digit(digits: str) -> str:
    total = 3 * sum(map(int, digits[::2])) + sum(map(int, digits[1::2]))
    return f"{digits}{-total % 10}"


def _is_isbn10(digits: str) -> bool:
    return sum((10 - i) * (10 if digit == "x" else int(digit)) for i, digit in enumerate(digits)) % 11 == 0

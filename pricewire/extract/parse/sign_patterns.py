"""Patterns that find a currency's sign beside a number."""

import re
from collections.abc import Collection
from functools import cache

from pricewire.extract.fields.currencies import signs

_ONLY_BEFORE = frozenset({"R", "RM", "Rp", "Rp.", "S/", "S/.", "NT."})
ONLY_AFTER = frozenset({"Ft", "KM", "р", "р.", "đ", "Đ", "din", "kn", ":-", "元", "円", "원", "圓", "euro", "euros"})


class SignPatterns:
    def __init__(self) -> None:
        def any_of(spellings: Collection[str]) -> str:
            return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))

        letter = "A-Za-zÀ-ɏЀ-ӿ"
        # The two characters that may stand before a price and after it, and the single ones that may do either.
        self.endings = {": ", *(sign[-2:] for sign in signs()), *(f"{sign[-1]} " for sign in signs())}
        self.beginnings = {*(sign[:2] for sign in signs()), *(f" {sign[0]}" for sign in signs())}
        self.symbols = {*(sign for sign in signs() if len(sign) == 1), *"\n,.:⁰¹²³⁴⁵⁶⁷⁸⁹"}
        before = any_of([sign[::-1] for sign in signs().keys() - ONLY_AFTER])
        # Matched against the reversed text, since a pattern can only be anchored at its start.
        self.before = re.compile(rf":?[\n ]?({before})(?:(?<![{letter}])|(?![{letter}\d]))")
        # This allows for cents in elements of their own.
        self.soon = re.compile(rf"[\d\n .,\-–—=⁰¹²³⁴⁵⁶⁷⁸⁹]{{0,9}}(?:{any_of(signs().keys() - _ONLY_BEFORE)})")
        self.after = re.compile(rf"[\n ]?({any_of(signs().keys() - _ONLY_BEFORE)})(?:(?<![{letter}])|(?![{letter}]))")


sign_patterns = cache(SignPatterns)

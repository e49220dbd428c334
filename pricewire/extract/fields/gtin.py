"""Checks trade item numbers."""

import re

_LABEL = re.compile(r"^\s*(?:gtin|ean|upc|isbn|issn|ismn|jan)(?:[- ]?(?:8|1[0234])(?!\d))?\s*:?", re.I)


def clean_gtin(text: str) -> str | None:
    """The digits of a GTIN-8, -12, -13 or -14 whose check digit holds. An ISBN-10 gives its GTIN-13."""
    code = re.sub(r"[\s()-]", "", _LABEL.sub("", text[:60])).upper()
    if re.fullmatch(r"[0-9]{9}[0-9X]", code) and code.strip("0"):
        if sum((10 - place) * "0123456789X".index(digit) for place, digit in enumerate(code)) % 11:
            return None
        return f"978{code[:9]}{_check_digit(f'978{code[:9]}')}"
    if re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", code) and code.strip("0") and code[-1] == _check_digit(code[:-1]):
        return code
    return None


def _check_digit(digits: str) -> str:
    return str(-sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(digits))) % 10)

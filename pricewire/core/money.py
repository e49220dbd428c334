"""Money as people write it: amounts in any locale's notation, and what ISO 4217 says of a currency."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

# Spaces and apostrophes only ever group thousands, so they must come before exactly three digits.
NUMBER = r"(?:\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
_MULTIPLIERS = {"千": 10**3, "천": 10**3, "万": 10**4, "萬": 10**4, "만": 10**4, "億": 10**8, "亿": 10**8, "억": 10**8}
_MULTIPLIER = f"[{''.join(_MULTIPLIERS)}]{{1,2}}"
_LESSER_TERMS = rf"(?: ?{NUMBER}{_MULTIPLIER}){{0,2}}(?: ?{NUMBER}(?= ?[円元원圓])|{NUMBER})?"
AMOUNT = rf"{NUMBER}(?: ?{_MULTIPLIER}{_LESSER_TERMS})?"
"""A pattern for one amount, in text that has been through `plain_digits`."""

_MAX_DIGITS = 24
_AMOUNT = re.compile(rf"(?:(?<![\w.,])[.,](?=\d\d?(?!\d)))?{AMOUNT}(?!\d|[.,]\d| ?%)")
_SIMPLE = re.compile(r"\d{1,15}(?:\.\d\d?)?")
_TERM = re.compile(rf"([.,]?{NUMBER}) ?({_MULTIPLIER})?")
_SIGN_AS_POINT = re.compile(r"(?<=\d)[€$£](?=\d\d(?!\d))|(?<=\d) € ?(?=\d\d\s*$)")
_SPACED_POINT = re.compile(r"(?<=\d) ?([.,]) ?(?=\d\d(?![\d.,]))")
_GROUPED = re.compile(r"\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}")


def _plain_characters() -> dict[int, str | None]:
    zeros = "٠۰०০๐０"
    table: dict[int, str | None] = {ord(zero) + digit: str(digit) for zero in zeros for digit in range(10)}
    table |= {ord(wide): unicodedata.normalize("NFKC", wide) for wide in "，．＄￥￦￡％／（）：～"}
    table |= dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), " ")
    table |= dict.fromkeys(map(ord, "\u00ad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2069\ufeff"))
    return table | {ord("٫"): ".", ord("٬"): ","}


_PLAIN = _plain_characters()
_NOT_PLAIN = re.compile(f"[{''.join(map(chr, _PLAIN))}]")


def plain_digits(text: str) -> str:
    """The text with ASCII digits and marks, ordinary spaces, and no invisible direction marks."""
    return text if text.isascii() else _NOT_PLAIN.sub(lambda match: _PLAIN[ord(match[0])] or "", text)


def parse_amount(text: str, locale: str | None = None) -> Decimal | None:
    """The first amount in a text, without its sign: "1.299,00 €", "₹1,23,456", "84€95", "1万2800円".

    Only forms like "1.299" and "1,299" are ambiguous. They are read as thousands, unless the mark is the locale's
    decimal mark.
    """
    text = _SPACED_POINT.sub(r"\1", _SIGN_AS_POINT.sub(".", " ".join(plain_digits(text).split())))
    point = decimal_mark(locale) if locale else None
    for match in _AMOUNT.finditer(text):
        if match.start() == 0 or not text[match.start() - 1].isdigit():
            return parse_number(match[0], point)
    return None


def parse_number(text: str, point: str | None = None) -> Decimal | None:
    """The value of a text that matches `AMOUNT`. `point` is the decimal mark, where that is known."""
    if _SIMPLE.fullmatch(text):
        return Decimal(text)
    total = Decimal(0)
    for digits, multipliers in _TERM.findall(text):
        value = _without_marks(digits, "." if multipliers else point)
        if value is None:
            return None
        for multiplier in multipliers:
            value *= _MULTIPLIERS[multiplier]
        total += value.quantize(1) if multipliers and value < 10**_MAX_DIGITS else value
    return total


def _without_marks(text: str, point: str | None) -> Decimal | None:
    digits = text.replace(" ", "").replace("'", "").replace("’", "")
    if len(digits) > _MAX_DIGITS:
        return None
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return Decimal(digits)
    whole, mark, rest = digits[:last], digits[last], digits[last + 1 :]
    if not whole.isdigit() and whole:
        if mark in whole and _GROUPED.fullmatch(digits):
            return Decimal(re.sub("[.,]", "", digits))
        # Anything else with several marks is a date, an address or a version.
        return Decimal(f"{re.sub('[.,]', '', whole)}.{rest}") if _GROUPED.fullmatch(whole) else None
    groups = len(rest) == 3 and 1 <= len(whole) <= 3 and whole[0] != "0" and digits == text and mark != point
    return Decimal(whole + rest if groups else f"{whole or 0}.{rest}")


@lru_cache(maxsize=256)
def decimal_mark(locale: str) -> str | None:
    """The decimal mark of a locale such as "de" or "pt-BR"; None if the locale is unknown."""
    from babel.numbers import get_decimal_symbol

    known = _known_locale(locale)
    return get_decimal_symbol(known) if known else None


@lru_cache(maxsize=256)
def _known_locale(locale: str) -> str | None:
    from babel import Locale, UnknownLocaleError

    name = locale.replace("-", "_")
    for attempt in (name, name.partition("_")[0]):
        try:
            return str(Locale.parse(attempt))
        except (ValueError, UnknownLocaleError):
            continue
    return None


@lru_cache(maxsize=512)
def is_currency(code: str) -> bool:
    """Whether this is an ISO 4217 code, in capitals, that some country uses or has used."""
    from babel.core import get_global

    return code != "XXX" and code in get_global("all_currencies")


@lru_cache(maxsize=512)
def minor_digits(currency: str | None) -> int:
    """How many digits a currency's prices have after the point: 2 for EUR, 0 for JPY, 3 for KWD, 2 if unknown."""
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency) if currency else 2


def with_minor_digits(amount: Decimal, currency: str | None) -> Decimal:
    """The same amount with the currency's usual digits after the point (47.5 as 47.50). Nothing is rounded."""
    if amount.adjusted() >= _MAX_DIGITS:
        return amount
    usual = amount.quantize(Decimal(1).scaleb(-minor_digits(currency)))
    return usual if usual == amount else amount.normalize()


def format_money(amount: Decimal, currency: str | None, locale: str = "en") -> str:
    """An amount for people to read: "€1,299.00", or "1,299.00" if the currency is unknown. Nothing is rounded."""
    from babel.numbers import format_currency, format_decimal

    known = _known_locale(locale) or "en"
    if currency is None:
        return format_decimal(amount, "#,##0.00", known, decimal_quantization=False)
    return format_currency(amount, currency, locale=known, decimal_quantization=False)


def currency_code(text: str) -> str:
    if not is_currency(code := text.strip().upper()):
        raise ValueError(f"{text[:20]!r} is not an ISO 4217 currency code, such as EUR")
    return code

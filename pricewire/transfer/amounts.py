"""Amounts in a column of a user's file. Unlike a shop's page, a cell must hold an amount and nothing else."""

import re
from collections.abc import Iterable
from decimal import Decimal

from pricewire.core.money import NUMBER, is_currency, minor_digits, parse_number, plain_digits
from pricewire.transfer.cells import NumberCell
from pricewire.transfer.rows import quoted

# A sign that several currencies share says nothing, and the offer's own currency holds.
_SIGNS: dict[str, str | None] = {
    **dict.fromkeys(("", "$", "¥", "kr", "kr.", "fr", "fr.", "rs", "rs.", "r", "元")),
    "€": "EUR",
    "euro": "EUR",
    "euros": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₩": "KRW",
    "원": "KRW",
    "円": "JPY",
    "₽": "RUB",
    "руб": "RUB",
    "руб.": "RUB",
    "₺": "TRY",
    "tl": "TRY",
    "₴": "UAH",
    "грн": "UAH",
    "₪": "ILS",
    "฿": "THB",
    "₫": "VND",
    "₱": "PHP",
    "zł": "PLN",
    "kč": "CZK",
    "ft": "HUF",
    "lei": "RON",
    "r$": "BRL",
    "us$": "USD",
    "c$": "CAD",
    "ca$": "CAD",
    "a$": "AUD",
    "au$": "AUD",
    "nz$": "NZD",
    "hk$": "HKD",
    "s$": "SGD",
    "mx$": "MXN",
    "nt$": "TWD",
    "rp": "IDR",
    "rm": "MYR",
}
_BLANKS = frozenset(("", "-", "--", "–", "—", "n/a", "na", "#n/a", "none", "null", "nan", r"\n"))
_CELL = re.compile(rf"'?([^\d]{{0,8}}?) ?({NUMBER}|(?<![^\W\d])[.,]\d\d?)(?:[.,][-–]{{1,2}})? ?([^\d]{{0,8}})")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d{1,17})?[eE][-+]?0?\d")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def is_amount(cell: str) -> bool:
    return _split(cell) is not None


def currency_of(sign: str) -> str | None:
    """The currency that a sign or code stands for; None if several share it. `ValueError` if it is neither."""
    if sign.lower() in _SIGNS:
        return _SIGNS[sign.lower()]
    code = sign.upper().replace(" ", "").strip("$€£¥")
    if is_currency(code):
        return code
    raise ValueError(f"{quoted(sign)} is not a currency; write a code such as EUR")


def decimal_mark_of(column: Iterable[str]) -> str | None:
    """The decimal mark of a column, if some of its amounts show it and all of those agree."""
    marks = set()
    for cell in column:
        parts = None if isinstance(cell, NumberCell) else _split(cell)
        if parts and not _EITHER_WAY.fullmatch(parts[0]) and (found := re.findall("[.,]", parts[0])):
            groups = found.count(found[-1]) > 1
            marks.add({".": ",", ",": "."}[found[-1]] if groups else found[-1])
    return marks.pop() if len(marks) == 1 else None


def read_amount(cell: str, mark: str | None, currency: str | None) -> tuple[Decimal | None, str | None]:
    """A cell's amount and currency, given its column's decimal mark and the currency stated elsewhere for it."""
    if is_blank(cell):
        return None, None
    parts = _split(cell)
    if not parts:
        raise ValueError(f"{quoted(cell)} is not an amount above zero")
    digits, signed = parts
    if signed and currency and signed != currency:
        raise ValueError(f"{quoted(cell)} is not in {currency}, which its row or column states")
    currency = signed or currency
    if isinstance(cell, NumberCell):
        mark = "."
    elif not mark and _EITHER_WAY.fullmatch(digits):
        always_thousands = minor_digits(currency) == 0 or (cell[0] in "$£" and "," in digits)
        if not always_thousands:
            whole, exact = re.sub("[.,]", "", digits), f"{digits}0"
            raise ValueError(f"{quoted(cell)} is ambiguous; write {whole} for thousands, or {exact} for decimals")
    amount = parse_number(digits, mark)
    if not amount:
        raise ValueError(f"{quoted(cell)} is not an amount above zero")
    return amount, currency


def _split(cell: str) -> tuple[str, str | None] | None:
    """The digits and the currency of a cell, if it holds no more than these."""
    text = " ".join(plain_digits(cell[:80]).split())
    if _SCIENTIFIC.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')):.4f}", None
    match = _CELL.fullmatch(text)
    if not match:
        return None
    try:
        currencies = {currency_of(sign.strip()) for sign in (match[1].removeprefix("+"), match[3])} - {None}
    except ValueError:
        return None
    return (match[2], next(iter(currencies), None)) if len(currencies) < 2 else None

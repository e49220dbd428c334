"""Finds the amounts of money in a page's text, however the markup splits them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal

from pricewire.core.money import AMOUNT, decimal_mark, minor_digits, parse_number
from pricewire.extract.fields.currencies import resolve_currency, signs
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.page import Page
from pricewire.extract.parse.sign_patterns import ONLY_AFTER, sign_patterns
from pricewire.extract.parse.split_amounts import adjoins, may_continue, with_cents, with_split_parts
from pricewire.extract.vocabulary import vocabulary

_NUMBER = re.compile(AMOUNT)
_DIGITS = re.compile("[0-9][0-9.,]*")
_NO_CENTS = re.compile(r"\n?[.,]\n?[-–—=]{1,2}")
_SUBUNIT_AFTER = re.compile(r"\.?[\n ]?(\d\d)[\n ]?(?:gr|коп|ст|öre|øre|bani|kuruş|cents?)\b")
_ONLY_SUBUNITS = re.compile(r"(\d\d?(?:\.\d\d?)?)([p¢])(?!\w)")
_WITH_CENTS = re.compile(r"[.,]\d\d$")


@dataclass(frozen=True, slots=True, eq=False)
class ShownAmount:
    """An amount in the text. `start` and `end` are offsets in `Page.text`, and take in the sign."""

    amount: Decimal
    sign: str | None
    start: int
    end: int
    run: int
    box: Box
    """The smallest element that holds all its digits."""


def find_amounts(
    page: Page, runs: range, most: int, unsigned: range, declared: Collection[Decimal] = ()
) -> list[ShownAmount]:
    """The numbers with a currency sign, and in the `unsigned` runs those named, labelled or `declared` as prices."""
    found: list[ShownAmount] = []
    position = 0
    for start in _likely_starts(page, runs):
        if start >= position and (shown := _read(page, start, position, unsigned, declared)):
            position = shown.end
            found += [shown] if shown.amount else []
            if len(found) == most:
                break
    return found


def _likely_starts(page: Page, runs: range) -> Iterator[int]:
    """Where numbers start, leaving out at little cost most of those that are within words and sentences."""
    text, patterns = page.text, sign_patterns()
    low, high = (page.starts[min(max(0, run), len(page.runs))] for run in (runs.start, runs.stop))
    skipped = 0
    for digits in _DIGITS.finditer(text, low, high):
        start, end = digits.span()
        if start >= skipped and (number := _NUMBER.match(text, start)):
            end = skipped = number.end()
            may_follow_sign = (
                not start or text[start - 1] in patterns.symbols or text[start - 2 : start] in patterns.endings
            )
            if may_follow_sign or text[end : end + 2] in patterns.beginnings or text[end : end + 1] in patterns.symbols:
                yield start


def shows_money(page: Page, runs: range) -> bool:
    """A quick look for a number with a currency sign."""
    text, patterns = page.text, sign_patterns()
    return any(
        patterns.before.match(text[max(0, start - 10) : start][::-1])
        or ((number := _NUMBER.match(text, start)) and patterns.after.match(text, number.end()))
        for start in _likely_starts(page, runs)
    )


def _read(page: Page, start: int, taken: int, unsigned: range, declared: Collection[Decimal]) -> ShownAmount | None:
    text, patterns = page.text, sign_patterns()
    match = _NUMBER.match(text, start)
    if match is None or "%" in text[(end := match.end()) : end + 2]:
        return None
    digits = match[0]
    if text[max(0, start - 2) : start] in ("$.", "£.") and len(digits) == 2:
        digits, start = f"0.{digits}", start - 1
    before = patterns.before.match(text[max(taken, start - 10) : start][::-1])
    run = page.run_at(start)
    small = _ONLY_SUBUNITS.fullmatch(page.runs[run]) if text[end : end + 1] in "p¢" else None
    if small and "price" in page.box(run).marks_nearby(2):
        return ShownAmount(Decimal(small[1]) / 100, "£" if small[2] == "p" else "$", start, end + 1, run, page.box(run))
    if not before and not _is_worth_reading(page, run, start, end, run in unsigned):
        return None
    digits, end, sign = with_split_parts(page, digits, run, end, is_signed=bool(before))
    last = page.run_at(end - 1)
    if dash := _NO_CENTS.match(text, end):
        end = dash.end()
    if before and adjoins(page, run, page.run_at(start - before.end())):
        sign, start = before[1][::-1], start - before.end()
        sign = _code_before(page, start, sign)
    if (after := patterns.after.match(text, end)) and _closes(page, last, after, sign):
        sign, end = after[1], after.end()
        if not _WITH_CENTS.search(digits) and (cents := _SUBUNIT_AFTER.match(text, end)):
            digits, end = with_cents(digits, cents[1]), cents.end()
    if sign is None and (run not in unsigned or end - start + 24 < len(page.runs[run])):
        return None
    if sign and _is_model_code(page, run, start, end, sign):
        return None
    is_led = start > page.starts[run] and text[start - 2 : start] != ": "
    if sign is None and not dash and is_led and not _WITH_CENTS.search(digits):
        return None
    amount = parse_number(digits, _point(page, digits, sign))
    if amount is None or (sign is None and not _is_price(page, run, start, end, amount in declared, bool(dash))):
        return None
    return ShownAmount(amount, sign, start, end, run, page.box(run).meet(page.box(last)))


def _is_worth_reading(page: Page, run: int, start: int, end: int, may_be_unsigned: bool) -> bool:
    """Whether a number with no sign before it might have one after it, or need none."""
    text = page.text
    if start and text[start - 1].isascii() and text[start - 1].isalnum():
        return False
    if sign_patterns().soon.match(text, end):
        return True
    return may_be_unsigned and (
        page.starts[run + 1] - end <= 12 or bool(_NO_CENTS.match(text, end)) or may_continue(text, end)
    )


def _is_model_code(page: Page, run: int, start: int, end: int, sign: str) -> bool:
    """Letters that can be a currency are more often part of a name: "SR17806", "Galaxy R500", "a 20 KM range"."""
    if not (sign.isascii() and sign.isalpha() and len(sign) <= 2 and (sign.isupper() or sign == "Ft")):
        return False
    box = page.box(run)
    if page.text[end : end + 1].isalpha() or box.tag == "h1":
        return True
    is_alone = end - start + 3 >= len(page.runs[run])
    has_marks = re.search(r"\d[., ]\d", page.text[start:end])
    return not (
        has_marks or is_alone or "price" in box.marks_nearby(2) or "price" in vocabulary("labels").kinds(page.runs[run])
    )


def _code_before(page: Page, start: int, sign: str) -> str:
    """In "CAD $20" the code says more than the sign."""
    code = page.text[max(0, start - 4) : start].strip()
    return code if len(code) == 3 and code in signs()[sign] else sign


def _closes(page: Page, run: int, after: re.Match[str], sign: str | None) -> bool:
    """Whether a sign that follows a number is that number's, and not the next one's."""
    if sign and not (len(signs()[after[1]]) == 1 and signs()[after[1]][0] in signs()[sign]):
        return False
    other = page.run_at(after.start(1))
    following = page.text[after.end() : after.end() + 2]
    if other == run:
        return not following[:1].isdigit()
    if following.lstrip(" ")[:1].isdigit() or not adjoins(page, run, other):
        return False
    if following[1:].isdigit() and following[0] == "\n" and after[1] not in ONLY_AFTER:
        box = page.box(other)
        return box.meet(page.box(run)).depth > box.meet(page.box(other + 1)).depth or after[1] not in "$£¥₹"
    return True


def _point(page: Page, digits: str, sign: str | None) -> str | None:
    """The decimal mark, if it matters and can be known: "1.250" is one dinar and a quarter, but 1250 euros."""
    if digits[-4:-3] not in (".", ","):
        return None
    if page.document.locale:
        return decimal_mark(page.document.locale)
    possible = signs().get(sign or "", ())
    if not any(minor_digits(code) == 3 for code in possible):
        return None
    return digits[-4] if minor_digits(resolve_currency(page, sign, [])) == 3 else None


def _is_price(page: Page, run: int, start: int, end: int, declared: bool, dashed: bool) -> bool:
    """Whether a number without a sign is a price all the same."""
    lead = page.words[page.starts[run] : start]
    alone = not lead and end >= page.starts[page.run_at(end - 1) + 1] - 3
    if dashed or (alone and declared):
        return True
    if not (alone or lead):
        # What follows may be a currency that we do not know.
        return end - start > 2 and len(page.runs[run]) < end - start + 10 and "price" in page.box(run).marks
    label = (lead or page.words[max(0, start - 20) : start]).rstrip(": ")
    phrases = vocabulary("labels").find_all(label)
    if any(phrase.end == len(label) and phrase.kind == "price" for phrase in phrases):
        return True
    is_under_name = alone and run > 0 and page.box(run - 1).tag == "h1"
    if is_under_name and page.is_tiny and _WITH_CENTS.search(page.text[start:end]):
        return True
    return alone and (end - start > 1 or is_under_name) and "price" in page.box(run).marks_nearby(2)

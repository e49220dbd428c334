"""Joins the parts of an amount that markup has split, as in `84<sup>95</sup>`."""

import re

from pricewire.extract.fields.currencies import signs
from pricewire.extract.parse.page import Page

_SPLIT_GROUP = re.compile(r"(?:\n[.,]?\n?|[.,]\n)(\d{3}(?:[.,]\d\d)?)(?!\d)")
_SPLIT_CENTS = re.compile(r"(?:\n([.,])[\n ]?|([.,])[\n ]|\n|[\n ]?([€$£])\n?)(\d\d)(?![\d%]|[.,]\d| %)")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_RAISED_CENTS = re.compile("[.,]?([⁰¹²³⁴⁵⁶⁷⁸⁹]{2})")
_HAS_CENTS = re.compile(r"[.,]\d\d?$")


def may_continue(text: str, end: int) -> bool:
    return bool(_RAISED_CENTS.match(text, end) or _SPLIT_CENTS.match(text, end))


def with_split_parts(page: Page, digits: str, run: int, end: int, *, is_signed: bool) -> tuple[str, int, str | None]:
    """Join on the thousands and cents that stand in elements of their own, and a sign that serves as the point."""
    text = page.text
    while not _HAS_CENTS.search(digits) and len(digits) < 12 and (group := _SPLIT_GROUP.match(text, end)):
        other = page.run_at(group.start(1))
        marked = "." in group[0][:3] or "," in group[0][:3]
        is_named = "price" in page.box(run).meet(page.box(other)).marks_nearby(2)
        if not (
            adjoins(page, run, other) if marked else is_named and len(digits) < 4 and _is_one_price(page, run, other)
        ):
            break
        digits, end = f"{digits} {group[1]}", group.end()
    if _HAS_CENTS.search(digits):
        return digits, end, None
    if raised := _RAISED_CENTS.match(text, end):
        return with_cents(digits, raised[1].translate(_RAISED)), raised.end(), None
    if cents := _SPLIT_CENTS.match(text, end):
        other = page.run_at(cents.start(4))
        rest = text[cents.end() : page.starts[other + 1] - 1].strip(" *")
        ends = not rest or rest in signs()
        if cents[3] and (
            is_signed or rest in signs() or (other != run and text[cents.end() : cents.end() + 2] == f"\n{cents[3]}")
        ):
            joined = False  # With a second sign these are two prices.
        elif other == run:
            joined = bool(cents[3]) or (ends and bool(rest))
        elif cents[1] or cents[2]:
            joined = adjoins(page, run, other)
        else:
            raised_up = not page.box(other).marks.isdisjoint(("cents", "small"))
            joined = ends and adjoins(page, run, other) and (raised_up or _is_one_price(page, run, other))
        if joined:
            return with_cents(digits, cents[4]), cents.end(), cents[3]
    return digits, end, None


def with_cents(whole: str, cents: str) -> str:
    return f"{re.sub('[.,]', '', whole)}.{cents}"


def adjoins(page: Page, run: int, other: int) -> bool:
    if run == other:
        return True
    one, two = page.box(run), page.box(other)
    common = one.meet(two)
    if max(one.depth, two.depth) - common.depth > 3:
        return False
    return one.block is two.block or page.length(page.extent(common)) < 40


def _is_one_price(page: Page, run: int, other: int) -> bool:
    """Whether two runs of digits are all that a small element holds, apart from a sign."""
    one, two = page.box(run), page.box(other)
    if ("struck" in one.marks_nearby(3)) != ("struck" in two.marks_nearby(3)):
        return False
    runs = page.extent(one.meet(two))
    return page.length(runs) <= len(page.runs[run]) + len(page.runs[other]) + 9

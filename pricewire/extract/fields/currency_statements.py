"""Finds where a page, or the data behind it, states the currency of its prices."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice

from selectolax.lexbor import LexborNode

from pricewire.core.currencies import may_mean
from pricewire.core.money import is_currency
from pricewire.extract.parse.document import Document
from pricewire.extract.vocabulary import fold, table, vocabulary

_QUOTE = rb"""(?:\\{0,3}["']|&quot;|&\#34;)"""
# A key or an attribute that ends in "currency", and its value. The first letter is left out as it may be a capital.
_CURRENCY_FIELD = re.compile(
    rb"(?:urrency|URRENCY)(?:[_.-]?(?i:iso)?[_-]?(?i:code|id|name)?|\.active)%(q)s?\s{0,2}"
    rb"(?:content=|value=|[:=]\s{0,2}(?:\{[^{}]{0,150}?\b(?P<inner>active|code|iso|iso_?[cC]ode)%(q)s?\s?:\s?)?)"
    rb"%(q)s(?P<code>[A-Z]{3}|[a-z]{3})%(q)s" % {b"q": _QUOTE}
)
_KEY_IN_USE = re.compile(rb"(?i)(?:active|current|selected|display|presentment|cart|user|session)[_.-]?c$")
_KEY_OF_ACCOUNTS = re.compile(rb"(?i)(?:base|default|shop|store|fallback|original|main|primary)[_-]?c$")
_SWITCHER = ",".join(
    f'[{attribute}*="{word}" i]:not(html, body, main)'
    for attribute in ("class", "id", "name", "aria-label")
    for word in ("currenc", "localization")
)
_CHOSEN = (
    'option[selected], input[checked], [aria-current="true"], [aria-current="page"], [aria-selected="true"], '
    '[aria-checked="true"], .selected, .active, .current, .is-active, .is-selected, [class*="--current"]'
)
_CHOICES = 'option, li, [role="option"], [role="menuitem"], a[href*="urrency"], button[name], button[value]'
_CODE = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_CODE_BESIDE_AMOUNT = re.compile(r"\d\s?(?:\$|kr\.?)?\s?\(?([A-Z]{3})\b(?!\s?\$?\d)|\b([A-Z]{3})\s?[$£¥]\s?\d")
_CODE_AS_LABEL = re.compile(r"^\W*[A-Z]{3}\W*$|[(|/] ?[A-Z]{3} ?[$£¥)]")
_NAMED_AFTER = re.compile(r"(?i:\b(?:[ie]n|em|i|currency|währung|devise|moneda|moeda|valuta|валюта)\s?:?\s)")
_MAX_SWITCHERS, _MAX_CHOICES, _MAX_FIELDS, _MAX_SWITCHER_TEXT = 30, 300, 5000, 200_000


def on_page(document: Document, sign: str | None) -> str | None:
    """The currency that the page states for amounts with this shared sign, or with none."""
    switchers = _switchers(document)
    if chosen := _agreed((code for node in switchers for code in _chosen_in(node)), sign):
        return chosen
    listed = {line for node in switchers for line in _lines_of(node)}
    lines = [line for line in _lines_of(document.tree.body) if line not in listed]
    stated = _agreed(_announced(lines), sign) or in_data(document.html, sign)
    if stated or sign is None:
        return stated
    choices = {code for node in switchers for code in _all_choices_in(node)}
    return _agreed(_shown_apart(lines), sign) or _agreed(choices, sign)


def in_data(source: bytes, sign: str | None) -> str | None:
    """The currency that scripts, JSON, meta tags or attributes name. The one in use outranks the shop's own."""
    in_use: list[str] = []
    plain: list[str] = []
    of_accounts: list[str] = []
    for field in islice(_CURRENCY_FIELD.finditer(source), _MAX_FIELDS):
        key = source[max(0, field.start() - 20) : field.start()]
        is_in_use = field["inner"] == b"active" or b".active" in field[0] or _KEY_IN_USE.search(key)
        codes = in_use if is_in_use else of_accounts if _KEY_OF_ACCOUNTS.search(key) else plain
        codes.append(field["code"].decode().upper())
    return _agreed(in_use, sign) or _agreed(plain, sign) or _agreed(of_accounts, sign)


def _agreed(codes: Iterable[str], sign: str | None) -> str | None:
    """Of the codes that the sign allows, the one that is named far more often than the others together."""
    counts = Counter(code for code in codes if is_currency(code) and may_mean(sign, code))
    return next((code for code, count in counts.most_common(1) if count >= 0.75 * counts.total()), None)


def _switchers(document: Document) -> list[LexborNode]:
    """The elements that offer a choice of currency."""
    named = [node for node in document.tree.css(_SWITCHER)[:_MAX_SWITCHERS] if node.css_first(_CHOICES)]
    lists = document.tree.tags("select")[:_MAX_SWITCHERS]
    return [node for node in named if len(node.text()) < _MAX_SWITCHER_TEXT] + list(filter(_all_choices_in, lists))


def _chosen_in(switcher: LexborNode) -> list[str]:
    """The currency that a switcher marks as chosen, or shows on the control that opens its list."""
    choices = switcher.css(_CHOICES)[:_MAX_CHOICES]
    marked = [codes for node in switcher.css(_CHOSEN)[:10] if len(codes := _named_by(node)) == 1]
    if marked:
        return marked[0]
    unlisted = Counter(_named_in(switcher.text(separator=" ")))
    for code in {code for node in choices if node != switcher for code in _named_in(node.text(separator=" ")[:100])}:
        unlisted[code] -= 1
    # The control shows the currency in use, which the list then repeats or leaves out.
    return list(+unlisted) if len(+unlisted) == 1 and switcher not in choices and len(unlisted) > 1 else []


def _all_choices_in(switcher: LexborNode) -> set[str]:
    """A list of several currencies includes the one in use. A single link leads to another."""
    codes = {code for node in switcher.css(_CHOICES)[:_MAX_CHOICES] for code in _named_by(node)}
    return codes if len(codes) > 1 else set()


def _named_by(choice: LexborNode) -> list[str]:
    values = (choice.attrs.get(name) or "" for name in ("value", "data-value", "data-currency", "name"))
    return list(dict.fromkeys(_named_in(" ".join([choice.text(separator=" ")[:200], *values]))))


def _named_in(text: str) -> list[str]:
    """The currencies in a text, by code, or by name if it has no code."""
    codes = [code for code in _CODE.findall(text) if code in _codes_in_text()]
    return codes or [phrase.kind for phrase in vocabulary("currency_names").find(fold(text))]


@cache
def _codes_in_text() -> frozenset[str]:
    return frozenset(table("currencies")["codes"]["in_text"].split())


def _announced(lines: list[str]) -> list[str]:
    """The currencies of notes such as "All prices are in Canadian dollars" and "Currency: CHF"."""
    codes = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        for lead in _NAMED_AFTER.finditer(f"{line} ") if len(line) < 300 else ():
            rest = (line[lead.end() :] or following)[:40].lstrip(" ($")
            names = (phrase.kind for phrase in vocabulary("currency_names").find(fold(rest)) if phrase.start == 0)
            code = rest[:3] if _CODE.match(rest) and rest[:3] in _codes_in_text() else next(names, None)
            if code and not re.search(table("currencies")["notes"]["of_something_else"], fold(line[: lead.end()])):
                codes.append(code)
    return codes


def _shown_apart(lines: list[str]) -> list[str]:
    """Codes beside other amounts ("Free over $50 CAD"), or as a label ("CAD", "Canada (CAD $)")."""
    codes = []
    for line in lines:
        if len(line) <= 30 and _CODE_AS_LABEL.search(line):
            codes += _CODE.findall(line)
        elif len(line) < 300 and not re.search(table("currencies")["notes"]["converted"], line):
            codes += [after or before for after, before in _CODE_BESIDE_AMOUNT.findall(line)]
    return [code for code in codes if code in _codes_in_text()]


def _lines_of(node: LexborNode | None) -> list[str]:
    return list(filter(None, map(str.strip, node.text(separator="\n").splitlines()))) if node else []

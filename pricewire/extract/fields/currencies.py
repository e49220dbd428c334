"""Decides a price's currency: by what the page states, else by a rule, else by the shop's country or the sign."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pricewire.core.currencies import SHARED_SIGNS, in_currency, lacks_stated_currency, may_mean
from pricewire.core.money import is_currency
from pricewire.core.reading import CurrencySource, Reading
from pricewire.extract.fields.currency_statements import in_data, on_page
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import fold, table

# Countries' domains that are sold to all the world.
_GENERIC_DOMAINS = frozenset(["ai", "bz", "cc", "co", "fm", "gg", "io", "ly", "me", "sh", "so", "to", "tv", "ws"])
_LOCALE_IN_PATH = re.compile(r"/(?:[a-z]{2}[-_/])?([a-z]{2})(?:/|$)")
_DOLLARS_GROUPED_BY_POINTS = re.compile(r"\$\s?\d{1,3}\.\d{3}\b")
# No one currency is likely enough to be assumed from these alone.
_WITHOUT_DEFAULT = frozenset({"pesos", "دينار"})


class Currency(NamedTuple):
    code: str | None
    source: CurrencySource | None
    sign: str | None
    """The key in `SHARED_SIGNS` of the sign that was shown, if it is a shared one."""


@cache
def signs() -> dict[str, tuple[str, ...]]:
    """Each spelling of a sign, with the currencies that it may mean."""
    data = table("currencies")
    meanings: dict[str, tuple[str, ...]] = {code: (code,) for code in data["codes"]["in_text"].split()}
    meanings |= {
        case(code): (code,) for code in data["codes"]["in_any_case"].split() for case in (str.lower, str.title)
    }
    meanings |= {sign: (code,) for code, spellings in data["signs"].items() for sign in spellings.split("|")}
    meanings |= dict.fromkeys(data["codes"]["units_without_code"].split(), ())
    return meanings | {spelling: SHARED_SIGNS[sign] for spelling, sign in _shared_spellings().items()}


@cache
def _shared_spellings() -> dict[str, str]:
    others = table("currencies")["shared"]
    return {spelling: sign for sign in SHARED_SIGNS for spelling in [sign, *others.get(sign, [])]}


def as_code(value: object) -> str | None:
    """The ISO code for what markup gives as a currency, be it "eur" or "€"."""
    if not isinstance(value, str) or len(value) > 12:
        return None
    meant = signs().get(value.strip(), ())
    if len(meant) == 1 or value.strip() == "£":
        return meant[0]
    return code if is_currency(code := value.strip().upper()) else None


def resolve_currency(page: Page, sign: str | None, declared: list[str]) -> str | None:
    return decide_currency(page, sign, declared, None).code


def decide_currency(page: Page, sign: str | None, declared: list[str], ruled: str | None) -> Currency:
    """The currency of an amount that is shown with `sign`.

    `declared` are the currencies of the product's offers in the markup, best first, and `ruled` is a rule's.
    """
    meanings = signs().get(sign or "")
    if meanings and len(meanings) == 1:
        return Currency(meanings[0], CurrencySource.PAGE, None)
    if meanings == ():
        # A toman is ten rials, so the code in the markup would misstate the amount.
        return Currency(ruled, CurrencySource.RULE if ruled else None, None)
    shared = _shared_spellings().get(sign or "")
    if stated := next((code for code in declared if may_mean(shared, code)), None) or on_page(page.document, shared):
        return Currency(stated, CurrencySource.PAGE, shared)
    if ruled and may_mean(shared, ruled):
        return Currency(ruled, CurrencySource.RULE, shared)
    if shared and page.document.locale and (local := _first_local(_countries_by_language(page.document), shared)):
        return Currency(local, CurrencySource.RULE, shared)
    assumed = _assumed(page, shared) if shared else None
    return Currency(assumed, CurrencySource.ASSUMED if assumed else None, shared)


def settle_by_replies(reading: Reading, replies: Iterable[object]) -> Reading:
    """The reading, with a currency that its page left open taken from the JSON replies to the page's requests."""
    if not lacks_stated_currency(reading):
        return reading
    code = in_data(json.dumps(list(replies), default=str).encode(), reading.currency_sign)
    return in_currency(reading, code, CurrencySource.PAGE) if code else reading


def _assumed(page: Page, sign: str) -> str | None:
    """A theme's language is often left at its default, so the address comes first."""
    document = page.document
    countries = [*_countries_by_address(document), *_countries_by_language(document)]
    if local := _first_local(countries, sign) or _first_local(_countries_by_words(page), sign):
        return local
    # In "$24.990" the point groups thousands, so it is a peso and not a US dollar.
    if sign in _WITHOUT_DEFAULT or (sign == "$" and _DOLLARS_GROUPED_BY_POINTS.search(page.text)):
        return None
    return SHARED_SIGNS[sign][0]


def _first_local(countries: Iterable[str], sign: str) -> str | None:
    return next((code for country in countries if (code := _currency_of(country)) in SHARED_SIGNS[sign]), None)


def _countries_by_address(document: Document) -> Iterator[str]:
    """As in /en-ca/, /ca/en/, ca.shop.com and shop.ca."""
    labels = document.address.netloc.partition(":")[0].lower().split(".")
    path = document.address.path.lower()
    parts = [path[1:3], found[1]] if (found := _LOCALE_IN_PATH.match(path)) else []
    # /ar/ is Arabic on a page in Arabic, and Argentina on any other.
    yield from (part for part in (*reversed(parts), labels[0]) if len(part) == 2 and part != document.language[:2])
    if len(labels[-1]) == 2 and (labels[-1] not in _GENERIC_DOMAINS or labels[-2:-1] == ["com"]):
        yield labels[-1]


def _countries_by_language(document: Document) -> list[str]:
    language, _, rest = document.language.partition("-")
    region = rest.rpartition("-")[2]
    usual = table("currencies")["languages"]
    return [region] if len(region) == 2 else [usual.get(document.language) or usual.get(language, "")]


def _countries_by_words(page: Page) -> Iterator[str]:
    text = fold(page.text)
    return (country for country, pattern in table("currencies")["words"].items() if re.search(pattern, text))


@lru_cache(maxsize=512)
def _currency_of(country: str) -> str | None:
    from babel.numbers import get_territory_currencies

    return next(iter(get_territory_currencies("GB" if country == "uk" else country.upper())), None)

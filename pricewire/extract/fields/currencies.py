"""Which currency a sign means on a given page."""

import re
from collections import Counter
from functools import cache, lru_cache

from pricewire.core.money import is_currency
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import table

# Countries' domains that are sold to all the world.
_GENERIC_DOMAINS = frozenset(["ai", "cc", "co", "fm", "gg", "io", "ly", "me", "sh", "so", "to", "tv", "ws"])
_CODE_IN_SOURCE = re.compile(
    rb"""urrency(?:_?[cC]ode|_?[iI]so|\.active)?\\?["']?\s?[:=]\s?(?:\{"active":)?\\?["']([A-Z]{3})\b"""
)
_ANNOUNCEMENT = re.compile(
    r"(?: [ie]n | em |(?:urrency|ährung|evise|oneda|aluta):?\s)([A-Z]{3}|[A-Z][\w ]{1,11} dollars)\b"
)
_REGION_IN_PATH = re.compile(r"/[a-z]{2}[-_]([a-z]{2})(?:/|$)", re.I)


@cache
def signs() -> dict[str, tuple[str, ...]]:
    """Each sign, with the currencies that it may mean."""
    data = table("currencies")
    meanings: dict[str, tuple[str, ...]] = {code: (code,) for code in data["codes"]["in_text"].split()}
    meanings |= {
        case(code): (code,) for code in data["codes"]["in_any_case"].split() for case in (str.lower, str.title)
    }
    meanings |= {sign: (code,) for code, spellings in data["signs"].items() for sign in spellings.split("|")}
    return meanings | {
        sign: tuple(codes.split()) for group, codes in data["shared"].items() for sign in group.split("|")
    }


def as_code(value: object) -> str | None:
    """The ISO code for what markup gives as a currency, be it "eur" or "€"."""
    if not isinstance(value, str) or len(value) > 12:
        return None
    meant = signs().get(value.strip(), ())
    if len(meant) == 1:
        return meant[0]
    return code if is_currency(code := value.strip().upper()) else None


def resolve_currency(page: Page, sign: str | None, declared: list[str]) -> str | None:
    """The currency of an amount shown with `sign`, on a page whose markup has `declared` these, best first."""
    possible = signs().get(sign or "")
    if possible is None:
        return declared[0] if declared else _only(_codes_in_source(page)) or _only(_announced(page))
    for code in declared:
        if code in possible or (sign == "£" and code in ("EGP", "GIP", "LBP")):
            return code
    if len(possible) == 1:
        return possible[0]
    return (
        _only([code for code in _codes_in_source(page) if code in possible])
        or _only([code for code in possible if code in page.text and _stands_as_currency(code, page.text)])
        or _only([code for code in _announced(page) if code in possible])
        or next((local for local in map(_currency_of, _countries(page)) if local in possible), None)
    )


def _stands_as_currency(code: str, text: str) -> bool:
    return bool(re.search(rf"(?m)(?:^|in |en |[($\d] ?){code}\b", text))


def _announced(page: Page) -> list[str]:
    """The currencies that the text names apart from any amount: "Prices in CHF", "Currency: CHF"."""
    meanings = (signs().get(name, ()) for name in _ANNOUNCEMENT.findall(page.text))
    return [meant[0] for meant in meanings if len(meant) == 1]


def _codes_in_source(page: Page) -> list[str]:
    return [code.decode() for code in _CODE_IN_SOURCE.findall(page.document.html)]


def _only(codes: list[str]) -> str | None:
    """The code that is named far more often than the others together."""
    for code, count in Counter(codes).most_common(1):
        if count >= 0.75 * len(codes) and is_currency(code):
            return code
    return None


def _countries(page: Page) -> list[str]:
    """Where the shop seems to sell. A theme's language is often left at its default, so the address comes first."""
    language, _, rest = page.document.language.partition("-")
    region = rest.rpartition("-")[2]
    languages = table("currencies")["languages"]
    by_language = region if len(region) == 2 else languages.get(page.document.language) or languages.get(language, "")
    host = page.document.address.netloc.partition(":")[0].lower()
    domain = host.rpartition(".")[2]
    national = len(domain) == 2 and (domain not in _GENERIC_DOMAINS or host.endswith(f".com.{domain}"))
    path = _REGION_IN_PATH.match(page.document.address.path)
    by_address = [path[1] if path else "", domain if national else ""]
    by_script = "JP" if not language and re.search("[ぁ-ん]", page.text) else ""
    countries = [by_language, *by_address] if page.document.locale else [*by_address, by_language, by_script]
    return [country.upper() for country in countries if country]


@lru_cache(maxsize=512)
def _currency_of(country: str) -> str | None:
    from babel.numbers import get_territory_currencies

    return next(iter(get_territory_currencies("GB" if country == "UK" else country)), None)

"""Values as people read and type them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError
from babel.numbers import format_decimal
from markupsafe import Markup

from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.money import parse_amount, plain_digits

_LANGUAGE = re.compile(r"\s*([A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8}){0,2})\s*(?:[,;]|$)")
_TYPED_AMOUNT = re.compile(r"[^\w\s.,-]?\s*[.,]?\d[\d.,'’\s]*[^\w-]?")
_UNITS = ((clock.DAY, "d"), (clock.HOUR, "h"), (clock.MINUTE, "min"))


@lru_cache(maxsize=256)
def first_locale(accept_language: str) -> str:
    """The browser's first language, with its region if Babel knows the two together."""
    first = _LANGUAGE.match(accept_language)
    for name in (first[1], first[1].partition("-")[0]) if first else ():
        with suppress(ValueError, UnknownLocaleError):
            return str(Locale.parse(name, sep="-"))
    return "en"


def typed_amount(text: str, locale: str) -> Decimal:
    plain = plain_digits(text).strip().removesuffix("%")
    amount = parse_amount(plain, locale) if _TYPED_AMOUNT.fullmatch(plain) else None
    if amount is None or _digits(f"{amount:f}") != _digits(plain):  # the parser stops at what it does not understand
        raise BadInput(f"{text[:40]!r} is not an amount" if plain else "this alert needs an amount")
    return amount


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text)).strip("0")


def number(value: float | Decimal, digits: int, locale: str) -> str:
    return format_decimal(value, "#,##0." + "#" * digits if digits else "#,##0", locale)


def web_link(url: str | None) -> str | None:
    """The URL if it is a web page's. Other schemes can run code."""
    return url if url and url.lower().startswith(("http://", "https://")) else None


def duration(seconds: float) -> str:
    for size, unit in _UNITS:
        if seconds >= size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds * 1000:.0f} ms" if 0 < seconds < 1 else f"{seconds:.2g} s"


def percent_change(price: Decimal | None, before: Decimal | None) -> Decimal | None:
    return (price - before) / before * 100 if price is not None and before and price != before else None


def time_tag(zone: str | None, moment: datetime | None, style: str = "relative") -> Markup:
    """A `<time>` element in the person's zone, or else in UTC. The page's script rewrites it for the viewer."""
    if moment is None:
        return Markup("–")
    tag = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return tag.format(
        moment.isoformat(timespec="seconds"),
        style,
        f"{moment.astimezone(ZoneInfo(zone) if zone else UTC):%Y-%m-%d %H:%M %Z}",
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def words(name: str) -> str:
    return name.replace("_", " ")


def sentence(text: str) -> str:
    """An error's message as a sentence, with a capital and a full stop."""
    first = text.partition(" ")[0]
    capital = text[:1].upper() + text[1:] if first.isalpha() else text
    return capital if capital.endswith((".", "?", "!")) else f"{capital}."

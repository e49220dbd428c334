"""How a generated shop writes prices, stock and dates, each with the JavaScript that reads it back."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from email.utils import formatdate
from typing import NamedTuple

SIGNS = {"EUR": "€", "GBP": "£", "USD": "US$"}


class Notation(NamedTuple):
    write: Callable
    read: str
    """A JavaScript expression of `x`."""


def _with_comma(cents):
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))


def _scaled(cents):
    return {"digits": cents, "scale": 2} if cents % 100 else {"digits": cents // 100, "scale": 0}


def _utc(seconds):
    return datetime.fromtimestamp(seconds, UTC)


# Read as cents.
PRICES = {
    "cents": Notation(int, "Number(x)"),
    "number": Notation(lambda cents: cents / 100, "Math.round(x * 100)"),
    "decimal": Notation(lambda cents: f"{cents / 100:.2f}", "Math.round(parseFloat(x) * 100)"),
    "three decimals": Notation(lambda cents: f"{cents / 100:.3f}", "Math.round(parseFloat(x) * 100)"),
    "comma": Notation(_with_comma, "Math.round(x.replaceAll('.', '').replace(',', '.') * 100)"),
    "micros": Notation(lambda cents: str(cents * 10_000), "Math.round(x / 1e4)"),
    "units": Notation(
        lambda cents: {"units": cents // 100, "nanos": cents % 100 * 10**7}, "Math.round(x.units * 100 + x.nanos / 1e7)"
    ),
    "scaled": Notation(_scaled, "Math.round(x.digits * 10 ** (2 - x.scale))"),
    "net": Notation(lambda cents: {"net": round(cents / 120, 4), "vat": 20}, "Math.round(x.net * (100 + x.vat))"),
}

# Written as fields of an object, and read from it as true or false.
STOCKS = {
    "flag": Notation(lambda count: {"available": count > 0}, "x.available"),
    "negated": Notation(lambda count: {"blocked": count == 0}, "!x.blocked"),
    "count": Notation(lambda count: {"on_hand": count}, "x.on_hand > 0"),
    "word": Notation(lambda count: {"state": "SELLABLE" if count else "DEPLETED"}, "x.state !== 'DEPLETED'"),
    "code": Notation(lambda count: {"light": 3 if count == 0 else 2 if count < 4 else 1}, "x.light < 3"),
    "note": Notation(lambda count: {} if count else {"note": "E17"}, "!x.note"),
}

# Read as milliseconds: since the epoch or, for a time of day, since midnight.
DATES = {
    "iso": Notation(lambda seconds: f"{_utc(seconds):%Y-%m-%dT%H:%M:%SZ}", "Date.parse(x)"),
    "offset": Notation(
        lambda seconds: datetime.fromtimestamp(seconds, timezone(timedelta(hours=9))).isoformat(), "Date.parse(x)"
    ),
    "seconds": Notation(int, "x * 1000"),
    "milliseconds": Notation(lambda seconds: seconds * 1000, "x"),
    "sql": Notation(lambda seconds: f"{_utc(seconds):%Y-%m-%d %H:%M:%S}", "Date.parse(x.replace(' ', 'T') + 'Z')"),
    "http": Notation(lambda seconds: formatdate(seconds, usegmt=True), "Date.parse(x)"),
    "parts": Notation(lambda seconds: _utc(seconds).timetuple()[:6], "Date.UTC(x[0], x[1] - 1, ...x.slice(2))"),
    "time of day": Notation(
        lambda seconds: f"{_utc(seconds):%H:%M:%S}", "x.split(':').reduce((sum, n) => sum * 60 + +n, 0) * 1000"
    ),
}


def displayed(design, cents, currency):
    """A price as the shopper sees it. A shop that declares its currency in a meta tag shows a bare dollar sign."""
    if design.currency == "declared":
        return f"${cents / 100:,.2f}"
    return {
        "sign first": f"{SIGNS[currency]}{cents / 100:,.2f}",
        "sign last": f"{_with_comma(cents)} {SIGNS[currency]}",
        "code": f"{cents / 100:,.2f} {currency}",
    }[design.display]

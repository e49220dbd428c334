"""Products and offers as markup declares them, in one shape for every source."""

import html
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from pricewire.core.money import minor_digits, parse_amount
from pricewire.core.reading import Availability, ItemCondition
from pricewire.extract.candidates.labels import Label
from pricewire.extract.explanation import Source
from pricewire.extract.fields.gtin import clean_gtin
from pricewire.extract.vocabulary import words

Thing = dict[str, Any]
"""A schema.org object, with its keys in lower case."""

_MACHINE_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,20})?")
_NO_MINOR_UNIT = frozenset(words("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF"))
_THOUSANDTHS = frozenset(words("BHD IQD JOD KWD LYD OMR TND"))
_ZERO = re.compile(r"0(?:[.,]0+)?")
_STOCK_WORDS = {
    word: state
    for state, names in {
        Availability.IN_STOCK: "instock limitedavailability onlineonly instoreonly available lowstock",
        Availability.OUT_OF_STOCK: "outofstock soldout oos unavailable notavailable nostock reserved",
        Availability.PREORDER: "preorder presale",
        Availability.BACKORDER: "backorder onbackorder backordered madetoorder",
        Availability.DISCONTINUED: "discontinued",
    }.items()
    for word in names.split()
}


class ValueWithElement(str):
    """A value that knows which element it came from."""

    node: LexborNode


class Option(NamedTuple):
    """One of the choices that make a variant, such as its size."""

    parameter: str
    """What a URL or a form calls the choice."""
    value: str
    """Empty if the variant takes any."""
    label: str
    alias: str | None = None
    """Another name for the parameter."""


@dataclass(frozen=True, slots=True, eq=False)
class Offer:
    source: Source
    where: str
    amounts: tuple[Decimal, ...] = ()
    """What the figure may mean, likeliest first: "1.299" and 1299 cents can each be read two ways."""
    currency: str | None = None
    availability: Availability | None = None
    list_price: Decimal | None = None
    highest: Decimal | None = None
    """The top of the range, if the amount is only the bottom of one."""
    name: str | None = None
    url: str | None = None
    key: str | None = None
    """The shop's own id of the variant."""
    sku: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    seller: str | None = None
    condition: ItemCondition | None = None
    delivery_cost: Decimal | None = None
    delivery_currency: str | None = None
    node: LexborNode | None = None
    labels: frozenset[Label] = frozenset()
    options: tuple[Option, ...] = ()
    may_count_cents: bool = False
    """The figure is a whole number, and nothing says in which unit."""
    is_zero: bool = False
    """The figure is 0, which more often stands for a missing price than for a free product."""

    @property
    def amount(self) -> Decimal | None:
        return self.amounts[0] if self.amounts else None

    @property
    def is_sold_out(self) -> bool:
        return self.availability is not None and self.availability.sold_out

    @property
    def is_conditional(self) -> bool:
        """Whether it is not simply what anyone pays for one new item."""
        return bool(self.labels)


@dataclass(frozen=True, slots=True, eq=False)
class Product:
    source: Source
    name: str | None = None
    url: str | None = None
    sku: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    brand: str | None = None
    image: str | None = None
    offers: tuple[Offer, ...] = ()
    listed: bool = False
    """Declared as part of a list, or as another product's accessory."""
    node: LexborNode | None = None
    document: Any = None
    """The JSON that it came from."""


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_text(value: Any, key: str = "name") -> str | None:
    """The text of a value that may also be a list, or an object with the text under `key`."""
    for _ in range(4):
        if value is None:
            return None
        if isinstance(value, str):
            break
        if isinstance(value, list):
            value = value[0] if value else None
        elif isinstance(value, dict):
            value = value.get(key) or value.get("@value") or value.get("contenturl")
    if not isinstance(value, str) and type(value) is not int:
        return None
    text = " ".join(html.unescape(str(value)[:2000]).replace("\0", "").split())
    # JSON can spell half of a surrogate pair, which nothing can store.
    return (text if text.isascii() else text.encode("utf-8", "ignore").decode()) or None


def as_gtin(*values: Any) -> str | None:
    for value in filter(None, values):
        if gtin := clean_gtin(as_text(value) or ""):
            return gtin
    return None


def as_amounts(value: Any, currency: str | None) -> tuple[Decimal, ...]:
    """What a figure meant for machines may mean. They should use a decimal point, but many hold the text as shown."""
    if value is None:
        return ()
    if isinstance(value, list | dict):
        value = as_text(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ()
    text = str(value).strip()[:80]
    if not _MACHINE_NUMBER.fullmatch(text):
        amount = parse_amount(text) if isinstance(value, str) and not text.startswith("-") else None
        return (amount,) if amount else ()
    amount, digits = Decimal(text), minor_digits(currency)
    if not amount:
        return ()
    rounded = amount.quantize(Decimal(1).scaleb(-max(digits, 2)), ROUND_HALF_UP)
    if text[-4:-3] == "." and digits != 3 and (grouped := parse_amount(text)) and grouped != amount:
        return (grouped, amount) if digits == 0 else (amount, grouped, rounded)
    return (rounded, amount) if rounded != amount and amount >= 1 else (amount,)


def from_minor_units(count: Decimal, currency: str | None) -> Decimal:
    """The amount for a count of ISO 4217's minor units. The forint has two digits there, though prices show none."""
    return count.scaleb(0 if currency in _NO_MINOR_UNIT else -3 if currency in _THOUSANDTHS else -2)


def is_zero(value: Any) -> bool:
    return not isinstance(value, bool) and _ZERO.fullmatch(str(value)[:20].strip()) is not None


def as_amount(value: Any, currency: str | None) -> Decimal | None:
    return next(iter(as_amounts(value, currency)), None)


def as_availability(value: Any) -> Availability | None:
    text = as_text(value, "@id")
    return _named_availability(text[-100:]) if text else None


@lru_cache(maxsize=256)
def _named_availability(text: str) -> Availability | None:
    return _STOCK_WORDS.get(re.sub(r"[\W_]", "", re.split("[/:#]", text.rstrip("/"))[-1]).lower())

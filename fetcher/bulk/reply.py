"""What the readers of all kinds of source have in common."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import orjson

from pricewire.core.messages.bulk import BulkEntry, FoundSource
from pricewire.core.reading import Availability
from pricewire.fetcher.recipes.template import digest_of


class BulkReply(NamedTuple):
    entries: Sequence[BulkEntry] = ()
    next_parts: Sequence[str] = ()
    other_parts: Sequence[str] = ()
    sources: Sequence[FoundSource] = ()


class UnusableReply(Exception):
    """The message says why, for an operator."""

    def __init__(self, problem: str, *, is_temporary: bool = False) -> None:
        super().__init__(problem)
        self.is_temporary = is_temporary


def json_of(body: bytes) -> Any:
    """A reply's JSON, also within a call or behind a guard."""
    body = body.removeprefix(b")]}'")
    start = min((at for at in (body.find(b"{"), body.find(b"[")) if at >= 0), default=0)
    try:
        return orjson.loads(body[start:].rstrip(b"); \r\n"))
    except orjson.JSONDecodeError:
        is_cut = body.lstrip()[:1] in (b"{", b"[")
        raise UnusableReply(f"the reply is {'cut short' if is_cut else 'not JSON'}", is_temporary=is_cut) from None


def prices_of(value: object, minor_digits: int = 0) -> tuple[Decimal, ...]:
    """A field's amount, if it is one. A zero stands for "no price"."""
    with suppress(InvalidOperation):
        if 0 < (amount := Decimal(str(value))) < 10**18:
            return (amount.scaleb(-minor_digits),)
    return ()


def stock_of(is_available: object) -> Availability | None:
    if isinstance(is_available, bool):
        return Availability.IN_STOCK if is_available else Availability.OUT_OF_STOCK
    return None


def digest_of_fields(*fields: object) -> str:
    return digest_of([orjson.dumps(fields, default=str, option=orjson.OPT_SORT_KEYS)])[:12]


def product_entry(key: str, variants: Sequence[BulkEntry]) -> BulkEntry:
    """The entry for a page that shows one of its variants. Unless all are alike, only the page knows which."""
    if len({(variant.prices, variant.availability) for variant in variants}) == 1:
        return variants[0].model_copy(update={"key": key, "role": "product", "covers_variants": True})
    return BulkEntry(
        key=key,
        prices=tuple(sorted({price for variant in variants for price in variant.prices})),
        currency=variants[0].currency if variants else None,
        digest=digest_of_fields([(variant.prices, variant.availability, variant.digest) for variant in variants]),
        is_exact=False,
        covers_variants=True,
    )

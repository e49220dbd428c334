"""Read pairs of listings from JSON Lines."""

import json
from decimal import Decimal
from typing import Any

from pricewire.core.money import parse_amount
from pricewire.core.textfile import trim
from pricewire.observers.matching.listing import Listing

_TEXT_FIELDS = ("title", "description", "brand", "mpn", "gtin")


class BadPair(ValueError):
    """A line that is not a pair. The message is for the user, and names the cause."""


def parse_pair(line: str) -> tuple[Listing, Listing]:
    try:
        pair = json.loads(trim(line), parse_float=Decimal, parse_int=Decimal, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise BadPair(
            f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno} (write one pair to a line)"
        ) from error
    except RecursionError as error:
        raise BadPair("nested too deeply") from error
    except ArithmeticError as error:
        raise BadPair("a number is out of range") from error
    if not isinstance(pair, dict):
        raise BadPair('expected an object with "left" and "right", one to a line')
    return _listing(pair, "left"), _listing(pair, "right")


def _listing(pair: dict[str, Any], side: str) -> Listing:
    if side not in pair:
        raise BadPair(f'"{side}" is missing')
    fields = pair[side]
    if not isinstance(fields, dict):
        raise BadPair(f'"{side}" must be an object, such as {{"title": "…"}}')
    values = {name: fields.get(name) for name in (*_TEXT_FIELDS, "price")}
    for name, value in values.items():
        if not isinstance(value, str | Decimal | None):
            raise BadPair(f'"{side}.{name}" must be text or a number')
    price = values.pop("price")
    # Shops write "call for price" and the like, so a price with no amount in it is unknown and not an error.
    return Listing(
        **{name: _text(value) for name, value in values.items()},
        price=parse_amount(price) if isinstance(price, str) else price,
    )


def _text(value: str | Decimal | None) -> str | None:
    # A data frame writes a column of GTINs that has gaps as floats.
    return str(value).removesuffix(".0") if isinstance(value, Decimal) else value

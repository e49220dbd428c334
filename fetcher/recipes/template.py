"""A template for one input of a page: slots for the parts that may vary, and a digest of all the rest."""

import re
from collections.abc import Iterable
from enum import StrEnum

import mmh3

from pricewire.core.messages.base import FrozenModel
from pricewire.fetcher.recipes.lists import JSON_LIST, are_cards, end_of_list, product_keys
from pricewire.fetcher.recipes.notation import PriceNotation
from pricewire.fetcher.recipes.times import MOMENT, moments_of

WORD = re.compile(rb"(?:[A-Za-z0-9_+/=%.:~-]|\\/)+")
"""As much as a token may take up, in Base64 or as a JWT too."""
NUMBER = re.compile(rb"\d{1,19}(?:\.\d{1,20})?")
_NAME = re.compile(rb"\w+")
_DIGIT = re.compile(rb"\d")


class SlotKind(StrEnum):
    NUMBER = "number"
    TOKEN = "token"
    TIME = "time"
    LIST = "list"
    PRICE = "price"
    STOCK = "stock"


class Slot(FrozenModel):
    kind: SlotKind
    gap: int = 0
    """The count of constant bytes since the slot before."""
    low: float = 0
    high: float = 0
    """The bounds that were proved for a number, a time or a count of stock."""
    tail: int = 0
    """How many bytes at the end of a token's word are constant."""
    tag: str = ""
    """What holds a list: an element's name, or `[`."""
    keys: tuple[str, ...] = ()
    """Those that the entries of a JSON list may have."""
    names: tuple[str, ...] = ()
    """The offer's own names. A JSON list that comes to have one is no longer about other products alone."""
    notation: PriceNotation | None = None
    states: tuple[str, str] | None = None
    """How the stock is written as it was rendered, and how when it is the opposite."""

    def end(self, content: bytes, start: int) -> int | None:
        """Where this slot's value ends. None if no value that it allows begins at `start`."""
        if self.kind is SlotKind.LIST:
            end = end_of_list(content, start, self.tag)
        else:
            match = (self.notation.pattern if self.notation else _PATTERNS[self.kind]).match(content, start)
            end = match.end() - self.tail if match else None
        return end if end is not None and end >= start and self._allows(content[start:end]) else None

    def _allows(self, value: bytes) -> bool:
        match self.kind:
            case SlotKind.NUMBER:
                return self.low <= float(value) <= self.high
            case SlotKind.TOKEN:
                return is_token(value)
            case SlotKind.TIME:
                return any(self.low <= moment <= self.high for moment in moments_of(value))
            case SlotKind.STOCK:
                return value.decode() in (self.states or ()) or (value.isdigit() and 0 < int(value[:19]) <= self.high)
            case SlotKind.LIST if self.tag == JSON_LIST:
                keys = product_keys(value)
                return keys is not None and keys <= set(self.keys) and not names_any(value, self.names)
            case SlotKind.LIST:
                return are_cards(value)
        return True


_PATTERNS = {SlotKind.NUMBER: NUMBER, SlotKind.TOKEN: WORD, SlotKind.TIME: MOMENT, SlotKind.STOCK: _NAME}


class InputTemplate(FrozenModel):
    slots: tuple[Slot, ...] = ()
    digest: str

    def match(self, content: bytes) -> list[bytes] | None:
        """The value in each slot. None if anything else differs."""
        values, constants, position = [], [], 0
        for slot in self.slots:
            start = position + slot.gap
            if (end := slot.end(content, start)) is None:
                return None
            constants.append(content[position:start])
            values.append(content[start:end])
            position = end
        return values if digest_of([*constants, content[position:]]) == self.digest else None


def digest_of(parts: Iterable[bytes]) -> str:
    return mmh3.hash_bytes(b"".join(parts)).hex()


def is_token(word: bytes) -> bool:
    """Whether a word may have been made up at random. A word such as `in_stock` was not."""
    return len(word) >= 24 or (len(word) >= 8 and _DIGIT.search(word) is not None)


def names_any(content: bytes, names: Iterable[str]) -> bool:
    return any(re.search(rb"(?<![0-9A-Za-z.])%s(?![0-9A-Za-z]|\.\d)" % re.escape(n.encode()), content) for n in names)

"""A program: the requests that bring an offer's inputs, and what has been proved of their answers. It is plain data."""

import random
import re
import string
from collections.abc import Callable, Sequence
from functools import cached_property
from urllib.parse import quote, unquote, urlsplit

from pydantic import Field

from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Amount, Availability, Reading, Via
from pricewire.fetcher.http.client import Request
from pricewire.fetcher.recipes.template import InputTemplate, SlotKind

Values = Sequence[Sequence[bytes] | None]
"""For each step, what its slots hold. None for a step that is known to be as it was rendered."""

PLACEHOLDER = re.compile(r"⟦(plain|quoted|unquoted|time|random) ([^⟧]*)⟧")
"""In a request: a slot of an earlier step (`⟦quoted 0.3⟧`), the time in so many digits, or a new word like this."""
ENCODINGS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "quoted": lambda text: quote(text, safe=""),
    "unquoted": unquote,
}
_ALPHABETS = (string.digits, "abcdef", string.ascii_lowercase, "ABCDEF", string.ascii_uppercase)


class ProgramStep(FrozenModel):
    url: str
    method: str = "GET"
    headers: dict[str, str] = Field(default_factory=dict)
    body: str | None = None
    template: InputTemplate
    is_asset: bool = False
    """A script or a style sheet, as opposed to the page or its data."""
    fresh_until: float = 0
    """An asset need not be asked for before then."""
    etag: str | None = None
    """Set only if it is a hash of the body, and so must change with it."""

    def request(self, values: Values, now: float) -> Request:
        made_up: dict[str, str] = {}

        def value_of(placeholder: re.Match[str]) -> str:
            kind, argument = placeholder.groups()
            if kind == "time":
                return f"{now * 1000:.0f}"[: int(argument)]
            if kind == "random":
                return made_up.setdefault(argument, word_like(argument))
            step, slot = map(int, argument.split("."))
            return ENCODINGS[kind]((values[step] or ())[slot].decode())

        headers = {name: PLACEHOLDER.sub(value_of, value) for name, value in self.headers.items()}
        body = None if self.body is None else PLACEHOLDER.sub(value_of, self.body).encode()
        return Request(PLACEHOLDER.sub(value_of, self.url), self.method, headers, body)

    def has(self, kind: SlotKind) -> bool:
        return any(slot.kind is kind for slot in self.template.slots)


class ReplayProgram(FrozenModel):
    shape: str
    epoch: int
    """The recipe's, when this was proved. It is void in any other."""
    steps: tuple[ProgramStep, ...]
    """The page comes first."""
    headers_read: tuple[str, ...] = ()
    reading: Reading
    """What the render showed."""
    rendered_at: float
    expires_at: float
    """The next date in the inputs, or the latest time that was tried."""
    price_range: tuple[Amount, Amount] | None = None
    other_stock: Availability | None = None
    """What the page shows when its stock slots hold the opposite."""
    needs_page: bool = True
    """False if the replies were shown to decide everything."""

    @cached_property
    def via(self) -> Via:
        return Via.HTTP if all(step.is_asset for step in self.steps[1:]) else Via.REPLAY


def word_like(word: str) -> str:
    """A random word in which each letter and digit is of the same sort as in this one."""
    alphabets = (next((letters for letters in _ALPHABETS if character in letters), character) for character in word)
    return "".join(map(random.choice, alphabets))


def product_name(page_url: str) -> str:
    """The last part of a page's path, without an extension."""
    return urlsplit(page_url).path.rstrip("/").rpartition("/")[2].partition(".")[0]


def endpoint_of(url: str, page_url: str) -> str:
    """A request's path without what names a product or a session, such as `/api/products/*/offer`."""
    name = product_name(page_url)
    parts = urlsplit(url).path.split("/")
    return "/".join("*" if re.search(r"⟦|(?<!^v)\d", part) or (name and name in part) else part for part in parts)[:200]

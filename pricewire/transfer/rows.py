"""What an import file says, whatever its format."""

import re
from datetime import timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from pricewire.core.catalogue import CatalogueItem
from pricewire.core.reading import Amount, Availability
from pricewire.core.rules import Rule
from pricewire.core.urls import canonical_url, shop_of
from pricewire.runtime.terminal import terminal_safe

MAX_ROWS = 200_000


class HistoryPoint(BaseModel):
    at: AwareDatetime
    price: Amount | None = None
    currency: str | None = None
    availability: Availability | None = None


class Thresholds(BaseModel):
    """The changes that a changedetection.io watch notified of. Its lower limit is the row's `target_price`."""

    above: Amount | None = None
    change_percent: Amount | None = None
    price_changes: bool = True
    stock_changes: Literal["in_stock_only", "all_changes", "off"] = "in_stock_only"


class WatchRow(BaseModel):
    """One offer to track. `part` is the sheet or the backup's folder that `line` counts in, if there are several."""

    line: int
    part: str | None = None
    url: str
    target_price: Amount | None = None
    currency: str | None = None
    name: str | None = None
    tags: list[str] = Field(default_factory=list)
    own_sku: str | None = None
    own_price: Amount | None = None
    own_currency: str | None = None
    paused: bool = False
    muted: bool = False
    """Its alerts are made, but paused."""
    rule: Rule | None = Field(default=None, repr=False)
    interval: timedelta | None = None
    notification_urls: list[str] = Field(default_factory=list, repr=False)  # they hold passwords and tokens
    thresholds: Thresholds | None = None
    history: list[HistoryPoint] = Field(default_factory=list)


class ItemRow(BaseModel):
    line: int
    part: str | None = None
    item: CatalogueItem


class ImportProblem(BaseModel):
    """Something in the file that was left out."""

    line: int
    part: str | None = None
    cause: str

    def __str__(self) -> str:
        return terminal_safe(f"{f'{self.part}, ' if self.part else ''}line {self.line}: {self.cause}")


class WatchList(BaseModel):
    """`notes` tell the user of choices made for the whole file, such as what a column was taken for."""

    rows: list[WatchRow] = []
    items: list[ItemRow] = []
    problems: list[ImportProblem] = []
    notes: list[str] = []

    @property
    def shops(self) -> list[str]:
        return sorted({shop_of(canonical_url(row.url)) for row in self.rows})


def quoted(text: str) -> str:
    """A value from the file, fit for a message."""
    return f'"{terminal_safe(text[:80])}{"…" * (len(text) > 80)}"'


def checked_url(text: str) -> str:
    """The URL as it was written. Raises `ValueError` with the cause unless it is one http(s) URL."""
    if not re.match("https?://", text, re.IGNORECASE):
        fix = "; put https:// in front" if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?(/|$)", text) else ""
        raise ValueError(f"{quoted(text)} is not an http(s) URL{fix}")
    if re.search(r"[\s,;|]https?://", text.partition("?")[0]) or re.search(r"\shttps?://", text):
        raise ValueError(f"{quoted(text)} holds several URLs; give each its own row")
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise ValueError(f"{quoted(text)} holds a line break or a control character")
    canonical_url(text)
    return text

"""What `explain_page` returns: the reading, and every price that was considered."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from pricewire.core.reading import Amount, Reading


class Source(StrEnum):
    JSON_LD = "json-ld"
    MICRODATA = "microdata"
    RDFA = "rdfa"
    META = "meta"
    STATE = "state"
    TEXT = "text"


class Candidate(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    """What a rule's pin takes. It names a place and not an amount, so it holds on the shop's other pages."""
    amount: Amount
    currency: str | None
    source: Source
    where: str
    """A CSS selector for what is in the markup, a JSON path for what is in JSON."""
    score: float
    """From 0 to 1: how likely this amount is the price."""
    chosen: bool
    reasons: tuple[str, ...]


class Explanation(BaseModel):
    model_config = ConfigDict(frozen=True)

    reading: Reading
    candidates: tuple[Candidate, ...] = ()
    """Best first."""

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
    ATTRIBUTE = "attribute"
    TEXT = "text"


class Role(StrEnum):
    """What an amount is. Several may have the role `price`; the ranking chooses among them."""

    PRICE = "price"
    LIST = "list"
    UNIT = "unit"
    MEMBER = "member"
    SUBSCRIPTION = "subscription"
    CONDITIONAL = "conditional"
    NET = "net"
    USED = "used"
    BULK = "bulk"
    INSTALMENT = "instalment"
    OPENING_BID = "opening_bid"
    RANGE_END = "range_end"
    SAVING = "saving"
    DELIVERY = "delivery"
    THRESHOLD = "threshold"
    EXTRA = "extra"
    TOTAL = "total"
    NAME = "name"
    HIDDEN = "hidden"
    NAVIGATION = "navigation"
    OTHER_PRODUCT = "other_product"


class Candidate(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    """What a rule's pin takes. It names a place and not an amount, so it holds on the shop's other pages."""
    amount: Amount
    currency: str | None
    source: Source
    role: Role = Role.PRICE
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

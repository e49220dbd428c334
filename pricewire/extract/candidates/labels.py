"""What the words beside an amount, or the markup around it, can say that it is."""

from enum import StrEnum


class Label(StrEnum):
    """Most are sections of data/labels.toml."""

    PRICE = "price"
    CURRENT = "current"
    REGULAR = "regular"
    FORMER = "former"
    SAVING = "saving"
    INSTALMENT = "instalment"
    UNIT = "unit"
    PIECE = "piece"
    MEMBER = "member"
    CONDITIONAL = "conditional"
    SUBSCRIPTION = "subscription"
    ONE_TIME = "one_time"
    NET = "net"
    GROSS = "gross"
    TAX = "tax"
    OPEN = "open"
    NEW = "new"
    DELIVERY = "delivery"
    THRESHOLD = "threshold"
    EXTRA = "extra"
    USED = "used"
    OPENING = "opening"
    BULK = "bulk"
    TOTAL = "total"
    FROM = "from"
    RANGE_END = "range_end"

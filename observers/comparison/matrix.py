"""The product-by-shop price matrix, as a stream of rows."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, func, select

from pricewire.core import clock
from pricewire.core.people import ADMIN_ID
from pricewire.observers.comparison.eligibility import exclusion
from pricewire.storage.lists import entry_of
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.products import product_offers

Cell = str | int | Decimal | None

_LEADING_COLUMNS = [
    "product_id",
    "title",
    "gtin",
    "own_sku",
    "own_price",
    "currency",
    "left_out",
    "lowest",
    "cheapest_shop",
]
_PRODUCT_ID = func.coalesce(product_offers.c.product_id, offers.c.id)
_PRICED = (
    select(
        _PRODUCT_ID.label("product_id"),
        offers.c.shop,
        *list_entries.c["name", "own_sku", "own_price", "own_currency"],
        *readings.c["title", "gtin", "price", "currency", "availability", "status", "priced_at"],
    )
    .select_from(offers)
    .outerjoin(list_entries, entry_of(ADMIN_ID))
    .join(readings, readings.c.offer_id == offers.c.id)
    .outerjoin(product_offers, product_offers.c.offer_id == offers.c.id)
    .where(readings.c.price.is_not(None))
)


def price_matrix(connection: Connection) -> tuple[list[str], Iterator[list[Cell]]]:
    """The column names, and a row for each product and currency.

    A shop's cell has its lowest price among the offers that may be the cheapest. If it has none the cell is empty,
    and `left_out` says why.
    """
    shops = sorted(connection.scalars(_PRICED.with_only_columns(offers.c.shop).distinct()))
    return [*_LEADING_COLUMNS, *shops], _rows(connection, shops, clock.now())


def _rows(connection: Connection, shops: Sequence[str], now: float) -> Iterator[list[Cell]]:
    query = _PRICED.order_by(_PRODUCT_ID, readings.c.currency, offers.c.id)
    with connection.engine.connect() as streaming:
        if streaming.dialect.name == "postgresql":
            # A cursor on the server lives only inside a transaction.
            streaming.execution_options(isolation_level="READ COMMITTED")
        rows = streaming.execute(query.execution_options(yield_per=2000))
        for _, group in groupby(rows, lambda row: (row.product_id, row.currency)):
            yield _row(list(group), shops, now)


def _row(members: Sequence[Row[*tuple[Any, ...]]], shops: Sequence[str], now: float) -> list[Cell]:
    def first(*names: str) -> Cell:
        return next((value for name in names for row in members if (value := getattr(row, name)) is not None), None)

    prices: dict[str, Decimal] = {}
    reasons: dict[str, str] = {}
    for row in sorted(members, key=lambda row: row.price):
        if excluded := exclusion(row, now):
            reasons.setdefault(row.shop, excluded.explanation)
        else:
            prices.setdefault(row.shop, row.price)
    left_out = "; ".join(f"{shop}: {reason}" for shop, reason in sorted(reasons.items()) if shop not in prices)
    cheapest_shop, lowest = next(iter(prices.items()), (None, None))
    own_price = first("own_price") if first("own_currency") in (None, first("currency")) else None
    about = [first("product_id"), first("name", "title"), first("gtin"), first("own_sku"), own_price]
    return [*about, first("currency"), left_out or None, lowest, cheapest_shop, *map(prices.get, shops)]

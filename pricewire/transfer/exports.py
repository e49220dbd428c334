"""What `export` writes, as streams of rows. They are read a page at a time, so any size fits in memory."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Row, Select, false, func, select

from pricewire.core.clock import to_datetime
from pricewire.core.people import ADMIN_ID
from pricewire.core.reading import Status
from pricewire.storage.lists import entry_of, load_tags
from pricewire.storage.offers import without_stock_if_gone
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.products import product_offers
from pricewire.storage.tables.scheduler import offer_plans

_PAGE = 2000
_READING = """status price currency availability title gtin sku evidence checked_at via priced_at detail brand mpn
    list_price seller delivery_cost image""".split()  # noqa: SIM905
_OWN = (
    offers.c.shop,
    *list_entries.c["name", "own_sku", "own_price", "own_currency"],
    func.coalesce(list_entries.c.tracked, false()).label("tracked"),
    offer_plans.c.paused,
)

OFFER_COLUMNS = ("url", *_READING, *(column.name for column in _OWN), "tags", "offer_id", "product_id")
HISTORY_COLUMNS = ("url", "at", "price", "currency", "availability", "shop", "title", "offer_id")


class CoverageGap(NamedTuple):
    """A shop's offers that cannot be read for one cause."""

    shop: str
    status: str
    cause: str | None
    offers: int
    of_offers: int
    example: str


def offer_rows(connection: Connection, since: float | None, person: str | None = None) -> Iterator[dict[str, Any]]:
    """A person's own offers, or else every offer with the admin's labels. With `since`, those checked from then on."""
    query = (
        select(offers.c.id, offers.c.url, *readings.c[*_READING], *_OWN, product_offers.c.product_id)
        .select_from(offers)
        .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
        .join(list_entries, entry_of(person or ADMIN_ID), isouter=person is None)
        .outerjoin(readings, readings.c.offer_id == offers.c.id)
        .outerjoin(product_offers, product_offers.c.offer_id == offers.c.id)
    )
    for page in _pages(
        connection, query if since is None else query.where(readings.c.checked_at >= since), offers.c.id
    ):
        tags = load_tags(connection, person or ADMIN_ID, [row.id for row in page])
        names = page[0]._fields
        for row in page:
            times = {"checked_at": to_datetime(row.checked_at), "priced_at": to_datetime(row.priced_at)}
            yield (
                without_stock_if_gone(dict(zip(names, row, strict=True)))
                | times
                | {"offer_id": row.id, "tags": tags[row.id]}
            )


def history_rows(connection: Connection, since: float | None, person: str | None = None) -> Iterator[tuple[Any, ...]]:
    """Every point that was not struck, or those of a person's own offers, in the order in which they were stored."""
    query = (
        select(
            history.c.id,
            offers.c.url,
            *history.c["at", "price", "currency", "availability"],
            offers.c.shop,
            readings.c.title,
            history.c.offer_id,
        )
        .select_from(history)
        .join(offers, offers.c.id == history.c.offer_id)
        .outerjoin(readings, readings.c.offer_id == history.c.offer_id)
        .where(~history.c.struck)
    )
    query = query.join(list_entries, entry_of(person)) if person else query
    for page in _pages(connection, query if since is None else query.where(history.c.at >= since), history.c.id):
        _, urls, times, *others = zip(*page, strict=True)
        yield from zip(urls, map(to_datetime, times), *others, strict=True)


def coverage_gaps(connection: Connection) -> list[CoverageGap]:
    """The offers whose last check gave no price, the largest group first."""
    sizes = {shop: count for shop, count in connection.execute(select(offers.c.shop, func.count()).group_by("shop"))}  # noqa: C416
    cause = offers.c.shop, readings.c.status, readings.c.detail
    unread = (
        select(*cause, func.count(), func.min(offers.c.url))
        .join(readings, readings.c.offer_id == offers.c.id)
        .where(readings.c.status != Status.OK.value)
        .group_by(*cause)
        .order_by(func.count().desc(), *cause)
    )
    rows = connection.execute(unread)
    return [
        CoverageGap(shop, status, detail, count, sizes.get(shop, count), url)
        for shop, status, detail, count, url in rows
    ]


def _pages(
    connection: Connection, query: Select[*tuple[Any, ...]], key: Column[int]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    after = 0
    while page := connection.execute(query.where(key > after).order_by(key).limit(_PAGE)).all():
        yield page
        after = page[-1].id

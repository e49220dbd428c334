"""The assortment report: what shops have added, delisted, sold out of and restocked, and how often they reprice."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import ColumnElement, Connection, Subquery, func, literal, literal_column, select, true, union_all

from pricewire.core import clock
from pricewire.core.messages.base import FrozenModel
from pricewire.core.people import Viewer
from pricewire.core.reading import Amount, Status
from pricewire.storage.lists import is_listed
from pricewire.storage.tables.crawler import crawled_shops
from pricewire.storage.tables.ingest import PointChange, history, readings
from pricewire.storage.tables.offers import offers


class AssortmentChange(FrozenModel):
    url: str
    change: Literal["new", "delisted", "sold_out", "back"]
    at: AwareDatetime = Field(description="Of the latest such change.")
    shop: str
    title: str | None
    price: Amount | None = Field(description="The last that is known.")
    currency: str | None
    offer_id: int


class ShopActivity(FrozenModel):
    shop: str
    new: int
    delisted: int
    sold_out: int
    back: int
    price_changes: int
    price_changes_a_week: float


def assortment_changes(
    connection: Connection, viewer: Viewer, since: float, shop: str = "", skip: int = 0, limit: int | None = None
) -> Iterator[AssortmentChange]:
    """The latest first."""
    changes = _changes(
        viewer, since, offers.c.shop == shop if shop else true(), history.c.change != PointChange.REPRICED.value
    )
    latest = select(*changes.c["offer_id", "change"], func.max(changes.c.at).label("at")).group_by(
        *changes.c["offer_id", "change"]
    )
    page = (
        latest.order_by(literal_column("at").desc(), *changes.c["offer_id", "change"])
        .offset(skip)
        .limit(limit)
        .subquery()
    )
    query = (
        select(page, *offers.c["url", "shop"], *readings.c["title", "price", "currency"])
        .join(offers, offers.c.id == page.c.offer_id)
        .join(readings, readings.c.offer_id == page.c.offer_id)
        .order_by(page.c.at.desc(), *page.c["offer_id", "change"])
    )
    return (AssortmentChange(**row._asdict() | {"at": clock.to_datetime(row.at)}) for row in connection.execute(query))


def shop_activity(connection: Connection, viewer: Viewer, since: float) -> list[ShopActivity]:
    changes = _changes(viewer, since, true(), true())
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    query = select(*changes.c["shop", "change"], func.count(), func.count(changes.c.offer_id.distinct()))
    for row in connection.execute(query.group_by(*changes.c["shop", "change"])):
        counts[row.shop][row.change] = row[2] if row.change == PointChange.REPRICED else row[3]
    weeks = max(clock.now() - since, clock.HOUR) / (7 * clock.DAY)
    return [
        ShopActivity(
            shop=shop,
            **{change: own[change] for change in ("new", "delisted", "sold_out", "back")},
            price_changes=own[PointChange.REPRICED],
            price_changes_a_week=round(own[PointChange.REPRICED] / weeks, 1),
        )
        for shop, own in sorted(counts.items(), key=lambda pair: (-pair[1].total(), pair[0]))
    ]


def _changes(viewer: Viewer, since: float, of_offers: ColumnElement[bool], of_points: ColumnElement[bool]) -> Subquery:
    # What a shop's first crawl found was there before.
    is_news = (
        (history.c.change != PointChange.NEW.value)
        | ~offers.c.crawled
        | (history.c.at > crawled_shops.c.first_crawled_at)
    )
    points = (
        select(history.c.offer_id, offers.c.shop, *history.c["change", "at"])
        .join(offers, offers.c.id == history.c.offer_id)
        .outerjoin(crawled_shops, crawled_shops.c.shop == offers.c.shop)
        .where(history.c.change.is_not(None), history.c.at >= since, ~history.c.struck, is_news, of_points)
    )
    is_gone = readings.c.status == literal_column(f"'{Status.GONE}'")  # written out, for SQLite's partial index
    gone = (
        select(readings.c.offer_id, offers.c.shop, literal("delisted"), readings.c.failing_since)
        .join(offers, offers.c.id == readings.c.offer_id)
        .where(is_gone, readings.c.failing_since >= since, readings.c.priced_at.is_not(None))
    )
    return union_all(*(query.where(is_listed(viewer), of_offers) for query in (points, gone))).subquery()

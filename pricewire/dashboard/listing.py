"""The watch list's query: one page of the offers that a person's choices select."""

from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Double, Select, and_, cast, func, or_, select, true

from pricewire.core.clock import DAY
from pricewire.core.offers import OfferReading
from pricewire.core.reading import Availability, Status
from pricewire.dashboard.charts import Sparkline, sparkline
from pricewire.observers.api import load_points, matching_ids
from pricewire.storage.offers import load_readings
from pricewire.storage.products import products_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offer_labels, offer_tags, offers
from pricewire.storage.tables.scheduler import IS_TRACKED, offer_plans

PAGE_SIZE = 50
_SPARKLINE_SPAN = 30 * DAY
_MAX_TAGS = 200
_DEEP = 10_000

# As floats only to order and select by; no amount that is shown comes from these.
_PRICE, _BEFORE = cast(readings.c.price, Double), cast(readings.c.previous_price, Double)
# Browsing a shop brings in pages that turn out to be no products, and nobody asked for those.
_LISTED = offer_plans.c.status.is_distinct_from(Status.NOT_PRODUCT.value) | IS_TRACKED
_SHOWN: dict[str, ColumnElement[bool]] = {
    "all": true(),
    "watched": IS_TRACKED,
    "drops": _PRICE < _BEFORE,
    "sold_out": readings.c.availability.in_([state.value for state in Availability if state.sold_out]),
    "problems": offer_plans.c.failures > 0,
}
_ORDERS: dict[str, ColumnElement[Any]] = {
    "added": offers.c.id.desc(),
    "name": func.lower(func.coalesce(offer_labels.c.name, readings.c.title)).asc().nulls_last(),
    "cheapest": _PRICE.asc().nulls_last(),
    "dearest": _PRICE.desc().nulls_last(),
    "drop": (_PRICE / func.nullif(_BEFORE, 0, type_=Double)).asc().nulls_last(),
    "changed": readings.c.changed_at.desc().nulls_last(),
    "oldest": readings.c.priced_at.asc().nulls_last(),
}
_WITH_IMAGE = select(readings.c.offer_id).where(readings.c.offer_id.in_(IN_LIST), readings.c.image.is_not(None))


class ListFilters(BaseModel):
    q: str = Field("", max_length=500)
    tag: str = Field("", max_length=500)
    shop: str = Field("", max_length=500)
    show: Literal["all", "watched", "drops", "sold_out", "problems"] = "all"
    sort: Literal["added", "name", "cheapest", "dearest", "drop", "changed", "oldest"] = "added"
    page: int = Field(1, ge=1, le=10**9)

    def link(self, **changes: object) -> str:
        """The list with other choices, from its first page unless `page` is one of them."""
        chosen = self.model_copy(update={"page": 1} | changes).model_dump(exclude_defaults=True)
        return f"/?{urlencode(chosen)}" if chosen else "/"


@dataclass(frozen=True)
class ListRow:
    offer: OfferReading
    tags: list[str]
    watched: bool
    paused: bool
    alerts: int
    trend: Sparkline | None
    pictured: OfferReading
    """The offer itself or, if its page names no picture, another of its product."""


@dataclass(frozen=True)
class WatchListPage:
    entries: list[ListRow]
    total: int
    page: int
    pages: int
    tags: list[str]
    is_first_use: bool


def list_offers(connection: Connection, filters: ListFilters, now: float, max_age: float) -> WatchListPage:
    conditions = _conditions(connection, filters)
    planned = offers.join(offer_plans, offer_plans.c.offer_id == offers.c.id)
    joined = planned.outerjoin(readings, readings.c.offer_id == offers.c.id).outerjoin(
        offer_labels, offer_labels.c.offer_id == offers.c.id
    )
    needs_readings = filters.q.strip() or filters.show in ("drops", "sold_out")
    counting = select(func.count()).select_from(joined if needs_readings else planned).where(*conditions)
    total = connection.execute(counting).scalar_one()
    pages = max(1, -(-total // PAGE_SIZE))
    page = min(filters.page, pages)
    chosen = select(offers.c.id).select_from(joined).where(*conditions)
    ids = list(connection.scalars(_one_page(chosen, filters.sort, (page - 1) * PAGE_SIZE))) if total else []
    tags = connection.scalars(select(offer_tags.c.tag).distinct().order_by(offer_tags.c.tag).limit(_MAX_TAGS)).all()
    is_first_use = not total and connection.scalar(select(offers.c.id).limit(1)) is None
    return WatchListPage(load_rows(connection, ids, now, max_age), total, page, pages, list(tags), is_first_use)


def load_rows(connection: Connection, ids: list[int], now: float, max_age: float) -> list[ListRow]:
    found = load_readings(connection, ids, now - max_age)
    points = load_points(connection, ids, now - _SPARKLINE_SPAN)
    tagged = select_in(connection, select(offer_tags).where(offer_tags.c.offer_id.in_(IN_LIST)), ids)
    marks = select(offer_plans.c.offer_id, IS_TRACKED.label("watched"), offer_plans.c.paused, offer_plans.c.alerts)
    rows = {row.offer_id: row for row in select_in(connection, marks.where(offer_plans.c.offer_id.in_(IN_LIST)), ids)}
    stand_ins = _picture_stand_ins(connection, [offer.offer_id for offer in found.values() if not offer.image])
    return [
        ListRow(
            found[one],
            sorted(row.tag for row in tagged if row.offer_id == one),
            rows[one].watched,
            rows[one].paused,
            rows[one].alerts,
            sparkline(found[one], points[one], now - _SPARKLINE_SPAN, now),
            stand_ins.get(one, found[one]),
        )
        for one in ids
        if one in found and one in rows
    ]


def _one_page(ids: Select[int], sort: str, skipped: int) -> Select[int]:
    order = _ORDERS[sort], offers.c.id
    if skipped < _DEEP or sort == "added":
        return ids.order_by(*order).offset(skipped).limit(PAGE_SIZE)
    # For a large offset, SQLite is faster with a full sort than with ORDER BY and LIMIT.
    ranked = ids.add_columns(func.row_number().over(order_by=order).label("place")).subquery()
    return select(ranked.c.id).where(ranked.c.place.between(skipped + 1, skipped + PAGE_SIZE)).order_by(ranked.c.place)


def _picture_stand_ins(connection: Connection, ids: list[int]) -> dict[int, OfferReading]:
    products = products_of(connection, ids)
    with_image = {row.offer_id for row in select_in(connection, _WITH_IMAGE, set().union(*products.values()))}
    chosen = {one: min(members & with_image) for one, members in products.items() if members & with_image}
    found = load_readings(connection, set(chosen.values()), 0)
    return {one: found[other] for one, other in chosen.items() if other in found}


def _conditions(connection: Connection, filters: ListFilters) -> list[ColumnElement[bool]]:
    conditions = [_SHOWN[filters.show], _LISTED]
    if filters.tag:
        conditions.append(offers.c.id.in_(select(offer_tags.c.offer_id).where(offer_tags.c.tag == filters.tag)))
    if filters.shop:
        conditions.append(offers.c.shop == filters.shop)
    if words := filters.q.split():
        # The full-text index ignores accents and case in every script. The scan finds parts of words, names and URLs.
        texts = (readings.c.title, offer_labels.c.name, offers.c.url)
        spelt = and_(*(_any_contains(connection, texts, word) for word in words[:10]))
        conditions.append(spelt | offers.c.id.in_(matching_ids(connection, filters.q)))
    return conditions


def _any_contains(connection: Connection, texts: tuple[ColumnElement[str], ...], word: str) -> ColumnElement[bool]:
    # SQLite's LIKE ignores case as it is, at half the cost of lowering each text first.
    contains = ColumnElement.contains if connection.dialect.name == "sqlite" else ColumnElement.icontains
    return or_(*(contains(text, word, autoescape=True) for text in texts))

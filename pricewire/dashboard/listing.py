"""The watch list's query: one page of the offers that a person's choices select."""

from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Select,
    and_,
    asc,
    case,
    cast,
    desc,
    false,
    func,
    or_,
    select,
)

from pricewire.core.clock import DAY
from pricewire.core.offers import OfferReading
from pricewire.core.people import ADMIN_ID, Viewer, fold_tag
from pricewire.core.reading import Availability, Status
from pricewire.dashboard.charts import Sparkline, sparkline
from pricewire.observers.api import ExchangeRates, load_points, load_rates, matching_ids
from pricewire.storage.lists import (
    entry_of,
    is_listed,
    list_own_tags,
    load_readings_for,
    load_tags,
    tagged_offers,
    watched_ids,
)
from pricewire.storage.offers import load_readings
from pricewire.storage.products import products_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.alerts import alerts
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import list_entries, list_tags, offers
from pricewire.storage.tables.scheduler import offer_plans

PAGE_SIZE = 50
_SPARKLINE_SPAN = 30 * DAY
_MAX_TAGS = 200
_MAX_TAGS_SEARCHED = 5000
_DEEP = 10_000

# As floats only to order and select by; no amount that is shown comes from these.
_PRICE, _BEFORE = cast(readings.c.price, Double), cast(readings.c.previous_price, Double)
_SOLD_OUT = readings.c.availability.in_([state.value for state in Availability if state.sold_out])
_CAN_BE_BOUGHT = (readings.c.status == Status.OK.value) & (readings.c.availability.is_(None) | ~_SOLD_OUT)
_BUYABLE_FIRST = case((_CAN_BE_BOUGHT, 0), else_=1)
Show = Literal["watched", "all", "drops", "sold_out", "problems"]
_WITH_IMAGE = select(readings.c.offer_id).where(readings.c.offer_id.in_(IN_LIST), readings.c.image.is_not(None))


class ListFilters(BaseModel):
    q: str = Field("", max_length=500)
    tag: str = Field("", max_length=500)
    shop: str = Field("", max_length=500)
    show: Show | None = None
    """By default the watched offers; but all, for a search or for someone who watches none."""
    days: int = Field(7, ge=1, le=36_500)
    """How long ago a price may have fallen to count as a drop."""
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
    show: Show


def list_offers(
    connection: Connection, viewer: Viewer, filters: ListFilters, now: float, max_age: float
) -> WatchListPage:
    show = _shown(connection, viewer, filters)
    chosen = select_offers(connection, viewer, filters, now)
    order = _order(connection, filters, now)
    # A search's scan is its slow part, so it is made once for both the count and the page.
    found = connection.scalars(chosen.order_by(*order)).all() if filters.q.split() else None
    total = connection.execute(chosen.with_only_columns(func.count())).scalar_one() if found is None else len(found)
    pages = max(1, -(-total // PAGE_SIZE))
    page = min(filters.page, pages)
    skipped = (page - 1) * PAGE_SIZE
    ids = connection.scalars(_one_page(chosen, order, skipped)) if found is None else found[skipped:][:PAGE_SIZE]
    entries = load_rows(connection, viewer, list(ids), now, max_age)
    is_first_use = not total and connection.scalar(select(offers.c.id).where(is_listed(viewer)).limit(1)) is None
    return WatchListPage(
        entries, total, page, pages, list_own_tags(connection, viewer.person, _MAX_TAGS), is_first_use, show
    )


def select_offers(connection: Connection, viewer: Viewer, filters: ListFilters, now: float) -> Select[int]:
    """The ids of all the offers that the filters choose."""
    watched = offers.c.id.in_(watched_ids(viewer.person))
    # Browsing a shop brings in pages that turn out to be no products, and nobody asked for those.
    listed = is_listed(viewer) & (readings.c.status.is_distinct_from(Status.NOT_PRODUCT.value) | watched)
    shown = {
        "watched": watched,
        "all": listed,
        "drops": listed & _has_dropped(filters, now),
        "sold_out": listed & _SOLD_OUT,
        "problems": listed & readings.c.failing_since.is_not(None),
    }
    joined = offers.outerjoin(readings, readings.c.offer_id == offers.c.id).outerjoin(
        list_entries, entry_of(viewer.person)
    )
    # With a range of ids, SQLite reads the tables in their order, and not at random by the index of URLs.
    query = select(offers.c.id).select_from(joined).where(offers.c.id > 0, shown[_shown(connection, viewer, filters)])
    if filters.tag:
        query = query.where(offers.c.id.in_(tagged_offers(viewer.person, filters.tag)))
    if filters.shop:
        query = query.where(offers.c.shop == filters.shop)
    return query.where(_matches(connection, viewer.person, filters.q)) if filters.q.split() else query


def load_rows(connection: Connection, viewer: Viewer, ids: list[int], now: float, max_age: float) -> list[ListRow]:
    found = load_readings_for(connection, viewer, ids, now - max_age)
    points, tags = load_points(connection, ids, now - _SPARKLINE_SPAN), load_tags(connection, viewer.person, ids)
    own_alerts = select(func.count()).where(alerts.c.offer_id == offers.c.id, alerts.c.owner == viewer.person)
    is_pinned = offer_plans.c.pinned_interval.is_not(None) if viewer.person == ADMIN_ID else false()
    marks = (
        select(offers.c.id, list_entries.c.tracked | is_pinned, offer_plans.c.paused, own_alerts.scalar_subquery())
        .join(offer_plans, offer_plans.c.offer_id == offers.c.id)
        .outerjoin(list_entries, entry_of(viewer.person))
        .where(offers.c.id.in_(IN_LIST))
    )
    stand_ins = _picture_stand_ins(connection, viewer, [offer.offer_id for offer in found.values() if not offer.image])
    rows = {
        one: ListRow(
            found[one],
            tags[one],
            bool(tracked or alert_count),
            paused,
            alert_count,
            sparkline(found[one], points[one], now - _SPARKLINE_SPAN, now),
            stand_ins.get(one, found[one]),
        )
        for one, tracked, paused, alert_count in select_in(connection, marks, found)
    }
    return [rows[one] for one in ids if one in rows]


def _shown(connection: Connection, viewer: Viewer, filters: ListFilters) -> Show:
    if filters.show or filters.q.split() or filters.tag or filters.shop:
        return filters.show or "all"
    sources = watched_ids(viewer.person).selects
    return (
        "watched"
        if any(connection.scalar(source.limit(1)) for source in sources if isinstance(source, Select))
        else "all"
    )


def _has_dropped(filters: ListFilters, now: float) -> ColumnElement[bool]:
    return (_PRICE < _BEFORE) & (readings.c.changed_at >= now - filters.days * DAY)


def _order(connection: Connection, filters: ListFilters, now: float) -> list[ColumnElement[Any]]:
    match filters.sort:
        case "added":
            return [func.coalesce(list_entries.c.added_at, offers.c.created_at).desc(), offers.c.id.desc()]
        case "cheapest" | "dearest":
            return [_BUYABLE_FIRST, *_by_price(load_rates(connection), filters.sort == "dearest"), offers.c.id]
        case "drop":
            return [_BUYABLE_FIRST, case((_has_dropped(filters, now), _PRICE / _BEFORE), else_=1), offers.c.id]
        case "name":
            return [func.lower(func.coalesce(list_entries.c.name, readings.c.title)).asc().nulls_last(), offers.c.id]
        case "changed":
            return [readings.c.changed_at.desc().nulls_last(), offers.c.id]
    return [readings.c.priced_at.asc().nulls_last(), offers.c.id]


def _by_price(rates: ExchangeRates, descending: bool) -> list[ColumnElement[Any]]:
    """Prices that the rates convert come first, in one order. Each other currency follows by itself."""
    known = {rates.base: 1.0} | {code: float(rate) for code, rate in rates.rates.items()}
    rate = case(known, value=readings.c.currency, else_=1.0)
    group = case((readings.c.currency.in_(known), ""), else_=readings.c.currency)
    return [group.asc().nulls_last(), (desc if descending else asc)(_PRICE / cast(rate, Double)).nulls_last()]


def _one_page(ids: Select[int], order: list[ColumnElement[Any]], skipped: int) -> Select[int]:
    if skipped < _DEEP:
        return ids.order_by(*order).offset(skipped).limit(PAGE_SIZE)
    # For a large offset, SQLite is faster with a full sort than with ORDER BY and LIMIT.
    ranked = ids.add_columns(func.row_number().over(order_by=order).label("place")).subquery()
    return select(ranked.c.id).where(ranked.c.place.between(skipped + 1, skipped + PAGE_SIZE)).order_by(ranked.c.place)


def _picture_stand_ins(connection: Connection, viewer: Viewer, ids: list[int]) -> dict[int, OfferReading]:
    products = products_of(connection, ids, viewer.person)
    with_image = {row.offer_id for row in select_in(connection, _WITH_IMAGE, set().union(*products.values()))}
    chosen = {one: min(members & with_image) for one, members in products.items() if members & with_image}
    found = load_readings(connection, set(chosen.values()), 0)
    return {one: found[other] for one, other in chosen.items() if other in found}


def _matches(connection: Connection, person: str, query: str) -> ColumnElement[bool]:
    """The full-text index ignores accents and case in every script. The scan finds parts of words, names and URLs."""
    texts = (readings.c.title, list_entries.c.name, offers.c.url)
    own_tags = [fold_tag(tag) for tag in list_own_tags(connection, person, _MAX_TAGS_SEARCHED)]

    def has(word: str) -> ColumnElement[bool]:
        tags = [tag for tag in own_tags if fold_tag(word) in tag]
        tagged = select(list_tags.c.offer_id).where(list_tags.c.person == person, list_tags.c.folded.in_(tags))
        return _any_contains(connection, texts, word) | (offers.c.id.in_(tagged) if tags else false())

    return and_(*map(has, query.split()[:10])) | offers.c.id.in_(matching_ids(connection, query))


def _any_contains(connection: Connection, texts: tuple[ColumnElement[str], ...], word: str) -> ColumnElement[bool]:
    # SQLite's LIKE ignores case as it is, at half the cost of lowering each text first.
    contains = ColumnElement.contains if connection.dialect.name == "sqlite" else ColumnElement.icontains
    return or_(*(contains(text, word, autoescape=True) for text in texts))

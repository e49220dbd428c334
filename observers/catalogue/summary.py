"""A catalogue's position summed up by brand, tag and rival, and its price index over time."""

import math
from collections import Counter, defaultdict
from typing import Any, Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import ColumnElement, Connection, case, func, select

from pricewire.core import clock
from pricewire.core.messages.base import FrozenModel
from pricewire.observers.catalogue.competitors import competitor_urls
from pricewire.observers.catalogue.items import count_items, load_items
from pricewire.observers.catalogue.position import Standing
from pricewire.observers.catalogue.rivals import RivalLoader, price_index
from pricewire.storage.tables.catalogue import catalogue_items, item_matches, item_tags

Grouping = Literal["brand", "tag"]
INDEX_SAMPLE = 100
_INDEX_STEPS = 30
_ITEMS = catalogue_items.c
_SUMS = (
    func.count().label("items"),
    func.count(_ITEMS.gap_percent).label("compared"),
    func.count(case((_ITEMS.gap_percent > 0, 1))).label("undercut"),
    func.avg(_ITEMS.price_index).label("price_index"),
)


class GroupSummary(FrozenModel):
    name: str | None
    items: int
    compared: int = Field(description="Those with an own price and a rival that can be bought.")
    undercut: int
    price_index: float | None = Field(description="The mean of their indexes.")


class RivalSummary(FrozenModel):
    shop: str
    is_competitor: bool
    matched: int = Field(description="Items that it has an offer for.")
    matched_percent: float
    not_listed: int
    buyable: int
    sold_out: int
    delisted: int
    unreadable: int
    left_out: int
    undercuts: int
    price_index: float | None = Field(description="Your prices in percent of its own, on average.")


class IndexPoint(FrozenModel):
    at: AwareDatetime
    price_index: float


def whole_catalogue(connection: Connection, person: str) -> GroupSummary:
    return _group(connection.execute(select(*_SUMS).where(_ITEMS.person == person)).one()._asdict() | {"name": None})


def by_group(connection: Connection, person: str, grouping: Grouping, limit: int | None = None) -> list[GroupSummary]:
    """The groups with the most undercut items first."""
    if grouping == "brand":
        query = select(func.min(_ITEMS.brand).label("name"), *_SUMS).group_by(func.lower(_ITEMS.brand))
    else:
        query = select(func.min(item_tags.c.tag).label("name"), *_SUMS).join_from(
            catalogue_items, item_tags, item_tags.c.item_id == _ITEMS.id
        )
        query = query.group_by(item_tags.c.folded)
    ordered = query.where(_ITEMS.person == person).order_by(_SUMS[2].desc(), "name").limit(limit)
    return [_group(row._asdict()) for row in connection.execute(ordered)]


def by_rival(connection: Connection, person: str) -> list[RivalSummary]:
    shop, standing, index = item_matches.c["best_at", "standing", "price_index"]
    query = select(shop, standing, func.count(), func.count(case((index > 100, 1))), func.avg(index))
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    indexes: dict[str, float] = {}
    for name, state, count, undercuts, mean in connection.execute(
        query.where(item_matches.c.person == person, shop.is_not(None)).group_by(shop, standing)
    ):
        counts[name].update({state: count, "matched": count, "undercuts": undercuts})
        indexes |= {} if mean is None else {name: round(mean, 1)}
    items, named = count_items(connection, person), competitor_urls(connection, person)
    return [
        RivalSummary(
            shop=name,
            is_competitor=name in named,
            **{field: counts[name][field] for field in ("matched", "undercuts", *(one.value for one in Standing))},
            matched_percent=round(100 * counts[name]["matched"] / max(items, 1), 1),
            not_listed=items - counts[name]["matched"],
            price_index=indexes.get(name),
        )
        for name in sorted({*counts, *named}, key=lambda name: (-counts[name]["matched"], name))
    ]


def index_over_time(connection: Connection, person: str, since: float, *where: ColumnElement[bool]) -> list[IndexPoint]:
    """From the histories of up to `INDEX_SAMPLE` items, which are spread evenly over those that are compared now."""
    ids = connection.scalars(
        select(_ITEMS.id).where(_ITEMS.person == person, _ITEMS.price_index.is_not(None), *where).order_by(_ITEMS.id)
    ).all()
    loader = RivalLoader(connection, person)
    loaded = loader.load(load_items(connection, ids[:: math.ceil(len(ids) / INDEX_SAMPLE) or 1]))
    own, theirs = (
        loader.own_timelines(loaded),
        loader.rival_timelines([(of, one) for of in loaded for one in of.rivals]),
    )
    start = max(since, min((line.times[0] for line in theirs.values() if line.times), default=loader.now))
    points = []
    for moment in (start + (loader.now - start) * step / _INDEX_STEPS for step in range(_INDEX_STEPS + 1)):
        indexes: list[float] = []
        for of in loaded:
            priced = ((one.offer.shop, theirs[of.item.id, one.offer.offer_id].at(moment)) for one in of.rivals)
            lowest = dict(sorted(((shop, price) for shop, price in priced if price is not None), reverse=True))
            indexes += filter(None, [price_index(own[of.item.id].at(moment), lowest.values())])
        if indexes:
            points.append(IndexPoint(at=clock.to_datetime(moment), price_index=round(sum(indexes) / len(indexes), 1)))
    return points


def _group(fields: dict[str, Any]) -> GroupSummary:
    return GroupSummary(**fields | {"price_index": fields["price_index"] and round(fields["price_index"], 1)})

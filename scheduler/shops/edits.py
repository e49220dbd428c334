"""What an operator sees of a shop, and can set for it."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import AwareDatetime, ConfigDict, Field
from sqlalchemy import Connection, Row, delete, func, or_, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import SHOP_CHANGED
from pricewire.core import clock
from pricewire.core.delivery import DeliveryRule
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import CanonicalUrl, FrozenModel
from pricewire.core.reading import Status
from pricewire.core.rules import Rule
from pricewire.core.settings import Settings
from pricewire.scheduler.bulk.listing import SourceInfo, forget_sources, list_sources
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.store import add_shops
from pricewire.scheduler.shops.pace import PaceState
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.offers import offers
from pricewire.storage.tables.scheduler import IS_TRACKED, crawl_tasks, fetch_cache, offer_plans, shops


class ShopEdit(FrozenModel):
    """A change to a shop's settings. A field that is left out stays as it is; null restores the default."""

    model_config = ConfigDict(extra="forbid")

    delay: float | None = Field(None, ge=0, le=clock.DAY, description="Least seconds between two requests.")
    concurrency: int | None = Field(None, ge=1, le=10_000, description="Most requests at once.")
    paused: bool = False
    ignore_robots: bool = Field(False, description="Only for a shop that you own or have permission to crawl.")
    rule: Rule | None = None
    feed: CanonicalUrl | None = Field(None, description="The URL of its Google Merchant feed, as a bulk source.")
    delivery: DeliveryRule | None = None


NO_EDIT = ShopEdit(delay=None, concurrency=None, paused=False, ignore_robots=False, rule=None, feed=None, delivery=None)


class ShopInfo(FrozenModel):
    name: str
    state: Literal["ok", "paused", "held", "down", "failing"] = Field(
        description="`held` by Retry-After; `down` or blocking us; `failing` if every offer's last check failed."
    )
    failing: int = Field(description="Offers whose last check failed.")
    resumes_at: AwareDatetime | None
    queued: int
    delay: float
    crawl_delay: float | None
    spacing: float = Field(description="Seconds between requests now, with latency and errors counted in.")
    concurrency: int
    latency: float
    error_rate: float
    requests_per_check: float | None = Field(description="Lately; null until a check has succeeded.")
    prices_per_request: float | None = Field(description="The inverse of that.")
    changes_per_day: float
    fetches_by_via: dict[str, int]
    ignore_robots: bool
    rule: Rule | None = Field(description="With the values of its headers, cookies and proxy hidden.")


class ShopDetails(ShopInfo):
    tracked: int
    round_seconds: float | None = Field(
        description="How long it takes to check all tracked offers, at the present pace."
    )
    feed: str | None
    delivery: DeliveryRule | None
    sources: list[SourceInfo]


def describe_shop(connection: Connection, settings: Settings, name: str) -> ShopDetails:
    if not (found := list_shops(connection, settings, 1, name)):
        raise NotFound(f"no shop is known as {name}")
    shop = found[0]
    queued = offer_plans.c.lane.in_([lane.value for lane in Lane]) & offer_plans.c.due_at.is_not(None)
    tracked = connection.execute(
        select(func.count()).where(queued, offer_plans.c.shop == name, IS_TRACKED)
    ).scalar_one()
    spacing = max(shop.spacing, shop.latency / shop.concurrency)
    return ShopDetails(
        **dict(shop),
        tracked=tracked,
        round_seconds=shop.requests_per_check and tracked * shop.requests_per_check * spacing,
        **connection.execute(select(*shops.c["feed", "delivery"]).where(shops.c.name == name)).one()._asdict(),
        sources=list_sources(connection, name),
    )


def edit_shop(connection: Connection, bus: Bus, name: str, edit: ShopEdit) -> None:
    add_shops(connection, [name])
    changes = {field: getattr(edit, field) for field in edit.model_fields_set}
    if edit.rule:
        changes["rule"] = edit.rule.model_dump(mode="json", exclude_defaults=True)
    if edit.delivery:
        changes["delivery"] = edit.delivery.model_dump(mode="json")
    if "rule" in changes:  # unchanged pages must be read again, by the new rule
        its_offers = select(offers.c.id).where(offers.c.shop == name)
        connection.execute(delete(fetch_cache).where(fetch_cache.c.offer_id.in_(its_offers)))
        connection.execute(update(offer_plans).filter_by(shop=name).values(page_read_at=None, bulk_until=None))
    if changes.keys() & {"rule", "feed"}:
        forget_sources(connection, name)
    if changes:
        connection.execute(update(shops).where(shops.c.name == name).values(changes))
    bus.signal_on_commit(connection, SHOP_CHANGED, name)


def forget_robots(connection: Connection, bus: Bus, name: str) -> None:
    if not connection.execute(update(shops).where(shops.c.name == name).values(robots=None)).rowcount:
        raise NotFound(f"no shop is known as {name}")
    bus.signal_on_commit(connection, SHOP_CHANGED, name)


def stored_edits(connection: Connection, names: Collection[str]) -> dict[str, ShopEdit]:
    """All that operators have set for those of the shops that are known, secrets included."""
    rows = select_in(connection, select(shops).where(shops.c.name.in_(IN_LIST)), names)
    return {row.name: stored_edit(row) for row in rows}


def all_edits(connection: Connection) -> dict[str, ShopEdit]:
    """What operators have set, for every shop that has any setting."""
    given = (column.is_not(None) for column in shops.c["delay", "concurrency", "rule", "feed", "delivery"])
    edited = select(shops).where(or_(shops.c.paused, shops.c.ignore_robots, *given))
    return {row.name: stored_edit(row) for row in connection.execute(edited)}


def stored_edit(row: Row[*tuple[Any, ...]]) -> ShopEdit:
    return ShopEdit.model_validate(row, from_attributes=True)


def list_shops(connection: Connection, settings: Settings, limit: int, name: str | None = None) -> list[ShopInfo]:
    """The shops, those with the longest queues first."""
    now = clock.now()
    lanes = [lane.value for lane in Lane]
    due = select(func.count()).where(
        offer_plans.c.lane.in_(lanes), offer_plans.c.shop == shops.c.name, offer_plans.c.due_at <= now
    )
    pages = select(func.count()).where(crawl_tasks.c.shop == shops.c.name)
    queued = (due.scalar_subquery() + pages.scalar_subquery()).label("queued")
    failing = (
        select(func.count()).where(offer_plans.c.failures > 0, offer_plans.c.shop == shops.c.name).scalar_subquery()
    )
    query = select(shops, queued, failing.label("failing")).order_by(queued.desc(), shops.c.name).limit(limit)
    rows = connection.execute(query.where(shops.c.name == name) if name else query)
    return [_shop_info(row, _state(connection, row, now), settings, now) for row in rows.all()]


def _state(connection: Connection, shop: Row[*tuple[Any, ...]], now: float) -> str:
    pace = PaceState.model_validate(shop.pace or {}).as_of(now)
    if shop.paused:
        return "paused"
    if pace.pause:
        return "down"
    if pace.held_until > now:
        return "held"
    return "failing" if shop.failing and not _has_readable_offer(connection, shop.name) else "ok"


def _has_readable_offer(connection: Connection, shop: str) -> bool:
    succeeded = offer_plans.c.status.in_([status.value for status in Status if status.succeeded])
    readable = (
        select(offer_plans.c.offer_id).where(offer_plans.c.shop == shop, succeeded, ~offer_plans.c.paused).limit(1)
    )
    # A readable offer is usually queued, and the queue's index finds it without a scan of all offers.
    queued = readable.where(offer_plans.c.lane.in_([lane.value for lane in Lane]), offer_plans.c.due_at.is_not(None))
    return any(connection.scalar(query) is not None for query in (queued, readable))


def _shop_info(row: Row[*tuple[Any, ...]], state: str, settings: Settings, now: float) -> ShopInfo:
    pace = PaceState.model_validate(row.pace or {}).as_of(now)
    delay = settings.shop_delay if row.delay is None else row.delay
    resumes_at = max(pace.held_until, pace.failed_at + pace.pause)
    return ShopInfo(
        name=row.name,
        state=state,
        failing=row.failing,
        resumes_at=clock.to_datetime(resumes_at) if resumes_at > now else None,
        queued=row.queued,
        delay=delay,
        crawl_delay=(row.robots or {}).get("crawl_delay"),
        spacing=max(delay, pace.spacing),
        concurrency=row.concurrency or settings.shop_concurrency,
        latency=pace.latency,
        error_rate=pace.error_rate,
        requests_per_check=pace.requests_per_check,
        prices_per_request=pace.requests_per_check and 1 / pace.requests_per_check,
        changes_per_day=priority.change_rate(row.changes, row.watched, priority.USUAL_CHANGE_RATE) * clock.DAY,
        fetches_by_via=row.fetches_by_via or {},
        ignore_robots=row.ignore_robots,
        rule=Rule.model_validate(row.rule).without_secrets() if row.rule else None,
    )

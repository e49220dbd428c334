"""Warnings for shops whose pace is too slow to check their tracked offers as often as was asked."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, func, select

from pricewire.core.clock import HOUR
from pricewire.core.settings import Settings
from pricewire.scheduler.shops.pace import PaceState, ShopPace
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.scheduler import IS_TRACKED, offer_plans, shops


def pace_warnings(connection: Connection, settings: Settings, shop_names: Collection[str]) -> list[str]:
    """A warning for each shop whose tracked offers need more requests than its pace allows."""
    interval = func.coalesce(offer_plans.c.pinned_interval, settings.tracked_max_age)
    promised = offer_plans.c.shop.in_(IN_LIST) & IS_TRACKED & ~offer_plans.c.paused
    rates = select(offer_plans.c.shop, func.sum(1.0 / interval)).where(promised).group_by(offer_plans.c.shop)
    checks_a_second = {row[0]: row[1] for row in select_in(connection, rates, shop_names)}
    warnings = []
    for shop in select_in(connection, select(shops).where(shops.c.name.in_(IN_LIST)), checks_a_second):
        state = PaceState.model_validate(shop.pace or {})
        spacing, per_check = _usual_spacing(shop, state, settings), state.requests_per_check or 1.0
        if (needed := checks_a_second[shop.name] * per_check) * spacing > 1:
            cost = "" if f"{per_check:.1f}" == "1.0" else f", at {per_check:.2g} requests a check"
            warnings.append(
                f"{shop.name} is asked at most {HOUR / spacing:.0f} times an hour, but the intervals of its "
                f"offers need {needed * HOUR:.0f}{cost}: checks will be late"
            )
    return warnings


def _usual_spacing(shop: Row[*tuple[Any, ...]], state: PaceState, settings: Settings) -> float:
    """Seconds from one request to the next while the shop has no errors."""
    pace = ShopPace(
        delay=settings.shop_delay if shop.delay is None else shop.delay,
        concurrency=shop.concurrency or settings.shop_concurrency,
        crawl_delay=0 if shop.ignore_robots else (shop.robots or {}).get("crawl_delay") or 0,
        latency=state.latency,
    )
    return max(pace.spacing, pace.latency / pace.concurrency)

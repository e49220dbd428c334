"""The contestants. Each is told of views, chooses what to fetch, and learns whether those prices had changed."""

import dataclasses
import math
from collections.abc import Callable
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from benchmarks.freshness.world import STEP, Floats, Indices, World
from pricewire.core import clock
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.reading import Reading, Status
from pricewire.core.settings.scheduling import SchedulingSettings
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import OfferPlan, RecheckPolicy

_OFFERS_PER_SHOP = 100


class Contestant:
    def __init__(self, checked_at: Floats) -> None:
        self.checked_at = checked_at.copy()

    def hear(self, viewed: Indices, counts: Indices, now: float) -> None:
        """Views of the last step."""

    def choose(self, most: int, now: float) -> Indices:
        raise NotImplementedError

    def learn(self, fetched: Indices, changed: NDArray[np.bool_], now: float) -> None:
        self.checked_at[fetched] = now


def _highest(scores: Floats, count: int) -> Indices:
    return np.argpartition(-scores, count)[:count]


class ByDemand(Contestant):
    """Fetches in proportion to a function of the views that it has counted, with the same memory as ours."""

    def __init__(self, checked_at: Floats, weight: Callable[[Floats], Floats]) -> None:
        super().__init__(checked_at)
        self._weight = weight
        self._views = np.zeros(len(checked_at))

    def hear(self, viewed: Indices, counts: Indices, now: float) -> None:
        self._views *= math.exp(-STEP / priority.VIEW_MEMORY)
        self._views[viewed] += counts

    def choose(self, most: int, now: float) -> Indices:
        # Half a view, so that it does not give up on an offer that has had none lately.
        return _highest((now - self.checked_at) * self._weight(self._views + 0.5), most)


class Optimum(Contestant):
    """Knows every true rate, bursts included, and always takes the highest marginal gains."""

    def __init__(self, checked_at: Floats, world: World) -> None:
        super().__init__(checked_at)
        self._world = world

    def choose(self, most: int, now: float) -> Indices:
        rates, demand = self._world.change_rates, self._world.steady_demand + self._world.bursts
        expected = rates * (now - self.checked_at)
        return _highest(demand / rates * (1 - (1 + expected) * np.exp(-expected)), most)


class Pricewire(Contestant):
    """The scheduler's own plans with the shipped settings, and arrays in the place of its tables."""

    def __init__(self, checked_at: Floats, budget: float) -> None:
        super().__init__(checked_at)
        shipped = SchedulingSettings()
        self._budget = budget
        self._policy = RecheckPolicy(shipped.recheck_min_interval, shipped.tracked_max_age, shipped.retry_delay)
        self._plans = [
            OfferPlan(offer, "", "", checked_at=at, seen_at=at, seen_price=Decimal(1))
            for offer, at in enumerate(checked_at.tolist())
        ]
        self._due_at = np.full(len(checked_at), np.inf)
        self._appetite = np.zeros(len(checked_at))
        self._shops = [[0.0, 0.0] for _ in range(max(1, len(checked_at) // _OFFERS_PER_SHOP))]

    def hear(self, viewed: Indices, counts: Indices, now: float) -> None:
        for offer, count in zip(viewed.tolist(), counts.tolist(), strict=True):
            self._plans[offer].count_view(count, now)
            self._reschedule(self._plans[offer], now)
        least_gain = priority.least_gain_within(self._budget, float(self._appetite.sum()))
        self._policy = dataclasses.replace(self._policy, least_gain=least_gain)

    def choose(self, most: int, now: float) -> Indices:
        due = np.flatnonzero(self._due_at <= now)
        return due[np.argsort(self._due_at[due])[:most]]

    def learn(self, fetched: Indices, changed: NDArray[np.bool_], now: float) -> None:
        super().learn(fetched, changed, now)
        results = {price: _result(price, now) for price in (Decimal(1), Decimal(2))}
        for offer, has_changed in zip(fetched.tolist(), changed.tolist(), strict=True):
            plan, shop = self._plans[offer], self._shops[offer % len(self._shops)]
            price = plan.seen_price or Decimal(1)
            changes, watched = plan.changes, plan.watched
            plan.record(results[3 - price if has_changed else price], self._policy, now)
            shop[0] += plan.changes - changes
            shop[1] += plan.watched - watched
            plan.shop_change_rate = priority.change_rate(shop[0], shop[1], priority.USUAL_CHANGE_RATE)
            self._reschedule(plan, now)

    def _reschedule(self, plan: OfferPlan, now: float) -> None:
        plan.reschedule(self._policy, now)
        self._due_at[plan.id] = math.inf if plan.due_at is None else plan.due_at
        self._appetite[plan.id] = plan.recheck_load


def _result(price: Decimal, now: float) -> Result:
    reading = Reading(status=Status.OK, price=price, checked_at=clock.to_datetime(now))
    return Result(token="", sequence=0, purpose=LeasePurpose.PRICE, url="", shop="", reading=reading)

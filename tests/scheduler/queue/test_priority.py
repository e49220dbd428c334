import math
from decimal import Decimal
from random import Random

import pytest

from pricewire.core import clock
from pricewire.core.clock import DAY, HOUR, MINUTE
from pricewire.core.messages.leases import FailureKind, Result
from pricewire.scheduler.queue import priority
from pricewire.scheduler.queue.plan import Lane, OfferPlan, RecheckPolicy
from tests.support.scripted import reading

POLICY = RecheckPolicy(shortest_interval=15 * MINUTE, longest_age=DAY, retry_delay=1)
NOW = 1_000_000_000.0


def checked_plan(views=0, **fields):
    return OfferPlan(1, "https://a.example/", "a.example", checked_at=NOW, views=views, viewed_at=NOW, **fields)


def interval(plan, policy=POLICY):
    plan.reschedule(policy, plan.checked_at)
    return math.inf if plan.due_at is None else plan.due_at - plan.checked_at


def record(plan, found, at, **fields):
    found = found.model_copy(update={"checked_at": clock.to_datetime(at)})
    fetch = {"token": "", "sequence": plan.sequence + 1, "purpose": "price", "url": plan.url, "shop": plan.shop}
    plan.record(Result(**fetch, reading=found, **fields), POLICY, at)
    plan.reschedule(POLICY, at)


@pytest.mark.parametrize("least_gain", [0.001, 0.1, 5, 60])
def test_an_offer_is_due_when_its_gain_reaches_the_least_gain(least_gain):
    demand, rate = 10 / DAY, 1 / (7 * DAY)
    age = priority.age_worth_a_fetch(demand, rate, least_gain)
    assert priority.gain(demand, rate, age) == pytest.approx(least_gain, rel=0.002)


def test_more_demand_means_sooner():
    glanced, viewed, hot = (interval(checked_plan(views)) for views in (1, 10, 1000))
    assert hot < viewed < glanced == math.inf


def test_an_alert_is_demand_and_more_so_near_its_threshold():
    far, near = (
        interval(checked_plan(alerts=1, alert_threshold=Decimal(100), seen_price=Decimal(price)))
        for price in (200, 105)
    )
    assert near < far < DAY / 2


def test_no_demand_beats_the_shortest_interval():
    assert interval(checked_plan(1e9)) == 15 * MINUTE


def test_an_offer_that_is_no_longer_viewed_cools_and_stops_costing_fetches():
    plan, fetches = checked_plan(4), 0
    while interval(plan) < math.inf and fetches < 100:
        record(plan, reading("5"), plan.due_at)
        fetches += 1
    assert 1 <= fetches <= 12


def test_a_tracked_offer_has_a_longest_age_however_volatile_or_cold():
    assert interval(checked_plan(2, changes=1000, watched=DAY)) == math.inf
    for plan in (checked_plan(2, changes=1000, watched=DAY, tracked=True), checked_plan(tracked=True)):
        assert 20 * HOUR < interval(plan) < DAY
        assert plan.lane == Lane.TRACKED


def test_a_pinned_interval_and_a_pause_outrank_demand():
    assert interval(checked_plan(1e9, pinned_interval=3 * DAY)) == 3 * DAY
    assert interval(checked_plan(pinned_interval=5)) == 5
    assert interval(checked_plan(1e9, tracked=True, paused=True)) == math.inf


@pytest.mark.parametrize("changes_per_day", [0.1, 1.5])
def test_the_change_rate_is_learned_even_where_checks_miss_changes(changes_per_day):
    plan, chance, price = checked_plan(), Random(1), 100
    for day in range(600):
        price += chance.random() > math.exp(-changes_per_day)
        record(plan, reading(str(price)), NOW + day * DAY)
    assert plan.change_rate * DAY == pytest.approx(changes_per_day, rel=0.3)


def test_the_shop_is_the_prior():
    assert checked_plan(shop_change_rate=1 / HOUR).change_rate == pytest.approx(1 / HOUR)


def test_plans_add_up_to_the_budget():
    plans, budget, policy = [checked_plan(views) for views in range(50, 250)], 200 / DAY, POLICY
    for _ in range(5):
        intervals = [interval(plan, policy) for plan in plans]
        policy = RecheckPolicy(
            15 * MINUTE, DAY, 1, priority.least_gain_within(budget, sum(plan.recheck_load for plan in plans))
        )
    assert sum(1 / seconds for seconds in intervals) == pytest.approx(budget, rel=0.01)


def test_retries_back_off_and_then_wait_much_longer():
    plan, waits = checked_plan(), []
    for attempt in range(4):
        record(plan, reading(status="error"), NOW, failure=FailureKind.SERVER, attempt=attempt)
        waits.append(plan.due_at - NOW)
    assert waits == [*(pytest.approx(seconds, rel=0.25) for seconds in (1, 2, 4)), 10 * MINUTE]
    assert plan.failures == 1


def test_a_gone_page_is_rechecked_rarely():
    plan = checked_plan(1000, tracked=True)
    for days in (1, 1, 1, 7, 7):
        record(plan, reading(status="gone"), NOW)
        assert plan.due_at == NOW + days * DAY

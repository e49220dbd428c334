from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.core.alerts import Condition
from pricewire.core.clock import DAY, HOUR
from pricewire.core.reading import Availability
from pricewire.observers.alerts.decide import AlertState, PriceSnapshot, decide, threshold
from pricewire.observers.alerts.delivery.queue import next_try

STOCK = {"out": Availability.OUT_OF_STOCK, "in": Availability.IN_STOCK, "pre": Availability.PREORDER}


def snapshot(word):
    """`80`, `80/out`, `80/USD`, `80/?` for an unknown currency, or `-` for no price."""
    price, _, more = word.removesuffix("!").partition("/")
    currency = None if more == "?" else more if more.isupper() else "EUR"
    return PriceSnapshot(None if price == "-" else Decimal(price), currency, STOCK.get(more))


@pytest.mark.parametrize(
    ("condition", "story"),
    [
        ({"below": 90}, "100 90 89.99! 89.99 85! 88 86 84!"),
        ({"below": 90}, "80! 80 90 89!"),
        ({"below": 90}, "100 - 80/out 80! 80/out 80 - 80 100/out 80"),
        ({"below": 90}, "100 80/USD 70/USD 80/? 100 85!"),
        ({"below": 90}, "1000/? 89"),
        ({"below": 90}, "80/?! 80 80/in 79!"),
        ({"below": 90}, "100/out 80/USD"),
        ({"below": 90, "currency": "usd"}, "80 80/? 100/USD 80/USD!"),
        ({"drop_by": 10}, "100 96 92 90! 85 81 80!"),
        ({"drop_by": 10}, "100 130 115 89! 95 89 100 89!"),
        ({"drop_by": 10}, "100 9! 100 90!"),
        ({"drop_percent": 10}, "- 50/out 200 181 180! 163 162!"),
        ({"drop_percent": 10}, "100 50/USD 46/USD 45/USD!"),
        ({"any_change": True}, "100 100.00 101! 100! 50/out 0! 100! 60/USD 61/USD!"),
        ({"rise": True}, "100 90 95! 95 99! 200/out 98 99!"),
        ({"back_in_stock": True}, "-/out 80 80/in! 70/in 70 70/in 70/pre -/in!"),
        ({"back_in_stock": True}, "80/in!"),
    ],
)
def test_fires_where_the_story_has_a_mark(condition, story):
    memory, retold = AlertState(), []
    for word in story.split():
        decision = decide(Condition(**condition), memory, snapshot(word), 0, 0)
        memory = decision.memory
        retold.append(word.removesuffix("!") + "!" * decision.fires)
    assert " ".join(retold) == story


def test_a_drop_in_the_cool_down_waits_for_its_end_and_must_still_hold():
    below = Condition(below=90)
    memory = decide(below, AlertState(), snapshot("85"), 1000, HOUR).memory
    held = decide(below, memory, snapshot("80"), 1060, HOUR)
    assert (held.fires, held.review_at) == (False, 1000 + HOUR)
    assert decide(below, held.memory, snapshot("80"), held.review_at, HOUR).fires
    over = decide(below, held.memory, snapshot("95"), 1120, HOUR)
    assert (over.fires, over.review_at) == (False, None)


def test_a_doubtful_price_waits_longer_and_longer():
    memory, now, waits = AlertState(), 0, []
    for _ in range(13):
        decision = decide(Condition(below=90), memory, PriceSnapshot(Decimal(80), "EUR", doubtful=True), now, 0)
        assert not decision.fires
        waits.append(decision.review_at - now)
        memory, now = decision.memory, decision.review_at
    assert waits[:4] == [1, 1, 2, 4]
    assert waits[-1] == 900
    assert decide(Condition(below=90), memory, snapshot("80"), now, 0).fires


def test_the_threshold_follows_the_last_firing():
    memory = AlertState(start=200, told=150)
    assert threshold(Condition(drop_percent=10), memory) == 135
    assert threshold(Condition(drop_by=500), memory) is None
    assert threshold(Condition(below=170), memory) == 150
    assert threshold(Condition(below=170), AlertState()) == 170


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([{"below": 5}, {"drop_by": 2}, {"drop_percent": 20}, {"any_change": True}, {"rise": True}]),
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["", "/in", "/out"]), st.integers(0, 100))),
)
def test_firings_are_buyable_spaced_and_never_repeated(fields, steps):
    condition, memory, now, last = Condition(**fields), AlertState(), 0, -60
    for price, more, pause in steps:
        now += pause
        observed = snapshot(f"{price}{more}")
        decision = decide(condition, memory, observed, now, 60)
        memory = decision.memory
        if decision.fires:
            assert more != "/out"
            assert now - last >= 60
            assert not decide(condition, memory, observed, now, 0).fires
            last = now


def test_retries_start_within_seconds_and_go_on_for_a_day():
    tries = [0]
    while (due := next_try(len(tries), tries[-1])) is not None:
        tries.append(due)
    assert tries[:4] == [0, 1, 3, 7]
    assert DAY <= tries[-1] <= DAY + HOUR
    assert next_try(1, 0, retry_after=120) == 120
    assert next_try(1, 0, retry_after=DAY) == HOUR

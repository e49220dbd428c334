import math

import pytest

from pricewire.core import clock
from pricewire.core.messages.leases import FailureKind, Result
from pricewire.scheduler.shops.pace import ShopPace
from tests.support.scripted import reading


def learn(pace, at, page=0, status="ok", **fields):
    found = reading(status=status, checked_at=clock.to_datetime(at))
    fetch = {"token": "", "sequence": 1, "purpose": "price", "url": f"https://a.example/{page}", "shop": "a.example"}
    pace.learn(Result(**fetch | fields, reading=found), at, at)


def test_spacing_counts_from_when_a_request_was_really_sent():
    pace = ShopPace(delay=0.5, concurrency=2)
    assert pace.permit(100)
    assert pace.ready_at() == math.inf
    pace.sent(103)
    assert pace.ready_at() == 103.5


def test_no_delay_turns_adaptive_spacing_off_but_not_the_shops_own_wishes():
    pace = ShopPace(delay=0, concurrency=8)
    learn(pace, 0, status="error", failure=FailureKind.SERVER, latency=5)
    assert (pace.spacing, pace.room) == (0, 8)
    pace.crawl_delay = 2
    learn(pace, 10, status="blocked", failure=FailureKind.THROTTLED, retry_after=60)
    assert (pace.spacing, pace.room, pace.ready_at()) == (2, 1, 70)


def test_the_delay_grows_with_latency_and_a_quick_error_never_shortens_it():
    pace = ShopPace(delay=0.5, concurrency=2)
    for _ in range(30):
        learn(pace, 0, latency=6)
    slow = pace.spacing
    learn(pace, 0, status="error", failure=FailureKind.SERVER, latency=0.01)
    assert pace.spacing == slow == pytest.approx(6, rel=0.01)


def test_the_delay_grows_with_errors_and_recovers():
    pace, spacings = ShopPace(delay=0.5, concurrency=2), []
    for failure in [FailureKind.SERVER] * 3 + [None] * 3:
        learn(pace, 0, status="error" if failure else "ok", failure=failure)
        spacings.append(pace.spacing)
    assert spacings == [1, 2, 4, 2, 1, 0.5]


@pytest.mark.parametrize("fault", [{"status": "blocked"}, {"status": "error", "failure": FailureKind.UNREACHABLE}])
def test_a_shop_that_is_down_or_blocks_us_is_paused_and_probed_singly(fault):
    pace = ShopPace(delay=0, concurrency=8)
    for page in range(12):
        learn(pace, 100, page, **fault)
    assert (pace.room, pace.probe_at(urgent=False)) == (1, 105)
    learn(pace, 105, **fault)
    assert (pace.probe_at(urgent=False), pace.probe_at(urgent=True)) == (115, 110)
    learn(pace, 115)
    assert (pace.room, pace.pause) == (8, 0)


def test_broken_pages_their_retries_or_our_own_browser_are_no_outage():
    pace = ShopPace(delay=0, concurrency=8)
    for page in range(20):
        learn(pace, 1, page, status="error", failure=FailureKind.SERVER, purpose="crawl")
        learn(pace, 1, page, status="error", failure=FailureKind.SERVER, attempt=1)
        learn(pace, 1, page, status="error", failure=FailureKind.BROWSER)
    learn(pace, 1)
    for _ in range(20):
        learn(pace, 0, status="error", failure=FailureKind.SERVER)
    assert pace.failed_at == pace.pause == 0

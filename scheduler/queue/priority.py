"""What a fetch is worth, measured as the number of views that would otherwise see an outdated price.

Fetching an offer with demand μ, change rate Δ and age τ gains (μ/Δ)·(1 − (1 + Δτ)·e^(−Δτ)) fresh views. A budget is
spent best when every offer is fetched just as its gain reaches one common level, `least_gain`.
"""

import math
from decimal import Decimal

from pricewire.core.clock import DAY

VIEW_MEMORY = 7 * DAY
"""A view counts 1/e after this long."""
CHANGE_MEMORY = 180 * DAY
LOWEST_GAIN = 0.01
"""Whatever the budget, a fetch that gains less is not made."""
USUAL_CHANGE_RATE = 1 / (7 * DAY)

# The shop's rate counts as this many changes seen in the offer itself.
_PRIOR_CHANGES = 0.7
_ALERT_DEMAND = 24 / DAY
_NEAR_THRESHOLD = Decimal("1.1")
_NEAR_FACTOR = 4


def decayed(views: float, age: float) -> float:
    return views * math.exp(-max(age, 0.0) / VIEW_MEMORY)


def demand(views: float, alerts: int, price: Decimal | None, threshold: Decimal | None) -> float:
    """Expected views a second. The first view does not count, since most offers are viewed only once."""
    rate = max(views - 1, 0.0) / VIEW_MEMORY
    if alerts:
        near = price is not None and threshold is not None and price <= threshold * _NEAR_THRESHOLD
        rate += alerts * _ALERT_DEMAND * (_NEAR_FACTOR if near else 1)
    return rate


def change_rate(changes: float, watched: float, prior: float) -> float:
    """Changes a second: the prior at first, and what was seen once there is enough of that."""
    return (changes + _PRIOR_CHANGES) / (watched + _PRIOR_CHANGES / prior)


def time_before_change(interval: float, rate: float) -> float:
    """How much of an interval in which the price changed probably passed before it first did.

    Counting the whole interval would make volatile offers look calm, since several changes are seen as one.
    """
    expected = rate * interval
    if expected < 1e-6:
        return interval / 2
    return interval * (1 / expected - 1 / math.expm1(min(expected, 50)))


def gain(demand: float, rate: float, age: float) -> float:
    expected = min(rate * age, 50)
    return demand / rate * (1 - (1 + expected) * math.exp(-expected))


def age_worth_a_fetch(demand: float, rate: float, least_gain: float) -> float:
    """The age at which the gain reaches `least_gain`; infinite if it never does."""
    if demand <= least_gain * rate:
        return math.inf
    # Solve x − ln(1 + x) = target; after this first guess one Newton step is within 0.1%.
    target = -math.log1p(-least_gain * rate / demand)
    x = math.sqrt(2 * target) + 2 * target / 3
    x -= (x - math.log1p(x) - target) * (1 + x) / x
    return x / rate


def recheck_load(interval: float, least_gain: float) -> float:
    """An offer's rechecks a second, scaled to a `least_gain` of 1.

    The rate is proportional to 1/√gain. Scaled like this, the rates of offers planned at different gains can be summed.
    """
    return math.sqrt(least_gain) / interval


def least_gain_within(budget: float, total_load: float) -> float:
    """The least gain at which all offers together take `budget` fetches a second."""
    return max(LOWEST_GAIN, (total_load / budget) ** 2) if budget else math.inf

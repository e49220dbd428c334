"""Offers whose demand and change rates the policies are not told."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pricewire.core.clock import DAY, HOUR, MINUTE

STEP = 5 * MINUTE
_MEDIAN_CHANGE_RATE = 1 / (7 * DAY)
_CHANGE_RATE_SIGMA = 1.5
# Each day one offer in 500 has a burst, which fades within a day. Together they bring a tenth of the views.
_BURSTS_PER_OFFER = 1 / 500 / DAY
_BURST_FADES = 12 * HOUR
_BURST_SHARE = 0.1

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass
class World:
    chance: np.random.Generator
    steady_demand: Floats
    change_rates: Floats
    bursts: Floats
    burst_height: float

    @classmethod
    def create(cls, seed: int, offers: int, views_per_offer_day: float, *, bursts: bool) -> "World":
        chance = np.random.default_rng(seed)
        views = views_per_offer_day / DAY
        zipf = 1 / np.arange(1, offers + 1)
        steady = zipf / zipf.sum() * offers * views * (1 - _BURST_SHARE * bursts)
        rates = _MEDIAN_CHANGE_RATE * chance.lognormal(0, _CHANGE_RATE_SIGMA, offers)
        height = views * _BURST_SHARE * bursts / (_BURSTS_PER_OFFER * _BURST_FADES)
        return cls(chance, steady, rates, np.zeros(offers), height)

    def advance(self) -> tuple[Floats, Indices, Indices]:
        """The next step's true demand; then the offers that were viewed in it, and how often."""
        offers = len(self.bursts)
        self.bursts *= np.exp(-STEP / _BURST_FADES)
        bursting = self.chance.integers(offers, size=self.chance.poisson(_BURSTS_PER_OFFER * offers * STEP))
        self.bursts[bursting] += self.burst_height * self.chance.exponential(size=len(bursting))
        demand = self.steady_demand + self.bursts
        cumulative = np.cumsum(demand)
        views = self.chance.random(self.chance.poisson(cumulative[-1] * STEP)) * cumulative[-1]
        viewed, counts = np.unique(np.searchsorted(cumulative, views), return_counts=True)
        return demand, viewed, counts

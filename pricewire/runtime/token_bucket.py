"""A token bucket, for budgets and rate limits."""

import math
from dataclasses import dataclass


@dataclass
class TokenBucket:
    rate: float
    """Tokens a second."""
    size: float
    tokens: float
    filled_at: float

    def available(self, now: float) -> int:
        self.tokens = min(self.size, self.tokens + max(0.0, now - self.filled_at) * self.rate)
        self.filled_at = now
        return math.floor(self.tokens)

    def take(self, count: float) -> None:
        self.tokens -= count

    def seconds_to_next(self) -> float:
        return max(0.0, 1 - self.tokens) / self.rate if self.rate else math.inf

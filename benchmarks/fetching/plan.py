"""How long and how large a run is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Plan:
    browser: Path
    seconds: float = 8
    """For which Pricewire is timed at each piece of work."""
    peer_seconds: float = 6
    """For which a peer is timed at each concurrency."""
    warm_up: float = 1
    concurrency: int = 128
    """Pricewire's most requests at once to a shop."""
    offers: int = 500
    """The fewest products that are visited, and then revisited, at a busy shop."""
    shops: int = 200
    rounds: int = 12
    """Of the shopper's checks, after the first."""
    new_shops: int = 40
    files: int = 20
    idle_seconds: int = 180
    renders: int = 2000
    peers: bool = True
    sweep: bool = True
    profile: Path | None = None


QUICK: dict[str, Any] = {
    "seconds": 1.5,
    "peer_seconds": 1.5,
    "warm_up": 0.3,
    "offers": 24,
    "shops": 14,
    "rounds": 2,
    "new_shops": 6,
    "idle_seconds": 75,
    "renders": 40,
    "sweep": False,
}

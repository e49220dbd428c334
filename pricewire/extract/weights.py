"""The trained weights of the signals. `training/prices.py` makes them."""

import json
from functools import cache
from importlib.resources import files

Signals = dict[str, float]
"""The signals that apply, each with a strength from 0 to 1."""


@cache
def weights(model: str) -> dict[str, float]:
    trained: dict[str, dict[str, float]] = json.loads((files(__package__) / "data" / "weights.json").read_bytes())
    return trained[model]


def weigh(model: str, signals: Signals) -> float:
    known = weights(model)
    return sum([known[name] * strength for name, strength in signals.items()])

"""Weighs signals."""

from pricewire.extract.features.signals import PAGE_SIGNALS, PRICE_SIGNALS

Signals = dict[str, float]
"""The signals that apply, each with a strength from 0 to 1."""

WEIGHTS = {
    model: {name: signal.weight for name, signal in signals.items()}
    for model, signals in (("price", PRICE_SIGNALS), ("page", PAGE_SIGNALS))
}


def weigh(model: str, signals: Signals) -> float:
    weights = WEIGHTS[model]
    return sum([weights[name] * strength for name, strength in signals.items()])

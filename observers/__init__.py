"""Acts on price events: alerts, comparison, the live feed and your own."""

from typing import TYPE_CHECKING

from pricewire.core.messages.prices import PriceEvent

if TYPE_CHECKING:
    from pricewire.observers.runner import ObserverRunner

__all__ = ["ObserverRunner", "PriceEvent"]


def __getattr__(name: str) -> object:
    # Late, so that `pricewire match` and a user's observer do not load the database and HTTP libraries.
    if name != "ObserverRunner":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pricewire.observers.runner import ObserverRunner

    return ObserverRunner

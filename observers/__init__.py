"""Acts on price events: alerts, comparison, the live feed and a user's own observers."""

from pricewire.core.messages.prices import PriceEvent

__all__ = ["PriceEvent"]

"""The bus: one interface over the embedded log and Kafka."""

from pricewire.bus.interface import Bus, ConsumerLag, Handler

__all__ = ["Bus", "ConsumerLag", "Handler"]

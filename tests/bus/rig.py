from decimal import Decimal

from pricewire.core import clock
from pricewire.core.messages.prices import PRICE_CHANGED, PriceEvent
from tests.support import eventually


def event(offer_id, sequence=1, **fields):
    return PriceEvent(
        id=f"{offer_id}-{sequence}",
        type=PRICE_CHANGED,
        offer_id=offer_id,
        sequence=sequence,
        url=f"https://shop.example/{offer_id}",
        shop="shop.example",
        at=clock.to_datetime(1_800_000_000),
        price=Decimal("19.90"),
        currency="EUR",
        availability=None,
        **fields,
    )


class Inbox(list):
    """A handler that keeps what it is given."""

    async def __call__(self, messages):
        self.extend(messages)

    @property
    def ids(self):
        return [message.id for message in self]

    async def has(self, *ids):
        await eventually(lambda: set(ids) <= set(self.ids))

    def sequences(self, offer_id):
        return [message.sequence for message in self if message.offer_id == offer_id]


async def lags_become(bus, **expected):
    async def reached():
        return {lag.consumer: lag.lag for lag in await bus.lags()} == expected

    await eventually(reached)

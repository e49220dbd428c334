"""A test in the fetcher's place: it takes real leases from the real scheduler, and says what they found."""

from decimal import Decimal

from pricewire.bus.topics import RESULTS
from pricewire.core import clock
from pricewire.core.control import ReportRobots, ReportSent, TakeLeases
from pricewire.core.messages.leases import Robots
from pricewire.core.reading import Reading
from pricewire.core.urls import canonical_url
from pricewire.runtime.roles import Role
from tests.support import eventually

WITHOUT_FETCHER = tuple(role for role in Role if role is not Role.FETCHER)


def reading(price=None, **fields):
    usual = {"status": "ok", "currency": "EUR", "availability": "in_stock", "via": "http"} if price else {}
    return Reading(price=price and Decimal(price), **usual | fields)


class ScriptedFetcher:
    def __init__(self, client, name="scripted"):
        self.client, self.node, self.name = client, client.node, name
        self.control = client.node.scheduler.control

    async def take(self, most=1, wait=30):
        leases = await self.control.call(TakeLeases(fetcher=self.name, limit=most, wait=wait))
        for lease in leases:
            if lease.permit.robots is None:
                await self.control.call(ReportRobots(token=lease.token, shop=lease.shop, robots=Robots()))
            await self.control.call(ReportSent(token=lease.token))
        return leases

    async def take_one(self):
        (lease,) = await self.take()
        return lease

    async def answer(self, lease, found, **findings):
        found = found.model_copy(update={"url": lease.url, "checked_at": clock.to_datetime(lease.lent_at)})
        result = lease.answer(found, **findings)
        await self.node.bus.publish(RESULTS, [result])
        return result

    async def settled(self):
        """Wait until every consumer has handled every message."""

        async def caught_up():
            return not any(consumer.lag for consumer in await self.node.bus.lags())

        await eventually(caught_up)

    async def check(self, url, found, **findings):
        """One whole check of `url`, which must be the only thing due."""
        await self.client.browse(url, max_age=0)
        lease = await self.take_one()
        assert lease.url == canonical_url(url)
        result = await self.answer(lease, found, **findings)
        await self.settled()
        return result

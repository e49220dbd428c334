"""A real fetcher with the least of a scheduler: it lends what a test asks for, and keeps what the results say."""

import asyncio
import itertools
import time
from contextlib import asynccontextmanager

from pricewire.core.control import (
    Directive,
    Heartbeat,
    HeartbeatReply,
    ReleaseLeases,
    ReportRobots,
    ReportSent,
    ShopOnHold,
    TakeLeases,
    TakePermit,
)
from pricewire.core.messages.leases import LastReading, Lease, LeasePurpose, Permit
from pricewire.core.settings import Settings
from pricewire.core.urls import canonical_url, shop_of
from pricewire.fetcher.service import Fetcher
from pricewire.runtime.tasks import running


class Rig:
    def __init__(self):
        self.directive = Directive.RUN
        self.paced = False
        self.is_on_hold = False
        self.robots = {}
        self.cache_entries = {}
        self.last = {}
        self.calls = []
        self.released = []
        self.beats = []
        self._queue = asyncio.Queue()
        self._results = {}
        self._numbers = itertools.count(1)

    async def fetch(self, url, **fields):
        url, number = canonical_url(url), next(self._numbers)
        known = {"purpose": LeasePurpose.PRICE, "cache_entry": self.cache_entries.get(url), "last": self.last.get(url)}
        lease = Lease(
            token=str(number),
            sequence=number,
            url=url,
            shop=shop_of(url),
            lent_at=time.time(),
            permit=self._permit(url),
            **known | fields,
        )
        result = self._results[lease.token] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(lease)
        return await result

    async def read(self, url, **fields):
        return (await self.fetch(url, **fields)).reading

    async def publish(self, results):
        for result in results:
            result = type(result).model_validate_json(result.model_dump_json())
            if result.cache_entry is not None:
                self.cache_entries[result.url] = result.cache_entry
            if result.reading.status.succeeded:
                self.last[result.url] = LastReading(**result.reading.model_dump())
            self._results.pop(result.token).set_result(result)

    async def call(self, call):
        match call:
            case TakeLeases():
                return [await self._queue.get()]
            case Heartbeat():
                self.beats.append(call)
                return HeartbeatReply(directive=self.directive, next_beat=0.2)
            case TakePermit() if self.is_on_hold:
                raise ShopOnHold("the shop has asked us to wait")
            case TakePermit():
                self.calls.append(("permit", call.url))
                return self._permit(call.url)
            case ReportSent():
                self.calls.append(("sent", call.token))
            case ReportRobots():
                self.calls.append(("robots", call.shop))
                self.robots[call.shop] = call.robots
            case ReleaseLeases():
                self.released += call.tokens
        return None

    def _permit(self, url):
        return Permit(robots=self.robots.get(shop_of(url)), paced=self.paced)


def loopback_settings(**settings):
    return Settings(**{"allow_networks": "127.0.0.1/32"} | settings)


@asynccontextmanager
async def open_rig(rig=None, **settings):
    rig = rig or Rig()
    async with running(Fetcher(loopback_settings(**settings), rig, rig.publish).run()):
        yield rig


async def read_rightly(rig, shop, products):
    """Check each product in turn, and give the tier of each reading. Any that is not the truth fails the test."""
    tiers = []
    for product in products:
        reading = await rig.read(shop.url(product))
        assert (reading.price, reading.currency, reading.availability) == shop.truth(product), (reading, tiers)
        assert reading.title == product.title
        tiers.append(reading.via.value)
    return tiers


async def learned(rig, shop, tier="replay"):
    """Read two products twice: by a render, and then by `tier`. Returns them."""
    products = shop.products[:2]
    assert await read_rightly(rig, shop, products * 2) == ["browser", "browser", tier, tier]
    return products

"""Checking all of a shop's offers, and comparing what is stored with what its pages show."""

from contextlib import asynccontextmanager

from sqlalchemy import select

from pricewire.storage.offers import OFFER_READINGS
from pricewire.storage.tables.ingest import history
from tests.support import eventually


async def until_idle(api):
    async def idle():
        # A check ends in a message, and a message can ask for a check, so the queue is asked about twice.
        first = await api.get("/v1/status")
        consumers = (await api.get("/v1/consumers"))["consumers"]
        last = await api.get("/v1/status")
        return first == last and not (last["queued"] or last["leased"] or any(one["lag"] for one in consumers))

    await eventually(idle, 150)


class Rounds:
    def __init__(self, api, shop):
        self.api, self.shop = api, shop

    async def recheck(self, urls=None):
        """Returns the requests that the shop got."""
        self.shop.requests.clear()
        await self.api.post("/v1/offers/refresh", {"urls": urls or await self._known()})
        await until_idle(self.api)
        return list(self.shop.requests)

    async def stored(self):
        rows = await self.api.node.database.read(lambda connection: connection.execute(OFFER_READINGS).all())
        return {int(row.url.rpartition("-")[2]): row for row in rows}

    async def wrong(self):
        """The numbers of the items whose stored price or stock is not the page's."""
        shown = {
            n: (item.price, "in_stock" if item.in_stock else "out_of_stock") for n, item in self.shop.items.items()
        }
        stored = await self.stored()
        return [n for n, row in stored.items() if n in shown and (f"{row.price:.2f}", row.availability) != shown[n]]

    async def points(self):
        return len(await self.api.node.database.read(lambda connection: connection.execute(select(history)).all()))

    async def details(self):
        return await self.api.get(f"/v1/shops/{self.shop.name}")

    async def _known(self):
        return [row.url for row in (await self.stored()).values()]


@asynccontextmanager
async def tracking(server, shop, numbers=None):
    """The shop's items, or some of them, tracked and read once."""
    async with shop.open(), server as api:
        await api.call("PATCH", "/v1/offers", [{"url": shop.url(n), "tracked": True} for n in numbers or shop.items])
        await until_idle(api)
        yield Rounds(api, shop)


def pages_among(requests):
    return sorted(int(path.rpartition("-")[2]) for path in requests if path.startswith("/products/"))

"""What has been learned of how to read each shop, shared by all fetchers."""

from collections.abc import Sequence

from sqlalchemy import Connection

from pricewire.core.bus import Bus
from pricewire.core.database import Database
from pricewire.core.messages.leases import Result
from pricewire.core.messages.recipes import RecipeBrief
from pricewire.core.settings import Settings


class RecipeBook:
    """The leading scheduler's. It is made anew whenever a scheduler takes the lead."""

    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus

    async def load(self, shop: str | None = None) -> None:
        """Read all shops' recipes, or one shop's again after a `SHOP_CHANGED` signal."""

    def brief(self, url: str, shop: str, now: float) -> RecipeBrief | None:
        """What a lease for this page should carry."""
        return None

    def learn(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        """Apply the results' lessons, in the transaction that closes their leases."""

    async def run(self) -> None:
        """Periodic work, until cancelled."""

"""The observers' role: each observer is a consumer of its own, so none waits for another."""

import structlog

from pricewire.bus import Bus
from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core.settings import Settings
from pricewire.observers.alerts.service import AlertObserver
from pricewire.observers.comparison.service import ComparisonObserver
from pricewire.observers.feed import FeedObserver
from pricewire.observers.plugins import PluginHandler, load_observers
from pricewire.runtime.tasks import run_together
from pricewire.storage.database import Database

log = structlog.get_logger()
_BUILT_IN = ("alerts", "comparison", "feed")


class ObserverRunner:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._settings = settings
        self._database = database
        self._bus = bus

    async def run(self) -> None:
        installed = load_observers(taken=_BUILT_IN)
        log.debug("observers starting", names=[*_BUILT_IN, *installed])
        await run_together(
            AlertObserver(self._settings, self._database, self._bus).run(),
            ComparisonObserver(self._settings, self._database, self._bus).run(),
            FeedObserver(self._settings, self._database, self._bus).run(),
            *(
                self._bus.consume(PRICE_EVENTS, f"observer.{name}", PluginHandler(own, self._database))
                for name, own in installed.items()
            ),
        )

"""A user's own observers, found through the `pricewire.observers` entry points."""

import asyncio
import inspect
from collections.abc import Collection
from importlib.metadata import entry_points
from typing import Protocol

import structlog

from pricewire.core.messages.prices import PriceEvent
from pricewire.storage.database import Database

log = structlog.get_logger()
ENTRY_POINT_GROUP = "pricewire.observers"


class Observer(Protocol):
    """What a user's observer must be: a class that takes no arguments and has this method, plain or `async`."""

    def on_event(self, event: PriceEvent, /) -> object:
        """Called at least once for each event, one at a time, in order for each offer."""


def load_observers(taken: Collection[str]) -> dict[str, Observer]:
    """The installed observers by name. One that cannot start is reported and left out."""
    found: dict[str, Observer] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            if entry.name.partition(".")[0] in taken or entry.name in found:
                raise ValueError("another observer has this name")
            observer = entry.load()()
            if not callable(getattr(observer, "on_event", None)):
                raise TypeError("it has no method on_event(event)")
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            log.error("observer not started", observer=entry.name, entry_point=entry.value, cause=cause)
        else:
            found[entry.name] = observer
    return found


class PluginHandler:
    """A bus handler that gives an observer the events of each batch singly."""

    def __init__(self, observer: Observer, database: Database) -> None:
        self._observer = observer
        self._database = database
        # The bus offers a failed batch again, and the events before the failure need not be repeated.
        self._handled: set[str] = set()

    async def __call__(self, events: list[PriceEvent]) -> None:
        await self._database.on_disk()
        for event in events:
            if event.id not in self._handled:
                await self._tell(event)
                self._handled.add(event.id)
        self._handled.difference_update(event.id for event in events)

    async def _tell(self, event: PriceEvent) -> None:
        on_event = self._observer.on_event
        try:
            if inspect.iscoroutinefunction(on_event):
                await on_event(event)
            elif inspect.isawaitable(answer := await asyncio.to_thread(on_event, event)):
                await answer
        except SystemExit as error:
            raise RuntimeError(f"the observer called exit({error.code!r})") from None

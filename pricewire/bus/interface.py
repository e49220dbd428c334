from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from pricewire.bus.topics import M, Payload, Topic, WakeUpSignal
from pricewire.storage.transactions import after_commit

Handler = Callable[[list[M]], Awaitable[object]]
WriteJob = Callable[[Connection, list[M]], object]


class ConsumerLag(BaseModel):
    consumer: str
    topic: str
    lag: int
    """Messages that it has yet to handle."""


class Bus(ABC):
    """Topics with named consumers. Delivery is at least once, and in order for each key."""

    installation: str | None = None
    """The name that marks our messages in Kafka. None for the embedded log, which no other process can reach."""

    def __init__(self) -> None:
        self._listeners: defaultdict[str, list[Callable[[Any], object]]] = defaultdict(list)

    @abstractmethod
    async def publish(self, topic: Topic[M], messages: Sequence[M]) -> None:
        """Return once the messages are durable."""

    @abstractmethod
    def stage(self, connection: Connection, topic: Topic[M], messages: Sequence[M]) -> None:
        """Within a `Database.write` job: publish the messages if, and only if, the transaction commits."""

    @abstractmethod
    async def consume(
        self,
        topic: Topic[M],
        consumer: str,
        handler: Handler[M],
        job: WriteJob[M] | None = None,
        *,
        urgent: bool = True,
    ) -> None:
        """Pass batches to `handler` until cancelled, from the consumer's saved position or else from the beginning.

        A consumer's name must be unique across all topics. If the handler raises `Unavailable`, the batch is retried. A
        message that keeps raising anything else becomes a dead letter.

        `job` is the handler's work as a database job. A bus may run that in the publisher's transaction instead.
        For a consumer that is not `urgent`, a bus may let messages collect for a moment, which saves commits.
        """

    @abstractmethod
    async def lags(self) -> list[ConsumerLag]: ...

    @abstractmethod
    async def rewind(self, consumer: str, to: float) -> None:
        """Have a consumer read again all that is kept from the time `to` on."""

    @abstractmethod
    async def forget(self, consumer: str) -> None:
        """Drop the position of a consumer that runs no more, so that nothing is kept for it."""

    @abstractmethod
    async def run(self) -> None:
        """Do the bus's own background work until cancelled."""

    def signal(self, signal: WakeUpSignal[Payload], payload: Payload) -> None:
        """Tell every listener, without waiting."""
        self._call_listeners(signal.name, payload)

    def signal_on_commit(self, connection: Connection, signal: WakeUpSignal[Payload], payload: Payload) -> None:
        after_commit(connection, lambda: self.signal(signal, payload))

    @contextmanager
    def listening(self, signal: WakeUpSignal[Payload], listener: Callable[[Payload], object]) -> Iterator[None]:
        self._listeners[signal.name].append(listener)
        try:
            yield
        finally:
            self._listeners[signal.name].remove(listener)

    def _call_listeners(self, signal: str, payload: object) -> None:
        for listener in list(self._listeners[signal]):
            listener(payload)

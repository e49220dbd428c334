"""Passing messages to a consumer's handler, so that none is lost and a bad one blocks no other."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import structlog
from pydantic import ValidationError
from sqlalchemy import Connection, delete, select

from pricewire.bus.interface import Bus, Handler
from pricewire.bus.topics import RETRY_ASKED, M, Topic
from pricewire.core import clock
from pricewire.core.errors import Unavailable
from pricewire.runtime import metrics
from pricewire.storage.database import Database
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.bus import dead_letters

log = structlog.get_logger()
Answer = TypeVar("Answer")
_PAUSES_BEFORE_TRIES = (0, 0.05, 0.25)


async def retry_until_available(work: Callable[[], Awaitable[Answer]]) -> Answer:
    """Call `work` again, with back-off, for as long as it raises `Unavailable`."""
    pause = 0.1
    while True:
        try:
            return await work()
        except Unavailable as error:
            log.warning("waiting to try again", cause=str(error), seconds=pause)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 3.0)


class MessageProcessor(Generic[M]):
    """Decodes one consumer's messages, calls its handler, and stores as dead letters those that keep failing."""

    def __init__(self, database: Database, topic: Topic[M], consumer: str, handler: Handler[M]) -> None:
        self._database = database
        self._topic = topic
        self._consumer = consumer
        self._handler = handler
        self._one_at_a_time = asyncio.Lock()
        self._consumed = metrics.CONSUMED.labels(consumer)

    async def deliver(self, items: Sequence[M | bytes]) -> None:
        """Return once each message, given as a model or as bytes, has been handled or stored as a dead letter."""
        messages = []
        for item in items:
            try:
                messages.append(self._topic.decode(item) if isinstance(item, bytes) else item)
            except ValidationError as error:
                fault = error.errors()[0]
                assert isinstance(item, bytes)
                await self.dead_letter(item, f"malformed: {'.'.join(map(str, fault['loc']))} {fault['msg']}")
        async with self._one_at_a_time:
            if len(messages) == 1 or (messages and await self._failure(messages)):
                for message in messages:
                    await self._deliver_alone(message)
        self._consumed.inc(len(items))

    async def dead_letter(self, body: bytes, cause: str) -> None:
        log.error("message became a dead letter", consumer=self._consumer, cause=cause)
        metrics.DEAD_LETTERS.labels(self._consumer).inc()
        cause = cause[:1000].encode(errors="replace").decode().replace("\0", "")
        row = {"consumer": self._consumer, "topic": self._topic.name, "at": clock.now(), "cause": cause, "body": body}
        await retry_until_available(lambda: self._database.write(self._keep, row))

    async def retry_when_asked(self, bus: Bus) -> None:
        """Deliver again the dead letters that an operator has marked."""
        asked = asyncio.Event()
        with bus.listening(RETRY_ASKED, lambda consumer: asked.set() if consumer == self._consumer else None):
            while True:
                asked.clear()
                for letter_id, body in await retry_until_available(lambda: self._database.read(self._marked)):
                    await self.deliver([body])
                    with suppress(Unavailable):
                        await self._database.write(_forget, letter_id)
                with suppress(TimeoutError):
                    async with asyncio.timeout(clock.MINUTE):
                        await asked.wait()

    def _keep(self, connection: Connection, letter: dict[str, Any]) -> None:
        insert_rows(connection, dead_letters, [letter])

    def _marked(self, connection: Connection) -> list[tuple[int, bytes]]:
        mine = (dead_letters.c.consumer == self._consumer) & dead_letters.c.retry_asked_at.is_not(None)
        query = select(dead_letters.c.id, dead_letters.c.body).where(mine).order_by(dead_letters.c.id)
        return [(row.id, row.body) for row in connection.execute(query)]

    async def _deliver_alone(self, message: M) -> None:
        for pause in _PAUSES_BEFORE_TRIES:
            if pause:
                await asyncio.sleep(pause)
            if (error := await self._failure([message])) is None:
                return
        await self.dead_letter(self._topic.encode(message), f"{type(error).__name__}: {error}")

    async def _failure(self, messages: list[M]) -> Exception | None:
        try:
            await retry_until_available(lambda: self._handler(messages))
        except Exception as error:
            log.debug("handler failed", consumer=self._consumer, exc_info=error)
            return error
        return None


def _forget(connection: Connection, letter_id: int) -> None:
    connection.execute(delete(dead_letters).where(dead_letters.c.id == letter_id))

"""Signals between processes, by PostgreSQL's LISTEN and NOTIFY."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import orjson
import structlog
from sqlalchemy import URL

from pricewire.core.errors import Unavailable
from pricewire.core.messages.base import new_id
from pricewire.runtime.tasks import run_together
from pricewire.storage.postgres import PostgresSession, open_session

log = structlog.get_logger()
_MAX_PAYLOAD_BYTES = 7900  # PostgreSQL takes 8000 bytes
_MAX_UNSENT = 10_000
_RECONNECT_AFTER = 0.25
_SEND = "SELECT pg_notify('pricewire', payload) FROM json_array_elements_text(%s::json) AS payload"


class PostgresNotifier:
    def __init__(self, url: URL, on_signal: Callable[[str, object], None]) -> None:
        self._url = url
        self._on_signal = on_signal
        self._name = new_id()
        self._unsent: deque[str] = deque(maxlen=_MAX_UNSENT)
        self._wake = asyncio.Event()
        self.listening = asyncio.Event()

    def send(self, signal: str, payload: object) -> None:
        self._unsent.extend(self._packed(signal, payload))
        self._wake.set()

    async def run(self) -> None:
        while True:
            with suppress(Unavailable):
                async with (
                    open_session(self._url) as listening,
                    open_session(self._url, synchronous_commit="off") as sending,
                ):
                    await run_together(self._listen(listening), self._send_forever(sending))
            await asyncio.sleep(_RECONNECT_AFTER)

    async def flush(self) -> None:
        """Send the queued signals, so that a command which exits right after its write still wakes the others."""
        if self._unsent:
            with suppress(Unavailable):
                async with open_session(self._url) as session:
                    await self._send_unsent(session)

    async def _listen(self, session: PostgresSession) -> None:
        await session.execute("LISTEN pricewire")
        self.listening.set()
        async for notification in session.notifies():
            try:
                sender, signal, payload = orjson.loads(notification.payload)
                if sender != self._name:
                    self._on_signal(signal, payload)
            except Exception:
                log.exception("a signal could not be handled")

    async def _send_forever(self, session: PostgresSession) -> None:
        while True:
            self._wake.clear()
            await self._send_unsent(session)
            await self._wake.wait()

    async def _send_unsent(self, session: PostgresSession) -> None:
        if sending := list(self._unsent):
            self._unsent.clear()
            try:
                await session.execute(_SEND, [orjson.dumps(sending).decode()])
            except BaseException:
                self._unsent.extendleft(reversed(sending))
                raise

    def _packed(self, signal: str, payload: object) -> Iterator[str]:
        """The signal as NOTIFY payloads. A list that is too long for one is split."""
        packed = orjson.dumps([self._name, signal, payload])
        if len(packed) <= _MAX_PAYLOAD_BYTES:
            yield packed.decode()
        elif isinstance(payload, list) and len(payload) > 1:
            yield from self._packed(signal, payload[: len(payload) // 2])
            yield from self._packed(signal, payload[len(payload) // 2 :])

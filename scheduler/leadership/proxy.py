"""Routing calls to the scheduler that leads at the moment, in this process or in another."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import ClientSession

from pricewire.core.control import Answer, Call, Control, NoLeader
from pricewire.core.settings import Settings
from pricewire.net.remote_control import PendingCalls, RemoteControl, open_http
from pricewire.runtime.home import admin_key
from pricewire.scheduler.leadership.election import LeaderTerm, find_leader
from pricewire.scheduler.leadership.leader import Leader
from pricewire.storage.database import Database
from pricewire.storage.engines import is_cluster

_LOOKUP_INTERVAL = 1.0
_RETRY_INTERVAL = 0.2


class LocalLeader:
    """`Control` for the leader in this process. A call starts and returns only while the leader's term is confirmed."""

    def __init__(self, leader: Leader, term: LeaderTerm) -> None:
        self._leader = leader
        self.term = term
        self.pending = PendingCalls()

    async def call(self, call: Call[Answer]) -> Answer:
        async with self.pending.track():
            await self.term.confirm()
            answer: Answer = await self._leader.answer(call)
            await self.term.confirm()
            return answer


class LeaderProxy:
    """Passes each call to a `LocalLeader` or a `RemoteControl`, and retries it while the leader changes."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._shared = is_cluster(settings)
        self._local: LocalLeader | None = None
        self._http: ClientSession | None = None
        self._remote: RemoteControl | None = None
        self._known_leader: tuple[int, str | None] = (0, None)
        self._looked_up_at = 0.0
        self._changed = asyncio.Event()

    async def call(self, call: Call[Answer]) -> Answer:
        deadline = None
        while True:
            try:
                return await (self._local or await self._find_leader()).call(call)
            except NoLeader:
                self._looked_up_at = 0.0
                deadline = deadline or time.monotonic() + call.failover_wait
                if not self._shared or time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(_RETRY_INTERVAL)

    async def until(self, *, leading: bool) -> None:
        """Wait until this process leads, or until it no longer does."""
        while (self._local is not None) != leading:
            self._changed.clear()
            await self._changed.wait()

    @contextmanager
    def routing_to(self, leader: Leader, term: LeaderTerm) -> Iterator[None]:
        """Give calls to this process's own leader. At the end of the block, abort those that it has not answered."""
        local = self._local = LocalLeader(leader, term)
        self._set_remote(0, None)
        self._changed.set()
        try:
            yield
        finally:
            self._local = None
            self._changed.set()
            local.pending.abort()

    def local(self, epoch: int) -> Control:
        """This process's leader, for a call that another scheduler has forwarded to the leader of `epoch`."""
        if self._local is None or self._local.term.epoch != epoch:
            raise NoLeader("the leader has changed")
        return self._local

    async def close(self) -> None:
        self._shared = False
        self._set_remote(0, None)
        if self._http:
            await self._http.close()

    async def _find_leader(self) -> Control:
        if self._shared and time.monotonic() - self._looked_up_at > _LOOKUP_INTERVAL:
            found = await self._database.read(find_leader)
            self._looked_up_at = time.monotonic()
            if self._shared and found != self._known_leader:
                self._set_remote(*found)
        if (control := self._local or self._remote) is None:
            raise NoLeader("no scheduler leads at the moment")
        return control

    def _set_remote(self, epoch: int, address: str | None) -> None:
        if self._remote:
            self._remote.pending.abort()
        self._known_leader, self._remote = (epoch, address), None
        if address:
            self._http = self._http or open_http()
            self._remote = RemoteControl(self._http, lambda: [address], admin_key(self._settings), epoch)

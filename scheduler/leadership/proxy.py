"""One `Control` for a process's whole life, which goes to whichever scheduler leads at the time."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from aiohttp import ClientSession

from pricewire.core.control import Control, Heartbeat, Orders
from pricewire.core.messages.leases import Lease, Permit, Result, Robots
from pricewire.core.reading import Reading
from pricewire.core.settings import Settings
from pricewire.net.remote_control import Line, NoLeader, RemoteControl, open_http
from pricewire.runtime.home import admin_key
from pricewire.scheduler.leadership.election import Tenure, find_leader
from pricewire.storage.database import Database
from pricewire.storage.engines import is_shared

Answer = TypeVar("Answer")
Call = Callable[[Control], Awaitable[Answer]]
_LOOK_EVERY = 1.0
_TRY_EVERY = 0.2
# Seconds for which a call sits out a change of leader. Fetchers try again by themselves; people should not have to.
_FOR_A_FETCHER = 5.0
_FOR_A_PERSON = 20.0


class _Relayed(ABC):
    @abstractmethod
    async def _pass_on(self, call: Call[Answer], patience: float = _FOR_A_FETCHER) -> Answer: ...

    async def lease(self, fetcher: str, most: int, wait: float) -> list[Lease]:
        return await self._pass_on(lambda control: control.lease(fetcher, most, wait))

    async def heartbeat(self, beat: Heartbeat) -> Orders:
        return await self._pass_on(lambda control: control.heartbeat(beat))

    async def permit(self, token: str, url: str) -> Permit:
        return await self._pass_on(lambda control: control.permit(token, url))

    async def sent(self, token: str) -> None:
        await self._pass_on(lambda control: control.sent(token), 0)

    async def learn_robots(self, token: str, shop: str, robots: Robots) -> None:
        await self._pass_on(lambda control: control.learn_robots(token, shop, robots))

    async def release(self, tokens: Sequence[str]) -> None:
        await self._pass_on(lambda control: control.release(tokens), 0)

    async def check(self, url: str, *, explain: bool = False) -> Result:
        return await self._pass_on(lambda control: control.check(url, explain=explain), _FOR_A_PERSON)

    async def borrow(self, url: str) -> Lease:
        return await self._pass_on(lambda control: control.borrow(url))

    async def adopt(self, url: str, reading: Reading) -> None:
        await self._pass_on(lambda control: control.adopt(url, reading), _FOR_A_PERSON)

    async def leased(self) -> int:
        return await self._pass_on(lambda control: control.leased(), 0)


class _Office(_Relayed):
    """This process's leader. Nothing goes in or comes out while its tenure is in doubt."""

    def __init__(self, leader: Control, tenure: Tenure) -> None:
        self._leader = leader
        self.tenure = tenure
        self.line = Line()

    async def _pass_on(self, call: Call[Answer], patience: float = 0) -> Answer:
        async with self.line.call_until_cut():
            await self.tenure.be_sure()
            answer = await call(self._leader)
            await self.tenure.be_sure()
            return answer


class Switchboard(_Relayed):
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._shared = is_shared(settings)
        self._office: _Office | None = None
        self._http: ClientSession | None = None
        self._remote: RemoteControl | None = None
        self._known_leader: tuple[int, str | None] = (0, None)
        self._looked_at = 0.0
        self._changed = asyncio.Event()

    async def until(self, *, leading: bool) -> None:
        while (self._office is not None) != leading:
            self._changed.clear()
            await self._changed.wait()

    @contextmanager
    def answering(self, leader: Control, tenure: Tenure) -> Iterator[None]:
        """Give calls to this process's own leader, and at the end cut off those that are still with it."""
        office = self._office = _Office(leader, tenure)
        self._turn_to(0, None)
        self._changed.set()
        try:
            yield
        finally:
            self._office = None
            self._changed.set()
            office.line.cut()

    def own(self, epoch: int) -> Control:
        """For a call that another scheduler has passed on."""
        if self._office is None or self._office.tenure.epoch != epoch:
            raise NoLeader("the leader has changed")
        return self._office

    async def close(self) -> None:
        self._shared = False
        self._turn_to(0, None)
        if self._http:
            await self._http.close()

    async def _pass_on(self, call: Call[Answer], patience: float = _FOR_A_FETCHER) -> Answer:
        deadline = None
        while True:
            try:
                return await call(self._office or await self._other_leader())
            except NoLeader:
                self._looked_at = 0.0
                deadline = deadline or time.monotonic() + patience
                if not self._shared or time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(_TRY_EVERY)

    async def _other_leader(self) -> Control:
        if self._shared and time.monotonic() - self._looked_at > _LOOK_EVERY:
            found = await self._database.read(find_leader)
            self._looked_at = time.monotonic()
            if self._shared and found != self._known_leader:
                self._turn_to(*found)
        if (control := self._office or self._remote) is None:
            raise NoLeader("no scheduler leads at the moment")
        return control

    def _turn_to(self, epoch: int, address: str | None) -> None:
        if self._remote:
            self._remote.line.cut()
        self._known_leader, self._remote = (epoch, address), None
        if address:
            self._http = self._http or open_http()
            self._remote = RemoteControl(self._http, lambda: [address], admin_key(self._settings), epoch)

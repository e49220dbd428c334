"""`Control` over HTTP: how a fetcher calls a scheduler, and how a scheduler calls the one that leads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

import aiohttp
import orjson
from pydantic import BaseModel, Field

from pricewire.core.control import Heartbeat, LeaseLost, Orders, ShopOnHold
from pricewire.core.errors import BadInput, PricewireError, SettingsError, Unavailable
from pricewire.core.messages.base import CanonicalUrl, Frozen
from pricewire.core.messages.leases import Lease, Permit, Result, Robots
from pricewire.core.reading import Reading

EPOCH_HEADER = "Pricewire-Epoch"
"""Marks a call that was passed on: only the leader of this epoch may answer it, so none goes round in circles."""
LONGEST_POLL = 60.0
_PROMPT_ANSWER = 10.0
Token = Annotated[str, Field(max_length=200)]


class NoLeader(Unavailable):
    """The call did not reach a scheduler that leads."""


STATUSES: dict[type[PricewireError], int] = {LeaseLost: 410, NoLeader: 421, ShopOnHold: 423}
_ERRORS = {status: error for error, status in STATUSES.items()} | {413: BadInput, 422: BadInput}


class Destination(Frozen):
    """Where a fetcher's results go."""

    installation: str | None = Field(description="For the messages' header. Null if the server does not use Kafka.")
    topic_prefix: str


class LeaseRequest(Frozen):
    fetcher: str = Field(min_length=1, max_length=200)
    most: int = Field(ge=1, le=10_000)
    wait: float = Field(0, ge=0, le=LONGEST_POLL)


class Leases(Frozen):
    leases: list[Lease]
    destination: Destination


class Tokens(Frozen):
    tokens: tuple[Token, ...]


class SentReport(Frozen):
    token: Token


class PermitRequest(Frozen):
    token: Token
    url: str


class RobotsReport(Frozen):
    token: Token
    shop: str = Field(max_length=300, pattern=r"^[!-~]+$")
    robots: Robots


class CheckOrder(Frozen):
    url: CanonicalUrl
    explain: bool = False


class Errand(Frozen):
    url: CanonicalUrl


class Adoption(Frozen):
    url: CanonicalUrl
    reading: Reading


class Line:
    """The calls in progress to one party, which can be cut off together."""

    def __init__(self) -> None:
        self._calls: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def call_until_cut(self) -> AsyncIterator[None]:
        call = asyncio.timeout(None)
        try:
            async with call:
                self._calls.add(call)
                try:
                    yield
                finally:
                    self._calls.discard(call)
        except TimeoutError:
            if not call.expired():
                raise
            raise NoLeader("the scheduler has stopped leading, or has stopped answering") from None

    def cut(self) -> None:
        while self._calls:
            self._calls.pop().reschedule(0)


class RemoteControl:
    """Stays with one of the servers until it fails, and then turns to the next."""

    destination: Destination | None = None
    """As of the latest leases."""

    def __init__(
        self, session: aiohttp.ClientSession, servers: Callable[[], Sequence[str]], key: str, epoch: int | None = None
    ):
        self._session = session
        self._servers = servers
        self._turn = 0
        self._epoch = epoch
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        if epoch is not None:
            self._headers[EPOCH_HEADER] = str(epoch)
        self.line = Line()

    async def find_destination(self) -> Destination:
        self.destination = Destination.model_validate_json(await self._call("leases/destination"))
        return self.destination

    async def lease(self, fetcher: str, most: int, wait: float) -> list[Lease]:
        request = LeaseRequest(fetcher=fetcher, most=most, wait=min(wait, LONGEST_POLL))
        answer = Leases.model_validate_json(await self._call("leases", request, request.wait + _PROMPT_ANSWER))
        self.destination = answer.destination
        return answer.leases

    async def heartbeat(self, beat: Heartbeat) -> Orders:
        return Orders.model_validate_json(await self._call("leases/heartbeat", beat))

    async def permit(self, token: str, url: str) -> Permit:
        # A shop may keep it waiting for any time. A server that hangs is found out by the heartbeats.
        return Permit.model_validate_json(await self._call("leases/permit", PermitRequest(token=token, url=url), None))

    async def sent(self, token: str) -> None:
        await self._call("leases/sent", SentReport(token=token))

    async def learn_robots(self, token: str, shop: str, robots: Robots) -> None:
        await self._call("leases/robots", RobotsReport(token=token, shop=shop, robots=robots))

    async def release(self, tokens: Sequence[str]) -> None:
        await self._call("leases/release", Tokens(tokens=tuple(tokens)))

    async def check(self, url: str, *, explain: bool = False) -> Result:
        return Result.model_validate_json(await self._call("leader/check", CheckOrder(url=url, explain=explain), None))

    async def borrow(self, url: str) -> Lease:
        return Lease.model_validate_json(await self._call("leader/borrow", Errand(url=url), None))

    async def adopt(self, url: str, reading: Reading) -> None:
        await self._call("leader/adopt", Adoption(url=url, reading=reading))

    async def leased(self) -> int:
        return int(await self._call("leader/leased"))

    async def _call(self, path: str, body: BaseModel | None = None, seconds: float | None = _PROMPT_ANSWER) -> bytes:
        servers, turn = self._servers(), self._turn
        if not servers:
            raise NoLeader("no scheduler has left its address in the data folder, and PRICEWIRE_SERVER is not set")
        server = servers[turn % len(servers)]
        request = self._session.request(
            "GET" if body is None else "POST",
            f"{server}/v1/{path}",
            data=None if body is None else body.model_dump_json(),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(seconds, sock_connect=3),
            allow_redirects=False,
        )
        try:
            async with self.line.call_until_cut(), request as response:
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self._turn = max(self._turn, turn + 1)
            if isinstance(error, TimeoutError):
                self.line.cut()
            raise NoLeader(f"no scheduler answers at {server} ({str(error) or 'timed out'})") from None
        if response.status >= 500:
            self._turn = max(self._turn, turn + 1)
        if response.status >= 300:
            raise self._error(server, response.status, answer)
        return answer

    def _error(self, server: str, status: int, answer: bytes) -> PricewireError:
        try:
            detail = str(orjson.loads(answer)["detail"])
        except (ValueError, KeyError, TypeError):
            return Unavailable(f"{server} answered {status}, and not as Pricewire does")
        if status in (401, 403) and self._epoch is not None:
            return Unavailable(f"the leader at {server} has another admin key; give all the same PRICEWIRE_API_KEY")
        if status in (401, 403):
            return SettingsError(f"{server} refuses PRICEWIRE_API_KEY: {detail}")
        return _ERRORS.get(status, Unavailable)(detail)


def open_http() -> aiohttp.ClientSession:
    # No limit: every lease may be waiting for a permit, and a heartbeat must not queue behind them.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())

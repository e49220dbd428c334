"""`Control` over HTTP: how a fetcher calls a scheduler, and how a scheduler calls the one that leads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import aiohttp
import orjson

from pricewire.core.control import Answer, Call, LeaseLost, NoLeader, ShopOnHold, TakeLeases, answer_adapter
from pricewire.core.errors import BadInput, PricewireError, SettingsError, Unavailable
from pricewire.core.messages.base import FrozenModel

EPOCH_HEADER = "Pricewire-Epoch"
"""Marks a forwarded call. Only the leader of this epoch may answer it, so no call is forwarded twice."""
DESTINATION_HEADER = "Pricewire-Destination"
"""On every answer: the server's `ResultDestination`, as JSON."""
STATUSES: dict[type[PricewireError], int] = {LeaseLost: 410, NoLeader: 421, ShopOnHold: 423}
_ERRORS = {status: error for error, status in STATUSES.items()} | {413: BadInput, 422: BadInput}
_ANSWER_TIMEOUT = 10.0


class ResultDestination(FrozenModel):
    """Where in Kafka a fetcher's results go."""

    installation: str | None
    """For the messages' header. None if the server does not use Kafka."""
    topic_prefix: str


class PendingCalls:
    """The calls in progress to one leader, which can be aborted together when it stops leading."""

    def __init__(self) -> None:
        self._calls: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def track(self) -> AsyncIterator[None]:
        """Around one call. It raises `NoLeader` if `abort` comes first."""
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

    def abort(self) -> None:
        while self._calls:
            self._calls.pop().reschedule(0)


class RemoteControl:
    """Sends calls to one of the servers until that fails, and then to the next."""

    destination: ResultDestination | None = None
    """As of the latest answer."""

    def __init__(
        self, session: aiohttp.ClientSession, servers: Callable[[], Sequence[str]], key: str, epoch: int | None = None
    ):
        self._session = session
        self._servers = servers
        self._failovers = 0
        self._epoch = epoch
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        if epoch is not None:
            self._headers[EPOCH_HEADER] = str(epoch)
        self.pending = PendingCalls()

    async def call(self, call: Call[Answer]) -> Answer:
        servers, failovers = self._servers(), self._failovers
        if not servers:
            raise NoLeader("no scheduler has left its address in the data folder, and PRICEWIRE_SERVER is not set")
        server = servers[failovers % len(servers)]
        request = self._session.post(
            f"{server}/v1/{call.path}",
            data=call.model_dump_json(),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(_timeout(call), sock_connect=3),
            allow_redirects=False,
        )
        try:
            async with self.pending.track(), request as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self._failovers = max(self._failovers, failovers + 1)
            if isinstance(error, TimeoutError):
                self.pending.abort()
            raise NoLeader(f"no scheduler answers at {server} ({str(error) or 'timed out'})") from None
        if response.status >= 500:
            self._failovers = max(self._failovers, failovers + 1)
        if response.status >= 300 or DESTINATION_HEADER not in response.headers:
            raise self._error(server, response.status, body)
        self.destination = ResultDestination.model_validate_json(response.headers[DESTINATION_HEADER])
        answer: Answer = answer_adapter(type(call)).validate_json(body)
        return answer

    def _error(self, server: str, status: int, body: bytes) -> PricewireError:
        try:
            detail = str(orjson.loads(body)["detail"])
        except (ValueError, KeyError, TypeError):
            return Unavailable(f"{server} answered {status}, and does not seem to be a Pricewire server")
        if status in (401, 403) and self._epoch is not None:
            return Unavailable(f"the leader at {server} has another admin key; give all the same PRICEWIRE_API_KEY")
        if status in (401, 403):
            return SettingsError(f"{server} refuses PRICEWIRE_API_KEY: {detail}")
        return _ERRORS.get(status, Unavailable)(detail)


def _timeout(call: Call[Answer]) -> float | None:
    if isinstance(call, TakeLeases):
        return call.wait + _ANSWER_TIMEOUT
    # If the server hangs during a call without a timeout, a heartbeat times out and aborts that call too.
    return None if call.may_block else _ANSWER_TIMEOUT


def open_http() -> aiohttp.ClientSession:
    # No limit: every lease may be waiting for a permit, and a heartbeat must not queue behind them.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())

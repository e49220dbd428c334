"""The calls that the leading scheduler answers, and `Control`, the interface through which they are made.

`LocalLeader` implements it inside the leader's process, and `RemoteControl` over HTTP. To add a call, define its class
here, list it in `CALLS`, and answer it in `Leader.answer`.
"""

from enum import StrEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import Field, TypeAdapter

from pricewire.core.errors import PricewireError, Unavailable
from pricewire.core.messages.base import CanonicalUrl, FrozenModel
from pricewire.core.messages.bulk import BulkEntry
from pricewire.core.messages.leases import Lease, Permit, Result, Robots
from pricewire.core.reading import Reading

Answer = TypeVar("Answer")
Token = Annotated[str, Field(max_length=200)]


class NoLeader(Unavailable):
    """The call did not reach a scheduler that leads."""


class LeaseLost(PricewireError):
    """The lease has expired or its scheduler has gone. The work will be lent again, so drop it."""


class ShopOnHold(PricewireError):
    """The shop is paused, or has asked us to wait for longer than a lease should be held."""


class Directive(StrEnum):
    """What an operator wants a fetcher to do."""

    RUN = "run"
    DRAIN = "drain"
    """Finish the current leases, and take no more until told to run."""
    STOP = "stop"
    """Finish the current leases, and exit."""


class HeartbeatReply(FrozenModel):
    directive: Directive
    next_beat: float
    """Seconds until the next heartbeat is due."""


class Call(FrozenModel, Generic[Answer]):
    """A request to the leading scheduler. The type parameter is that of its answer."""

    path: ClassVar[str]
    """Its route under `/v1/`. A fetcher's key opens those under `leases`; the others need the admin key."""
    may_block: ClassVar[bool] = False
    """True if the answer waits for a shop or a fetcher, which can take any time."""
    failover_wait: ClassVar[float] = 5.0
    """Seconds for which the call is retried while the leader changes."""


class TakeLeases(Call[list[Lease]]):
    """A long poll: up to `limit` leases as soon as there is one, or none after `wait` seconds."""

    path = "leases"
    may_block = True
    fetcher: str = Field(min_length=1, max_length=200)
    limit: int = Field(ge=1, le=10_000)
    wait: float = Field(0, ge=0, le=60)


class Heartbeat(Call[HeartbeatReply]):
    """Register a fetcher, and extend its leases."""

    path = "leases/heartbeat"
    fetcher: str = Field(min_length=1, max_length=200, pattern=r"^[\w.:@-]+$")
    tokens: tuple[str, ...]
    """The leases that it is working on."""
    capacity: int = Field(ge=0, le=1_000_000)
    has_browser: bool
    finished: int = Field(ge=0, lt=2**62)
    uptime: float = Field(0, ge=0)
    """Seconds since it started, which tell it from an earlier process of the same name."""


class TakePermit(Call[Permit]):
    """Wait for permission to send a lease's next request. This ends the lease's previous permit."""

    path = "leases/permit"
    may_block = True
    token: Token
    url: str


class ReportSent(Call[None]):
    """Say that a paced permit's request has been sent. The shop's delay counts from now."""

    path = "leases/sent"
    failover_wait = 0.0
    token: Token


class ReportRobots(Call[None]):
    """Report a shop's robots.txt before the lease's result, since its Crawl-delay applies to the very next request."""

    path = "leases/robots"
    token: Token
    shop: str = Field(max_length=300, pattern=r"^[!-~]+$")
    robots: Robots


class ReportEntries(Call[None]):
    """Report some of the entries of a bulk lease's reply. Its result comes after the last of them."""

    path = "leases/entries"
    token: Token
    entries: tuple[BulkEntry, ...] = Field(max_length=1000)


class ReleaseLeases(Call[None]):
    """Give back leases without a result. It does not count as a failure of their pages."""

    path = "leases/release"
    failover_wait = 0.0
    tokens: tuple[Token, ...]


class CountLeases(Call[int]):
    """How many leases are out."""

    path = "leases/count"
    failover_wait = 0.0


class CheckUrl(Call[Result]):
    """Have a fetcher read a page now, for this caller alone. No price is stored."""

    path = "leader/check"
    may_block = True
    failover_wait = 20.0  # a person is waiting, and should not have to try again
    url: CanonicalUrl
    explain: bool = False


class LeaseUrl(Call[Lease]):
    """Get a lease to download something oneself, such as a picture. End it with `ReleaseLeases`."""

    path = "leader/lease"
    may_block = True
    url: CanonicalUrl


class StoreReading(Call[None]):
    """Store a reading that was made just now without a lease, such as one from a person's browser."""

    path = "leader/reading"
    failover_wait = 20.0
    url: CanonicalUrl
    reading: Reading


CALLS: tuple[type[Call[Any]], ...] = (
    *(TakeLeases, ReportSent, TakePermit, Heartbeat, ReportRobots, ReportEntries, ReleaseLeases, CountLeases),
    *(CheckUrl, LeaseUrl, StoreReading),
)


class Control(Protocol):
    """A way to reach the leading scheduler."""

    async def call(self, call: Call[Answer]) -> Answer:
        """The leader's answer. Any call may raise `Unavailable`."""


def answer_type(kind: type[Call[Any]]) -> Any:
    """The type parameter of a call's class: `Permit` for `TakePermit`."""
    (base,) = (base for base in kind.__bases__ if issubclass(base, Call))
    return base.__pydantic_generic_metadata__["args"][0]


@cache
def answer_adapter(kind: type[Call[Any]]) -> TypeAdapter[Any]:
    return TypeAdapter(answer_type(kind))

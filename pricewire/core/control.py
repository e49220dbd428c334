"""What the leading scheduler does for fetchers and for other schedulers: directly in one process, else over HTTP."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from pydantic import Field

from pricewire.core.errors import PricewireError
from pricewire.core.messages.base import Frozen
from pricewire.core.messages.leases import Lease, Permit, Result, Robots
from pricewire.core.reading import Reading


class LeaseLost(PricewireError):
    """The lease has expired or its scheduler has gone. The work will be lent again, so drop it."""


class ShopOnHold(PricewireError):
    """The shop may not be asked for too long a time to wait with a lease in hand."""


class Directive(StrEnum):
    RUN = "run"
    DRAIN = "drain"
    """Finish the work in hand, and take no more until told to run."""
    STOP = "stop"
    """Finish the work in hand, and exit."""


class Heartbeat(Frozen):
    """The first one registers the fetcher."""

    fetcher: str = Field(min_length=1, max_length=200, pattern=r"^[\w.:@-]+$")
    tokens: tuple[str, ...]
    """The leases that it is working on."""
    capacity: int = Field(ge=0, le=1_000_000)
    has_browser: bool
    finished: int = Field(ge=0, lt=2**62)


class Orders(Frozen):
    directive: Directive
    next_beat: float
    """Seconds until the next heartbeat is due."""


class Control(Protocol):
    """Any call may raise `Unavailable`."""

    async def lease(self, fetcher: str, most: int, wait: float) -> list[Lease]:
        """Lend up to `most` leases as soon as there is one, or none after `wait` seconds."""

    async def heartbeat(self, beat: Heartbeat) -> Orders: ...

    async def permit(self, token: str, url: str) -> Permit:
        """Wait for leave to send a lease's next request. A lease has one permit at a time: this ends its last."""

    async def sent(self, token: str) -> None:
        """The request of a paced permit has reached its shop. Spacing counts from now."""

    async def learn_robots(self, token: str, shop: str, robots: Robots) -> None:
        """Reported at once rather than with the result, since its Crawl-delay holds for the very next request."""

    async def release(self, tokens: Sequence[str]) -> None:
        """Give back leases unfinished, through no fault of their pages."""

    async def check(self, url: str, *, explain: bool = False) -> Result:
        """Fetch a canonical URL now, for one caller. No price is stored."""

    async def borrow(self, url: str) -> Lease:
        """A lease for an errand of the caller's own, such as a picture. End it with `release`."""

    async def adopt(self, url: str, reading: Reading) -> None:
        """Store a reading that was made just now without a lease."""

    async def leased(self) -> int: ...

"""The leases that are out, and the permits that they hold.

Leases live in memory only. Their work stays queued in the database until its result is written, so a new leader
simply lends it again, under sequence numbers above all of the old leader's.
"""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pricewire.core import clock
from pricewire.core.control import LeaseLost, ShopOnHold
from pricewire.core.messages.base import new_id
from pricewire.core.messages.leases import Lease, Permit
from pricewire.runtime.tasks import settle_future
from pricewire.scheduler.leases.ready_queues import Board
from pricewire.scheduler.shops.state import Check, Shop
from pricewire.storage.freshness import first_sequence

_LONGEST_HOLD = 10.0
# A fetcher that still sends heartbeats for a lease this old is stuck on it.
_LONGEST_LEASE = 15 * clock.MINUTE


@dataclass(eq=False)
class Loan:
    """A lease that a fetcher holds, with its deadline and its current permit."""
    lease: Lease
    shop: Shop
    fetcher: str
    lent_at: float
    """On the monotonic clock, as is the deadline."""
    deadline: float
    check: Check | None
    permit_shop: Shop | None
    """The shop that its current permit is for. After a redirect, that may not be the lease's own."""
    unsent: bool
    requests: int = 1
    """How many requests it has made to its own shop, not counting robots.txt."""


class Ledger:
    def __init__(self, board: Board, epoch: int, lease_seconds: float) -> None:
        self._board = board
        self._epoch = epoch
        self._lease_seconds = lease_seconds
        self._sequence = first_sequence(epoch)
        self.loans: dict[str, Loan] = {}

    def next_sequence(self) -> int:
        self._sequence += 1
        return self._sequence

    def count_from(self, epoch: int) -> None:
        """Give later leases the sequence numbers of this epoch, unless they are higher already."""
        self._sequence = max(self._sequence, first_sequence(epoch))

    def lend(self, fetcher: str, shop: Shop, now: float, check: Check | None = None, **fetch: Any) -> Lease:
        """Make a lease, with a permit for its first request. `now` is by the wall clock, and becomes the check's time.
        """
        lent_at = time.monotonic()
        lease = Lease(
            token=f"{self._epoch}.{new_id()}",
            sequence=self.next_sequence(),
            shop=shop.name,
            lent_at=now,
            permit=Permit(robots=shop.current_robots(now), paced=shop.pace.permit(lent_at)),
            **fetch,
        )
        deadline = lent_at + self._lease_seconds
        self.loans[lease.token] = Loan(lease, shop, fetcher, lent_at, deadline, check, shop, lease.permit.paced)
        shop.lent += 1
        if lease.offer_id is not None:
            shop.busy_offers.add(lease.offer_id)
        if lease.task_id is not None:
            shop.busy_tasks.add(lease.task_id)
        return lease

    def extend(self, tokens: Iterable[str], now: float) -> None:
        for token in tokens:
            if loan := self.loans.get(token):
                longest = _LONGEST_LEASE + 5 * loan.shop.pace.spacing
                loan.deadline = min(now + self._lease_seconds, loan.lent_at + longest)

    def expired(self, now: float) -> list[Loan]:
        return [loan for loan in self.loans.values() if loan.deadline < now]

    async def permit(self, token: str, shop: Shop) -> Permit:
        loan = self.require(token)
        self._end_permit(loan, then_review=loan.permit_shop is not shop)
        granted: asyncio.Future[Permit] = asyncio.get_running_loop().create_future()

        def grant() -> None:
            if token not in self.loans:
                settle_future(granted, None, LeaseLost("the lease expired while it waited for a permit"))
            elif not granted.done():
                self._end_permit(loan, then_review=False)  # a repeated call may have been granted one meanwhile
                now = time.monotonic()
                loan.requests += shop is loan.shop
                loan.permit_shop, loan.unsent = shop, shop.pace.permit(now)
                loan.deadline = max(loan.deadline, now + self._lease_seconds)
                granted.set_result(Permit(robots=shop.current_robots(clock.now()), paced=loan.unsent))

        if shop.edit.paused or shop.pace.held_until - time.monotonic() > _LONGEST_HOLD:
            granted.set_exception(ShopOnHold(f"{shop.name} is paused, or has asked us to wait"))
        else:
            shop.permit_waiters.append(grant)
        self._board.review(shop)
        return await granted

    def sent(self, token: str) -> None:
        loan = self.loans.get(token)
        if loan and loan.unsent and loan.permit_shop:
            loan.unsent = False
            loan.permit_shop.pace.sent(time.monotonic())
            self._board.review(loan.permit_shop)

    def close(self, token: str) -> Loan | None:
        """End a lease and its permit. Its offer stays busy until `free` is called, so that it is not lent twice."""
        if loan := self.loans.pop(token, None):
            loan.shop.lent -= 1
            self._end_permit(loan, then_review=loan.permit_shop is not loan.shop)
        return loan

    def free(self, *loans: Loan) -> None:
        for loan in loans:
            loan.shop.busy_offers.discard(loan.lease.offer_id)
            loan.shop.busy_tasks.discard(loan.lease.task_id)

    def require(self, token: str) -> Loan:
        if (loan := self.loans.get(token)) is None:
            raise LeaseLost("the lease has expired, or its scheduler has stopped")
        return loan

    def _end_permit(self, loan: Loan, *, then_review: bool) -> None:
        if (shop := loan.permit_shop) is None:
            return
        if loan.unsent:
            shop.pace.sent(time.monotonic())  # it may have gone out just now
        shop.pace.in_flight -= 1
        loan.permit_shop, loan.unsent = None, False
        if then_review:
            self._board.review(shop)

"""The leases that are out, and the permits that they hold.

Leases live in memory only. Their work stays queued in the database until its result is written, so a new leader
simply lends it again, under sequence numbers above all of the old leader's.
"""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pricewire.core import clock
from pricewire.core.control import Heartbeat, LeaseLost, ShopOnHold
from pricewire.core.messages.base import new_id
from pricewire.core.messages.leases import BotIdentity, Lease, Permit
from pricewire.runtime.tasks import resolve_future
from pricewire.scheduler.bulk.entries import ReplyOutcome
from pricewire.scheduler.leases.ready_queues import ReadyQueues
from pricewire.scheduler.shops.state import OneOffRead, ShopState
from pricewire.storage.freshness import first_sequence

_MAX_HOLD_SECONDS = 10.0
# A fetcher that still sends heartbeats for a lease this old is stuck on it.
_MAX_LEASE_SECONDS = 15 * clock.MINUTE


@dataclass(eq=False)
class ActiveLease:
    """A lease that a fetcher holds, with its deadline and its current permit."""

    lease: Lease
    shop: ShopState
    fetcher: str
    lent_at: float
    """On the monotonic clock, as is the deadline."""
    deadline: float
    check: OneOffRead | None
    permit_shop: ShopState | None
    """The shop that its current permit is for. After a redirect, that may not be the lease's own."""
    unsent: bool
    requests: int = 1
    """How many requests it has made to its own shop, not counting robots.txt."""
    is_finished: bool = False
    """Its fetcher lives and no longer works on it, so its result is on the way."""
    outcome: ReplyOutcome = field(default_factory=ReplyOutcome)
    """Of a bulk lease."""


class LeaseTable:
    def __init__(self, queues: ReadyQueues, epoch: int, lease_seconds: float) -> None:
        self._queues = queues
        self._epoch = epoch
        self._lease_seconds = lease_seconds
        self._sequence = first_sequence(epoch)
        self.active: dict[str, ActiveLease] = {}
        self.identity: BotIdentity | None = None

    def next_sequence(self) -> int:
        self._sequence += 1
        return self._sequence

    def count_from(self, epoch: int) -> None:
        """Give later leases the sequence numbers of this epoch, unless they are higher already."""
        self._sequence = max(self._sequence, first_sequence(epoch))

    def lend(self, fetcher: str, shop: ShopState, now: float, check: OneOffRead | None = None, **fetch: Any) -> Lease:
        """Make a lease, with a permit for its first request.

        `now` is by the wall clock, and becomes the check's time.
        """
        lent_at = time.monotonic()
        lease = Lease(
            token=f"{self._epoch}.{new_id()}",
            sequence=self.next_sequence(),
            shop=shop.name,
            lent_at=now,
            permit=Permit(robots=shop.current_robots(now), paced=shop.pace.permit(lent_at)),
            identity=self.identity,
            find_sources=shop.should_look_for_sources(now),
            **fetch,
        )
        deadline = lent_at + self._lease_seconds
        self.active[lease.token] = ActiveLease(lease, shop, fetcher, lent_at, deadline, check, shop, lease.permit.paced)
        shop.lent += 1
        shop.viewed_at = lent_at if lease.urgent else shop.viewed_at
        if lease.offer_id is not None:
            shop.busy_offers.add(lease.offer_id)
        if lease.task_id is not None:
            shop.busy_tasks.add(lease.task_id)
        return lease

    def extend(self, tokens: Iterable[str], now: float) -> None:
        for token in tokens:
            if active := self.active.get(token):
                longest = _MAX_LEASE_SECONDS + 5 * active.shop.pace.spacing
                active.deadline = min(now + self._lease_seconds, active.lent_at + longest)

    def note_finished(self, beat: Heartbeat, now: float) -> None:
        working = set(beat.tokens)
        for token, active in self.active.items():
            if active.fetcher == beat.fetcher and active.lent_at > now - beat.uptime:
                active.is_finished = token not in working

    def expired(self, now: float) -> list[ActiveLease]:
        return [active for active in self.active.values() if active.deadline < now]

    async def permit(self, token: str, shop: ShopState) -> Permit:
        active = self.require(token)
        self._end_permit(active, then_refresh=active.permit_shop is not shop)
        granted: asyncio.Future[Permit] = asyncio.get_running_loop().create_future()

        def grant() -> None:
            if token not in self.active:
                resolve_future(granted, None, LeaseLost("the lease expired while it waited for a permit"))
            elif not granted.done():
                self._end_permit(active, then_refresh=False)  # a repeated call may have been granted one meanwhile
                now = time.monotonic()
                active.requests += shop is active.shop
                active.permit_shop, active.unsent = shop, shop.pace.permit(now)
                active.deadline = max(active.deadline, now + self._lease_seconds)
                granted.set_result(Permit(robots=shop.current_robots(clock.now()), paced=active.unsent))

        if shop.edit.paused or shop.pace.held_until - time.monotonic() > _MAX_HOLD_SECONDS:
            granted.set_exception(ShopOnHold(f"{shop.name} is paused, or has asked us to wait"))
        else:
            shop.permit_waiters.append(grant)
        self._queues.refresh(shop)
        return await granted

    def sent(self, token: str) -> None:
        active = self.active.get(token)
        if active and active.unsent and active.permit_shop:
            active.unsent = False
            active.permit_shop.pace.sent(time.monotonic())
            self._queues.refresh(active.permit_shop)

    def close(self, token: str) -> ActiveLease | None:
        """End a lease and its permit. Its offer stays busy until `free` is called, so that it is not lent twice."""
        if active := self.active.pop(token, None):
            active.shop.lent -= 1
            self._end_permit(active, then_refresh=active.permit_shop is not active.shop)
        return active

    def free(self, *closed: ActiveLease) -> None:
        for active in closed:
            active.shop.busy_offers.discard(active.lease.offer_id)
            active.shop.busy_tasks.discard(active.lease.task_id)
            if active.lease.bulk:
                active.shop.bulk_lane = None

    def require(self, token: str) -> ActiveLease:
        if (active := self.active.get(token)) is None:
            raise LeaseLost("the lease has expired, or its scheduler has stopped")
        return active

    def _end_permit(self, active: ActiveLease, *, then_refresh: bool) -> None:
        if (shop := active.permit_shop) is None:
            return
        if active.unsent:
            shop.pace.sent(time.monotonic())  # it may have gone out just now
        shop.pace.in_flight -= 1
        active.permit_shop, active.unsent = None, False
        if then_refresh:
            self._queues.refresh(shop)

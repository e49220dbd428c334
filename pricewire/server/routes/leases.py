"""The scheduler's side of `Control`: for fetchers, and for schedulers that pass a call on to the leader."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Header, HTTPException, Request

from pricewire.core.control import Control, Heartbeat, Orders
from pricewire.core.errors import PricewireError, Unavailable
from pricewire.core.messages.leases import Lease, Permit, Result
from pricewire.net.remote_control import (
    EPOCH_HEADER,
    STATUSES,
    Adoption,
    CheckOrder,
    Destination,
    Errand,
    LeaseRequest,
    Leases,
    NoLeader,
    PermitRequest,
    RobotsReport,
    SentReport,
    Tokens,
)
from pricewire.server.access import ADMIN_ONLY, FETCHERS_ONLY, NodeDep
from pricewire.server.node import Node

Answer = TypeVar("Answer")


async def _control(
    node: NodeDep, epoch: Annotated[int | None, Header(alias=EPOCH_HEADER, include_in_schema=False)] = None
) -> AsyncIterator[Control]:
    try:
        yield node.scheduler.control if epoch is None else node.scheduler.control.own(epoch)
    except PricewireError as error:
        # To a fetcher, a scheduler that reaches no leader is simply unavailable.
        if type(error) not in STATUSES or (isinstance(error, NoLeader) and epoch is None):
            raise
        raise HTTPException(STATUSES[type(error)], str(error)) from None


ControlDep = Annotated[Control, Depends(_control)]
router = APIRouter(prefix="/v1", tags=["leases"])
fetchers = APIRouter(prefix="/leases", dependencies=[FETCHERS_ONLY])
schedulers = APIRouter(prefix="/leader", dependencies=[ADMIN_ONLY], include_in_schema=False)


@fetchers.post("")
async def take_leases(node: NodeDep, control: ControlDep, request: Request, asked: LeaseRequest) -> Leases:
    """A long poll: up to `most` leases as soon as there is one, or none after `wait` seconds."""
    leases = await _while_wanted(node, request, control.lease(asked.fetcher, asked.most, asked.wait))
    if leases and await request.is_disconnected():
        await control.release([lease.token for lease in leases])
    return Leases(leases=leases, destination=await get_destination(node))


@fetchers.post("/sent", status_code=204)
async def report_sent(control: ControlDep, report: SentReport) -> None:
    """The request of a paced permit has reached its shop."""
    await control.sent(report.token)


@fetchers.post("/permit")
async def take_permit(node: NodeDep, control: ControlDep, request: Request, asked: PermitRequest) -> Permit:
    """Wait for leave to send a lease's next request. 410: the lease is lost. 423: the shop is on hold."""
    return await _while_wanted(node, request, control.permit(asked.token, asked.url))


@fetchers.post("/heartbeat")
async def send_heartbeat(control: ControlDep, beat: Heartbeat) -> Orders:
    """Register a fetcher, and extend its leases."""
    return await control.heartbeat(beat)


@fetchers.post("/robots", status_code=204)
async def report_robots(control: ControlDep, report: RobotsReport) -> None:
    await control.learn_robots(report.token, report.shop, report.robots)


@fetchers.post("/release", status_code=204)
async def release_leases(control: ControlDep, unfinished: Tokens) -> None:
    await control.release(unfinished.tokens)


@fetchers.get("/destination")
async def get_destination(node: NodeDep) -> Destination:
    """Where in Kafka results go."""
    return Destination(installation=node.bus.installation, topic_prefix=node.settings.kafka_topic_prefix)


@schedulers.post("/check")
async def lead_check(node: NodeDep, control: ControlDep, request: Request, order: CheckOrder) -> Result:
    return await _while_wanted(node, request, control.check(order.url, explain=order.explain))


@schedulers.post("/borrow")
async def lead_errand(node: NodeDep, control: ControlDep, request: Request, errand: Errand) -> Lease:
    return await _while_wanted(node, request, control.borrow(errand.url))


@schedulers.post("/adopt", status_code=204)
async def lead_adoption(control: ControlDep, adoption: Adoption) -> None:
    await control.adopt(adoption.url, adoption.reading)


@schedulers.get("/leased")
async def count_leased(control: ControlDep) -> int:
    return await control.leased()


async def _while_wanted(node: Node, request: Request, work: Coroutine[Any, Any, Answer]) -> Answer:
    """Give up when the client goes, or this server stops. The body has been read, so what comes next is its end."""
    working = asyncio.ensure_future(work)
    tasks: list[asyncio.Future[Any]] = [
        working,
        asyncio.ensure_future(request.receive()),
        asyncio.ensure_future(node.stopping.wait()),
    ]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise (NoLeader if node.stopping.is_set() else Unavailable)("the scheduler is stopping, or its caller has gone")
    finally:
        for task in tasks:
            task.cancel()


router.include_router(fetchers)
router.include_router(schedulers)

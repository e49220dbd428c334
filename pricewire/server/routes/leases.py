"""A route for each call of `Control`: for fetchers, and for schedulers that forward a call to the leader."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Request, Response

from pricewire.core.control import CALLS, Call, NoLeader, ReleaseLeases, TakeLeases, answer_adapter, answer_type
from pricewire.core.errors import PricewireError, Unavailable
from pricewire.net.remote_control import DESTINATION_HEADER, EPOCH_HEADER, STATUSES, ResultDestination
from pricewire.server.access import ADMIN_ONLY, FETCHERS_ONLY, NodeDep
from pricewire.server.node import Node

router = APIRouter(prefix="/v1", tags=["leases"])

Epoch = Annotated[int | None, Header(alias=EPOCH_HEADER, include_in_schema=False)]


def _add_route(kind: type[Call[Any]]) -> None:
    async def endpoint(node: NodeDep, request: Request, call: Any, epoch: Epoch = None) -> Response:
        body = answer_adapter(kind).dump_json(await _answer(node, request, call, epoch))
        destination = ResultDestination(
            installation=node.bus.installation, topic_prefix=node.settings.kafka_topic_prefix
        )
        return Response(
            body, headers={DESTINATION_HEADER: destination.model_dump_json()}, media_type="application/json"
        )

    endpoint.__annotations__["call"] = kind  # FastAPI parses the body by this annotation
    for_fetchers = kind.path.startswith("leases")
    router.add_api_route(
        f"/{kind.path}",
        endpoint,
        methods=["POST"],
        name=kind.__name__,
        description=kind.__doc__,
        response_model=answer_type(kind),
        dependencies=[FETCHERS_ONLY if for_fetchers else ADMIN_ONLY],
        include_in_schema=for_fetchers,
    )


async def _answer(node: Node, request: Request, call: Call[Any], epoch: int | None) -> Any:
    try:
        control = node.scheduler.control if epoch is None else node.scheduler.control.local(epoch)
        answering = control.call(call)
        answer = await (_unless_abandoned(node, request, answering) if call.may_block else answering)
        if isinstance(call, TakeLeases) and answer and await request.is_disconnected():
            await control.call(ReleaseLeases(tokens=tuple(lease.token for lease in answer)))
    except PricewireError as error:
        # To a fetcher, a scheduler that reaches no leader is simply unavailable.
        if type(error) not in STATUSES or (isinstance(error, NoLeader) and epoch is None):
            raise
        raise HTTPException(STATUSES[type(error)], str(error)) from None
    return answer


async def _unless_abandoned(node: Node, request: Request, work: Coroutine[Any, Any, Any]) -> Any:
    """Await `work`, but cancel it if the client disconnects or this server stops."""
    working = asyncio.ensure_future(work)
    tasks: list[asyncio.Future[Any]] = [
        working,
        asyncio.ensure_future(request.receive()),  # the body has been read, so the next message is the disconnect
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


for _kind in CALLS:
    _add_route(_kind)

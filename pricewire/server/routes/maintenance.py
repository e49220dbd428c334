"""Metrics, pruning and restoring."""

import time
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, Unavailable
from pricewire.ingest.api import prune_history
from pricewire.runtime import metrics
from pricewire.server.access import ADMIN, Admin, NodeDep
from pricewire.server.backups import RESTORE_ASKED, staged_backup
from pricewire.server.node import Node
from pricewire.server.routes.operations import get_status

router = APIRouter(tags=["maintenance"])
# Counting the queue is a scan, and this route needs no key.
_COUNT_AT_MOST_EVERY = 5.0


class PrunedHistory(BaseModel):
    points: int


@router.get("/metrics", response_class=Response)
async def get_metrics(request: Request, node: NodeDep) -> Response:
    """For Prometheus. It names no offer, shop or key."""
    if time.monotonic() >= getattr(request.app.state, "count_again_at", 0):
        request.app.state.count_again_at = time.monotonic() + _COUNT_AT_MOST_EVERY
        await _update_gauges(node)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.post("/v1/history/prune")
async def prune(
    node: NodeDep, _caller: Admin, days: Annotated[float | None, Body(embed=True, gt=0, le=36_500)] = None
) -> PrunedHistory:
    """Drop history older than so many days, or than the retention setting. Each offer keeps the price it had then."""
    if (days := days or node.settings.history_retention_days) is None:
        raise BadInput("say how many days to keep, or set PRICEWIRE_HISTORY_RETENTION_DAYS")
    return PrunedHistory(points=await prune_history(node.database, clock.now() - days * clock.DAY))


@router.post("/v1/restore", status_code=202, include_in_schema=False)
async def restore(node: NodeDep, _caller: Admin) -> None:
    """For `pricewire restore`, which has put a backup in the data folder: reopen on that."""
    if not staged_backup(node.settings).exists():
        raise NotFound("the server has another data folder: run `pricewire restore` with the server's own settings")
    node.bus.signal(RESTORE_ASKED, None)


async def _update_gauges(node: Node) -> None:
    try:
        status, consumers = await get_status(node, ADMIN), await node.bus.lags()
        await node.health.check()
    except Unavailable:
        metrics.BACKENDS_UP.set(0)
        return
    metrics.BACKENDS_UP.set(1)
    metrics.OFFERS.set(status.offers)
    metrics.LEASED.set(status.leased)
    for lane, due in status.due_by_lane.items():
        metrics.DUE.labels(lane).set(due)
    for consumer in consumers:
        metrics.CONSUMER_LAG.labels(consumer.consumer).set(consumer.lag)

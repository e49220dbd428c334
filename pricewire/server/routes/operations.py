"""How the system is doing: its queue, failures, fetchers and consumers."""

from typing import Annotated

from fastapi import APIRouter, Body, Path
from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection, func, select

from pricewire.bus import ConsumerLag
from pricewire.bus.dead_letters import DeadLetter, ask_retry, drop_dead_letter, list_dead_letters
from pricewire.core import clock
from pricewire.core.control import Directive
from pricewire.ingest.api import read_totals
from pricewire.scheduler import api as scheduler
from pricewire.scheduler.api import FetcherInfo, QueuedChecks, direct_fetcher, list_fetchers, refresh_offers
from pricewire.server.access import ADMIN_ONLY, AnyCaller, NodeDep
from pricewire.server.routes.shops import Limit, ShopName
from pricewire.storage.sql import chunks
from pricewire.storage.tables.offers import offers

router = APIRouter(tags=["operations"])
admin = APIRouter(prefix="/v1", dependencies=[ADMIN_ONLY])
LetterId = Annotated[int, Field(ge=0, lt=2**63)]


class SystemStatus(BaseModel):
    offers: int = Field(description="Known.")
    priced: int = Field(description="With a price.")
    queued: int = Field(description="Due now, and not yet lent.")
    leased: int
    fetches: int = Field(description="Checks finished, ever.")
    due_by_lane: dict[str, int] = Field(description="Lent or not.")


class QueuedCount(BaseModel):
    queued: int


class QueueStatuses(BaseModel):
    offers: list[scheduler.QueueStatus]


class Fetchers(BaseModel):
    fetchers: list[FetcherInfo]


class Consumers(BaseModel):
    consumers: list[ConsumerLag]


class DeadLetters(BaseModel):
    dead_letters: list[DeadLetter]


@router.get("/healthz")
async def healthz(node: NodeDep) -> dict[str, str]:
    """200 when the server can take events; 503 with the cause while its database is full, locked or down."""
    await node.health.check()
    return {"status": "ok"}


@router.get("/livez")
async def livez() -> dict[str, str]:
    """200 while the process answers, whatever the state of its database."""
    return {"status": "ok"}


@router.get("/v1/status")
async def get_status(node: NodeDep, _caller: AnyCaller) -> SystemStatus:
    """How many offers are known, priced, queued and being fetched."""

    def read(connection: Connection) -> tuple[dict[str, int], int, dict[str, int]]:
        known = connection.execute(select(func.count()).select_from(offers)).scalar_one()
        return scheduler.count_due(connection), known, read_totals(connection)

    due, known, totals = await node.database.read(read)
    leased = await node.scheduler.leased()
    return SystemStatus(
        offers=known, queued=max(0, sum(due.values()) - leased), leased=leased, due_by_lane=due, **totals
    )


@admin.get("/queue")
async def get_queue(node: NodeDep, shop: ShopName | None = None, limit: Limit = 50) -> QueueStatuses:
    """The next checks, in order."""
    return QueueStatuses(offers=await node.database.read(scheduler.next_in_queue, node.scheduler.store, limit, shop))


@admin.get("/hottest")
async def get_hottest(node: NodeDep, limit: Limit = 20) -> QueueStatuses:
    """The offers with the most views lately."""
    return QueueStatuses(offers=await node.database.read(scheduler.hottest_offers, node.scheduler.store, limit))


@admin.get("/failures")
async def get_failures(node: NodeDep, shop: ShopName | None = None, limit: Limit = 100) -> QueueStatuses:
    """The offers whose last check failed, retries and all."""
    return QueueStatuses(offers=await node.database.read(scheduler.failing_offers, node.scheduler.store, limit, shop))


@admin.post("/failures/retry", status_code=202)
async def retry_failures(node: NodeDep, shop: ShopName | None = None) -> QueuedChecks:
    """Check the failed offers again now."""
    failing = await node.database.read(scheduler.failing_offer_ids, shop)
    queued = [await node.database.write(refresh_offers, node.scheduler.store, some) for some in chunks(failing, 1000)]
    return QueuedChecks(queued=sum(some.queued for some in queued), paused=sum(some.paused for some in queued))


@admin.get("/fetchers")
async def get_fetchers(node: NodeDep) -> Fetchers:
    """The fetchers that have registered."""
    return Fetchers(fetchers=await node.database.read(list_fetchers, clock.now() - node.settings.lease_seconds))


@admin.patch("/fetchers/{name}", status_code=204)
async def patch_fetcher(node: NodeDep, name: str, directive: Annotated[Directive, Body(embed=True)]) -> None:
    """Drain a fetcher, stop it, or let it run again."""
    await node.database.write(direct_fetcher, name, directive)


@admin.get("/consumers")
async def get_consumers(node: NodeDep) -> Consumers:
    """Each service and observer, with how far it is behind."""
    return Consumers(consumers=await node.bus.lags())


@admin.post("/observers/{name}/rewind", status_code=204)
async def rewind_observer(
    node: NodeDep, name: Annotated[str, Path(max_length=200)], to: Annotated[AwareDatetime, Body(embed=True)]
) -> None:
    """Have an observer read the price events again, from a time on."""
    await node.bus.rewind(_consumer_of(name), to.timestamp())


@admin.delete("/observers/{name}", status_code=204)
async def remove_observer(node: NodeDep, name: Annotated[str, Path(max_length=200)]) -> None:
    """Forget an observer that has been uninstalled, so that no events are kept for it."""
    await node.bus.forget(_consumer_of(name))


@admin.get("/dead-letters")
async def get_dead_letters(node: NodeDep, limit: Limit = 100) -> DeadLetters:
    """Messages that a consumer could not handle, newest first."""
    return DeadLetters(dead_letters=await node.database.read(list_dead_letters, limit))


@admin.post("/dead-letters/retry", status_code=202)
async def retry_dead_letters(node: NodeDep, id: LetterId | None = None) -> QueuedCount:
    """Hand one dead letter, or all, to its consumer again."""
    return QueuedCount(queued=await node.database.write(ask_retry, node.bus, id))


@admin.delete("/dead-letters/{id}", status_code=204)
async def delete_dead_letter(node: NodeDep, id: LetterId) -> None:
    """Give up on a dead letter."""
    await node.database.write(drop_dead_letter, id)


def _consumer_of(observer: str) -> str:
    return f"observer.{observer.removeprefix('observer.')}"


router.include_router(admin)

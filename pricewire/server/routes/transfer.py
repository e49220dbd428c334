"""Importing."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Query

from pricewire.core.urls import shop_of
from pricewire.runtime.yielding import yielding_cpu
from pricewire.scheduler.api import pace_warnings
from pricewire.server.access import NodeDep, Shopper
from pricewire.server.importing import ImportSummary, prepare, store_entries
from pricewire.server.routes.shops import ShopName
from pricewire.transfer.rows import WatchRow

router = APIRouter(prefix="/v1", tags=["import"])


@router.post("/import")
async def import_rows(
    node: NodeDep,
    caller: Shopper,
    rows: Annotated[list[WatchRow], Body(max_length=1000)],
    warn: Annotated[bool, Query(description="Fill in `warnings`, which counts all offers of the shops.")] = True,
) -> ImportSummary:
    """Track offers, with their target prices and past. Sending a row again changes nothing."""
    async with yielding_cpu(longest=1):
        entries, problems = await asyncio.to_thread(prepare, rows, is_admin=caller.is_admin)
        imported = await node.database.write(store_entries, node, caller, entries)
    shops = {shop_of(entry.edit.url) for entry in entries if warn and caller.is_admin}
    warnings = await node.database.read(pace_warnings, node.settings, shops)
    return imported.model_copy(update={"problems": problems, "warnings": warnings})


@router.post("/import/warnings")
async def import_warnings(node: NodeDep, caller: Shopper, shops: Annotated[list[ShopName], Body()]) -> list[str]:
    """For the end of an import in many parts: those of these shops whose pace cannot meet their offers' intervals."""
    return await node.database.read(pace_warnings, node.settings, shops if caller.is_admin else ())

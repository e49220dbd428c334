"""Importing."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body

from pricewire.core.urls import shop_of
from pricewire.scheduler.api import pace_warnings
from pricewire.server.access import NodeDep, Shopper
from pricewire.server.importing import ImportSummary, prepare, store_entries
from pricewire.transfer.rows import WatchRow

router = APIRouter(prefix="/v1", tags=["import"])


@router.post("/import")
async def import_rows(
    node: NodeDep, caller: Shopper, rows: Annotated[list[WatchRow], Body(max_length=1000)]
) -> ImportSummary:
    """Track offers, with their target prices and past. Sending a row again changes nothing."""
    entries, problems = await asyncio.to_thread(prepare, rows, is_admin=caller.is_admin)
    imported = await node.database.write(store_entries, node, caller, entries)
    shops = {shop_of(entry.edit.url) for entry in entries if caller.is_admin}
    warnings = await node.database.read(pace_warnings, node.settings, shops)
    return imported.model_copy(update={"problems": problems, "warnings": warnings})

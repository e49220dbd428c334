"""Shops: their pace, their pause and their rule."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel

from pricewire.core.urls import shop_name
from pricewire.observers.api import refresh_all
from pricewire.scheduler.api import (
    ShopDetails,
    ShopEdit,
    ShopInfo,
    describe_shop,
    edit_shop,
    forget_robots,
    list_shops,
    pace_warnings,
)
from pricewire.server.access import ADMIN_ONLY, NodeDep
from pricewire.server.routes.offers import require_usable

router = APIRouter(prefix="/v1", tags=["shops"], dependencies=[ADMIN_ONLY])
ShopName = Annotated[str, AfterValidator(shop_name)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Shops(BaseModel):
    shops: list[ShopInfo]


class EditedShop(ShopDetails):
    warnings: list[str]


@router.get("/shops")
async def get_shops(node: NodeDep, limit: Limit = 100) -> Shops:
    """The shops, those with the longest queues first."""
    return Shops(shops=await node.database.read(list_shops, node.settings, limit))


@router.get("/shops/{shop}")
async def get_shop(node: NodeDep, shop: ShopName) -> ShopDetails:
    """A shop's pace, state, rule and bulk sources."""
    return await node.database.read(describe_shop, node.settings, shop)


@router.patch("/shops/{shop}")
async def patch_shop(node: NodeDep, shop: ShopName, edit: ShopEdit) -> EditedShop:
    """Set a shop's pace, rule, feed or delivery, pause it, or override its robots.txt."""
    require_usable(edit.rule)
    await node.database.write(edit_shop, node.bus, shop, edit)
    if "delivery" in edit.model_fields_set:
        await node.database.write(refresh_all, node.bus)
    warnings = await node.database.read(pace_warnings, node.settings, [shop])
    return EditedShop(**dict(await get_shop(node, shop)), warnings=warnings)


@router.delete("/shops/{shop}/robots", status_code=204)
async def delete_robots(node: NodeDep, shop: ShopName) -> None:
    """Read the shop's robots.txt again before its next page."""
    await node.database.write(forget_robots, node.bus, shop)

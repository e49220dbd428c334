"""Recipes: how each shop's pages are read, and making Pricewire forget that."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from pricewire.core.urls import shop_name
from pricewire.scheduler.api import RecipeInfo, forget_recipes, list_recipes
from pricewire.server.access import ADMIN_ONLY, NodeDep
from pricewire.server.routes.shops import ShopName

router = APIRouter(prefix="/v1", tags=["recipes"], dependencies=[ADMIN_ONLY])


class Recipes(BaseModel):
    recipes: list[RecipeInfo]


@router.get("/recipes")
async def get_recipes(
    node: NodeDep, shop: str | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 1000
) -> Recipes:
    """The tier and the recipe of each shape of page, of one shop or of all."""
    return Recipes(recipes=await node.database.read(list_recipes, shop_name(shop) if shop else None, limit))


@router.delete("/shops/{shop}/recipes", status_code=204)
async def delete_recipes(node: NodeDep, shop: ShopName) -> None:
    """The shop's pages are rendered, and learned again from the start."""
    await node.database.write(forget_recipes, node.bus, shop)

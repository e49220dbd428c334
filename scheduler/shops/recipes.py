"""What has been learned of how to read each shop, shared by all fetchers."""

from collections.abc import Sequence

from pydantic import AwareDatetime
from sqlalchemy import Connection, delete, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS, SHOP_CHANGED
from pricewire.core import clock
from pricewire.core.messages.commands import RecheckShape
from pricewire.core.messages.leases import Result
from pricewire.core.messages.recipes import RecipeSummary, RecipeUpdate, StoredRecipe, shape_of
from pricewire.core.rules import Rule
from pricewire.scheduler.bulk.listing import forget_sources
from pricewire.storage.database import Database
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.recipes import recipes
from pricewire.storage.transactions import after_commit

_MAX_SHAPES = 200
"""For each shop. Beyond that, the recipe that was learned longest ago goes."""


class RecipeInfo(RecipeSummary):
    shop: str
    shape: str
    learned_at: AwareDatetime
    audited_at: AwareDatetime | None


class RecipeRegistry:
    """The leader's copy of the recipes table in memory.

    It adds recipes to leases, and stores those that results bring.
    """

    def __init__(self, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._recipes: dict[str, dict[str, StoredRecipe]] = {}

    async def load(self, shop: str | None = None) -> None:
        """Read all shops' recipes, or one shop's again after a `SHOP_CHANGED` signal."""
        query = select(recipes).filter_by(shop=shop) if shop else select(recipes)
        for row in await self._database.read(lambda connection: connection.execute(query).all()):
            self._keep(row.shop, StoredRecipe(shape=row.shape, epoch=row.epoch, version=row.version, body=row.body))

    def recipe_for(self, url: str, shop: str, rule: Rule | None) -> StoredRecipe | None:
        """The recipe for this page's URL shape, if there is one."""
        return self._recipes[shop].get(shape_of(url, rule)) if shop in self._recipes else None

    def update(self, connection: Connection, results: Sequence[Result], now: float) -> None:
        """Store the results' recipes, in the transaction that closes their leases."""
        for result in results:
            if result.recipe_update:
                self._apply(connection, result, result.recipe_update, now)

    def _apply(self, connection: Connection, result: Result, new: RecipeUpdate, now: float) -> None:
        key = {"shop": result.shop, "shape": new.shape}
        old = connection.execute(select(*recipes.c["epoch", "version", "audited_at"]).filter_by(**key)).one_or_none()
        if old and (new.epoch, new.version) <= (old.epoch, old.version):
            return
        if old and new.epoch > old.epoch and old.audited_at:
            doubtful = RecheckShape(**key, checked_after=old.audited_at, fresh_after=now, other_than=result.offer_id)
            self._bus.stage(connection, COMMANDS, [doubtful])
        upsert_rows(connection, recipes, [key | new.model_dump(mode="json") | {"learned_at": now}])
        if old is None:
            self._prune(connection, result.shop)
        recipe = StoredRecipe(shape=new.shape, epoch=new.epoch, version=new.version, body=new.body)
        after_commit(connection, lambda: self._keep(result.shop, recipe))

    def _keep(self, shop: str, recipe: StoredRecipe) -> None:
        shapes = self._recipes.setdefault(shop, {})
        old = shapes.get(recipe.shape)
        if old is None or (recipe.epoch, recipe.version) >= (old.epoch, old.version):
            shapes[recipe.shape] = recipe

    def _prune(self, connection: Connection, shop: str) -> None:
        by_age = select(recipes.c.shape).filter_by(shop=shop).order_by(recipes.c.learned_at.desc())
        if shapes := connection.scalars(by_age.offset(_MAX_SHAPES)).all():
            connection.execute(delete(recipes).where(recipes.c.shop == shop, recipes.c.shape.in_(shapes)))
            after_commit(connection, lambda: [self._recipes[shop].pop(shape, None) for shape in shapes])


def list_recipes(connection: Connection, shop: str | None, limit: int) -> list[RecipeInfo]:
    query = select(recipes).where(recipes.c.summary.is_not(None)).order_by(recipes.c.shop, recipes.c.shape)
    return [
        RecipeInfo(
            shop=row.shop,
            shape=row.shape,
            learned_at=clock.to_datetime(float(row.learned_at)),
            audited_at=clock.to_datetime(row.audited_at),
            **row.summary,
        )
        for row in connection.execute((query.filter_by(shop=shop) if shop else query).limit(limit))
    ]


def forget_recipes(connection: Connection, bus: Bus, shop: str) -> None:
    blank = dict.fromkeys(("body", "summary", "audited_at"))
    connection.execute(update(recipes).filter_by(shop=shop).values(epoch=recipes.c.epoch + 1, **blank))
    forget_sources(connection, shop)
    bus.signal_on_commit(connection, SHOP_CHANGED, shop)

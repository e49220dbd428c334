"""The reports on your catalogue."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection

from pricewire.core import clock
from pricewire.core.catalogue import CatalogueOptions
from pricewire.core.delivery import SellerName
from pricewire.core.reading import ItemCondition
from pricewire.observers import api as observers
from pricewire.server.access import NodeDep, Shopper
from pricewire.server.catalogue import Report, report_table
from pricewire.server.downloads import table_download
from pricewire.transfer.writers import Format

router = APIRouter(prefix="/v1/reports", tags=["reports"])
After = Annotated[int, Query(ge=0, lt=2**63, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Sellers = Annotated[list[SellerName] | None, Query(max_length=100)]


class _Page(BaseModel):
    next: int | None = Field(description="For `after`; null on the last page.")


class Positions(_Page):
    items: list[observers.Position]


class Violations(_Page):
    violations: list[observers.Violation]


class Assortment(_Page):
    changes: list[observers.AssortmentChange]


class Activity(BaseModel):
    shops: list[observers.ShopActivity]


class Summary(BaseModel):
    whole: observers.GroupSummary
    brands: list[observers.GroupSummary]
    tags: list[observers.GroupSummary]
    rivals: list[observers.RivalSummary]


class IndexHistory(BaseModel):
    points: list[observers.IndexPoint]


async def _options(
    node: NodeDep,
    caller: Shopper,
    with_delivery: bool | None = None,
    condition: ItemCondition | Literal["any"] | None = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
) -> CatalogueOptions:
    """The caller's options, with what the request says in their place."""
    given = {
        "with_delivery": with_delivery,
        "condition": condition,
        "sellers": seller,
        "without_sellers": without_seller,
    }
    changes = {name: None if value == "any" else value for name, value in given.items() if value is not None}
    options = CatalogueOptions.model_validate(
        dict(await node.database.read(observers.load_options, caller.person)) | changes
    )
    observers.require_own_delivery(options)
    return options


async def _since(since: Annotated[AwareDatetime | None, Query(description="By default, a week ago.")] = None) -> float:
    return since.timestamp() if since else clock.now() - 7 * clock.DAY


Options = Annotated[CatalogueOptions, Depends(_options)]
Since = Annotated[float, Depends(_since)]


def page_of_items(
    connection: Connection, person: str, after: int, limit: int
) -> tuple[Sequence[observers.ItemRow], int | None]:
    items = next(observers.item_pages(connection, person, after=after, size=limit + 1), ())
    return items[:limit], items[limit - 1].id if len(items) > limit else None


@router.get("/position")
async def position(node: NodeDep, caller: Shopper, options: Options, after: After = 0, limit: Limit = 200) -> Positions:
    """For each item: the lowest rival that can be bought, the gap, your rank, and since when you are undercut."""
    items, following = await node.database.read(page_of_items, caller.person, after, limit)
    rows = await node.database.read(
        lambda on: observers.positions(observers.RivalLoader(on, caller.person, options), items)
    )
    return Positions(items=rows, next=following)


@router.get("/map")
async def floor(node: NodeDep, caller: Shopper, options: Options, after: After = 0, limit: Limit = 500) -> Violations:
    """The offers under their item's minimum advertised price. `limit` counts items, so a page may be empty."""
    items, following = await node.database.read(page_of_items, caller.person, after, limit)
    rows = await node.database.read(
        lambda on: observers.violations(observers.RivalLoader(on, caller.person, options), items)
    )
    return Violations(violations=rows, next=following)


@router.get("/map/evidence/{evidence_id}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def screenshot(node: NodeDep, caller: Shopper, evidence_id: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
    """The dated screenshot of a violation."""
    image = await node.database.read(observers.load_evidence, caller.person, evidence_id)
    return Response(
        image, media_type="image/jpeg", headers={"Cache-Control": "private", "X-Content-Type-Options": "nosniff"}
    )


@router.get("/assortment")
async def assortment(
    node: NodeDep,
    caller: Shopper,
    since: Since,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Assortment:
    """The offers that are new, delisted, sold out or back, the latest first."""
    rows = await node.database.read(
        lambda on: list(observers.assortment_changes(on, caller.viewer, since, "", after, limit + 1))
    )
    return Assortment(changes=rows[:limit], next=after + limit if len(rows) > limit else None)


@router.get("/activity")
async def activity(node: NodeDep, caller: Shopper, since: Since) -> Activity:
    """Those changes counted for each shop, with how often it changes prices."""
    return Activity(shops=await node.database.read(observers.shop_activity, caller.viewer, since))


@router.get("/summary")
async def summary(node: NodeDep, caller: Shopper) -> Summary:
    """Your position by brand, tag and rival, under your saved options."""
    read, person = node.database.read, caller.person
    return Summary(
        whole=await read(observers.whole_catalogue, person),
        brands=await read(observers.by_group, person, "brand"),
        tags=await read(observers.by_group, person, "tag"),
        rivals=await read(observers.by_rival, person),
    )


@router.get("/index")
async def index_history(node: NodeDep, caller: Shopper, since: Since) -> IndexHistory:
    """Your price index over time, from a sample of your items."""
    return IndexHistory(points=await node.database.read(observers.index_over_time, caller.person, since))


@router.get("/{report}.{form}", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
async def download(
    node: NodeDep, caller: Shopper, options: Options, since: Since, report: Report, form: Format
) -> Response:
    """A whole report, or the catalogue, as a file."""
    return await table_download(
        node, f"pricewire-{report}", form, lambda on: report_table(on, caller, report, since, options)
    )

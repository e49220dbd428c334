"""The pages of the three reports."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from pydantic import Field

from pricewire.core import clock
from pricewire.dashboard.charts import index_chart
from pricewire.dashboard.rendering import page
from pricewire.dashboard.routing import Id, page_router
from pricewire.dashboard.sessions import Me
from pricewire.observers import api as observers
from pricewire.server.access import NodeDep
from pricewire.server.catalogue import Report, report_table
from pricewire.server.downloads import table_download
from pricewire.server.routes import reports as routes
from pricewire.transfer.writers import Format

router = page_router()
_PAGE_SIZE = 50
_GROUPS_SHOWN = 8
_INDEX_DAYS = 90
Skip = Annotated[int, Field(ge=0, lt=2**31)]
Days = Annotated[int, Query(ge=1, le=3660)]


class PositionQuery(observers.ItemSelection):
    skip: Skip = 0


@router.get("/reports/position")
async def position(request: Request, node: NodeDep, me: Me, chosen: Annotated[PositionQuery, Query()]) -> Response:
    read, since = node.database.read, clock.now() - _INDEX_DAYS * clock.DAY
    rows, total = await read(observers.worst_positions, me.person, chosen, chosen.skip, _PAGE_SIZE)
    return page(
        request,
        "report_position.html",
        rows=rows,
        chosen=chosen,
        whole=await read(observers.whole_catalogue, me.person),
        brands=await read(observers.by_group, me.person, "brand", _GROUPS_SHOWN),
        tags=await read(observers.by_group, me.person, "tag", _GROUPS_SHOWN),
        rivals=await read(observers.by_rival, me.person),
        options=await read(observers.load_options, me.person),
        chart=index_chart(await read(observers.index_over_time, me.person, since, *chosen.conditions())),
        sample=observers.INDEX_SAMPLE,
        **_paging(request, chosen.skip, total),
    )


@router.get("/reports/map")
async def floor(request: Request, node: NodeDep, me: Me, skip: Skip = 0) -> Response:
    rows, total = await node.database.read(observers.latest_violations, me.person, skip, _PAGE_SIZE)
    return page(request, "report_map.html", rows=rows, **_paging(request, skip, total))


@router.get("/reports/evidence/{evidence_id}")
async def screenshot(node: NodeDep, me: Me, evidence_id: Id) -> Response:
    return await routes.screenshot(node, me, evidence_id)


@router.get("/reports/assortment")
async def assortment(
    request: Request,
    node: NodeDep,
    me: Me,
    days: Days = 7,
    shop: Annotated[str, Query(max_length=300, pattern=r"^[^\x00]*$")] = "",
    skip: Skip = 0,
) -> Response:
    since = clock.now() - days * clock.DAY
    shops = await node.database.read(observers.shop_activity, me.viewer, since)
    rows = await node.database.read(
        lambda on: list(observers.assortment_changes(on, me.viewer, since, shop, skip, _PAGE_SIZE))
    )
    total = sum(one.new + one.delisted + one.sold_out + one.back for one in shops if shop in ("", one.shop))
    return page(
        request, "report_assortment.html", rows=rows, shops=shops, days=days, shop=shop, **_paging(request, skip, total)
    )


@router.get("/reports/{report}.{form}")
async def download(node: NodeDep, me: Me, report: Report, form: Format, days: Days = 7) -> Response:
    since = clock.now() - days * clock.DAY
    return await table_download(node, f"pricewire-{report}", form, lambda on: report_table(on, me, report, since))


def _paging(request: Request, skip: int, total: int) -> dict[str, Any]:
    def link(**changes: object) -> str:
        query = {name: value for name, value in ({**request.query_params, "skip": 0} | changes).items() if value}
        return request.url.path + (f"?{urlencode(query)}" if query else "")

    return {"link": link, "skip": skip, "total": total, "page_size": _PAGE_SIZE}

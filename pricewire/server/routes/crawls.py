"""Crawls: starting and steering them, and what they have found."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel

from pricewire.core import clock
from pricewire.crawler import api as crawler
from pricewire.crawler.api import CrawledPage, CrawlPlan, CrawlReport, PageChange, Selection
from pricewire.server.access import ADMIN_ONLY, NodeDep

router = APIRouter(prefix="/v1", tags=["crawls"], dependencies=[ADMIN_ONLY])
CrawlId = Annotated[int, Path(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=10_000)]
UrlPart = Annotated[str, Query(pattern=r"^[ -~]*$")]
_ACTIONS = {"pause": crawler.pause_crawl, "resume": crawler.resume_crawl, "stop": crawler.stop_crawl}


class Crawls(BaseModel):
    crawls: list[CrawlReport]


class CrawledPages(BaseModel):
    pages: list[CrawledPage]


class PageChanges(BaseModel):
    changes: list[PageChange]


@router.post("/crawls", status_code=201)
async def start_crawl(node: NodeDep, plan: CrawlPlan) -> CrawlReport:
    """Start a crawl, or take up an unfinished one that has the very same plan."""
    return await get_crawl(node, await node.database.write(crawler.start_crawl, node.bus, plan, clock.now()))


@router.get("/crawls")
async def get_crawls(node: NodeDep, limit: Limit = 100) -> Crawls:
    """The one last started or resumed comes first."""
    return Crawls(crawls=await node.database.read(crawler.list_crawls, limit))


@router.get("/crawls/{crawl_id}")
async def get_crawl(node: NodeDep, crawl_id: CrawlId) -> CrawlReport:
    return await node.database.read(crawler.describe_crawl, crawl_id)


@router.post("/crawls/{crawl_id}/{action}")
async def control_crawl(node: NodeDep, crawl_id: CrawlId, action: Literal["pause", "resume", "stop"]) -> CrawlReport:
    """A crawl can be resumed after a pause or its time limit, but not after a stop. Fetches under way finish."""
    await node.database.write(_ACTIONS[action], node.bus, crawl_id, clock.now())
    return await get_crawl(node, crawl_id)


@router.delete("/crawls/{crawl_id}", status_code=204)
async def delete_crawl(node: NodeDep, crawl_id: CrawlId) -> None:
    """Forget a crawl, with its pages and links. The offers that it found stay."""
    await node.database.write(crawler.remove_crawl, node.bus, crawl_id, clock.now())


@router.get("/crawls/{crawl_id}/pages")
async def get_crawled_pages(
    node: NodeDep,
    crawl_id: CrawlId,
    only: Selection = "all",
    prefix: UrlPart = "",
    after: UrlPart = "",
    limit: Limit = 1000,
) -> CrawledPages:
    """In the order of their URLs. For the next ones, give the last URL as `after`."""
    await get_crawl(node, crawl_id)
    return CrawledPages(pages=await node.database.read(crawler.list_pages, crawl_id, only, prefix, after, limit))


@router.get("/crawls/{crawl_id}/ranks")
async def get_ranked_pages(node: NodeDep, crawl_id: CrawlId, limit: Limit = 10) -> CrawledPages:
    """Highest first. There are none until the crawl, or its first pass, has ended."""
    await get_crawl(node, crawl_id)
    return CrawledPages(pages=await node.database.read(crawler.top_pages, crawl_id, limit))


@router.get("/crawls/{crawl_id}/changes")
async def get_page_changes(
    node: NodeDep, crawl_id: CrawlId, after: Annotated[int, Query(ge=0, lt=2**63)] = 0, limit: Limit = 1000
) -> PageChanges:
    """The pages that an incremental crawl found new, changed or removed, oldest first, past the id `after`."""
    await get_crawl(node, crawl_id)
    return PageChanges(changes=await node.database.read(crawler.list_changes, crawl_id, after, limit))

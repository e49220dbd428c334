"""What crawls have found, for the API, the dashboard and the command line. Each function is a `Database.read` job."""

from typing import Any, Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import Connection, Row, select

from pricewire.core.clock import to_datetime
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.crawl import PageOutcome
from pricewire.crawler.plan import CrawlMode
from pricewire.crawler.revisits import ChangeKind
from pricewire.crawler.state import COUNTED, CrawlState, compiled_plan
from pricewire.storage.tables.crawler import crawl_changes, crawls
from pricewire.storage.tables.crawler import crawl_pages as pages

_SEEDS_SHOWN = 10
Selection = Literal["all", "failed", "flagged", "products"]
_SELECTIONS = {
    "all": pages.c.is_sitemap.is_(False) | (pages.c.http_status == 200),
    "failed": pages.c.detail.is_not(None),
    "flagged": pages.c.words.is_not(None),
    "products": pages.c.product & pages.c.same_as.is_(None),
}


class CrawlReport(FrozenModel):
    id: int
    state: CrawlState
    mode: CrawlMode
    seeds: tuple[str, ...] = Field(description="The first ten.")
    max_pages: int | None
    ended_by: Literal["max_pages", "max_seconds", "stop"] | None
    created_at: AwareDatetime
    seconds: float = Field(description="Time spent running.")
    fetched: int = Field(description="What counts towards `max_pages`: pages, other files, blocked and failed URLs.")
    pages: int = Field(description="HTML pages that answered 200.")
    queued: int
    failed: int
    disallowed: int = Field(description="By robots.txt.")
    products: int = Field(description="Pages that made an offer: no copies, but each variant with an address.")
    blocked: int = Field(description="By the word list.")
    flagged: int
    trapped: int = Field(description="Links not followed, as they led into a trap.")
    failure: str | None = Field(description="Why no page could be crawled, if the crawl has ended without one.")
    resumable: bool = Field(description="It is paused, or has ended at its time limit.")


class CrawledPage(FrozenModel):
    id: int
    url: str
    depth: int
    outcome: PageOutcome | None = Field(description="Null until it has been fetched.")
    http_status: int | None
    title: str | None
    product: bool
    rank: float | None = Field(description="As of the end of the crawl, or of its last round.")
    words: tuple[str, ...] = Field(description="Those of the word list that blocked or flagged it.")
    same_as: str | None = Field(description="Where it redirects to, or the page that it names as canonical.")
    detail: str | None = Field(description="What went wrong.")
    fetched_at: AwareDatetime | None


class PageChange(FrozenModel):
    id: int
    at: AwareDatetime
    change: ChangeKind
    url: str


def list_crawls(connection: Connection, limit: int = 100) -> list[CrawlReport]:
    """The one last started or resumed comes first."""
    query = select(crawls).order_by(crawls.c.started_at.desc(), crawls.c.id.desc()).limit(limit)
    return [_report(connection, row) for row in connection.execute(query)]


def describe_crawl(connection: Connection, crawl_id: int) -> CrawlReport:
    row = connection.execute(select(crawls).where(crawls.c.id == crawl_id)).one_or_none()
    if row is None:
        raise NotFound(f"there is no crawl {crawl_id}")
    return _report(connection, row)


def top_pages(connection: Connection, crawl_id: int, limit: int = 10) -> list[CrawledPage]:
    """By stored rank, so there are none until the crawl or its first round has ended."""
    ranked = select(pages).where(pages.c.crawl_id == crawl_id, pages.c.rank.is_not(None))
    return [_page(row) for row in connection.execute(ranked.order_by(pages.c.rank.desc(), pages.c.url).limit(limit))]


def list_pages(
    connection: Connection, crawl_id: int, only: Selection = "all", prefix: str = "", after: str = "", limit: int = 1000
) -> list[CrawledPage]:
    """In the order of their URLs, from the one past `after`."""
    query = select(pages).where(pages.c.crawl_id == crawl_id, _SELECTIONS[only])
    query = query.where(pages.c.url > after if after and after >= prefix else pages.c.url >= prefix)
    if prefix:
        query = query.where(pages.c.url < prefix + "\x7f")  # canonical URLs are printable ASCII
    return [_page(row) for row in connection.execute(query.order_by(pages.c.url).limit(limit))]


def list_changes(connection: Connection, crawl_id: int, after: int = 0, limit: int = 1000) -> list[PageChange]:
    """Oldest first, from the one past the id `after`."""
    query = select(crawl_changes).where(crawl_changes.c.crawl_id == crawl_id, crawl_changes.c.id > after)
    rows = connection.execute(query.order_by(crawl_changes.c.id).limit(limit))
    return [PageChange(id=row.id, at=to_datetime(row.at), change=row.change, url=row.url) for row in rows]


def _failure(connection: Connection, row: Row[*tuple[Any, ...]]) -> str | None:
    if row.state != CrawlState.DONE or row.counts.get(PageOutcome.PAGE) or row.counts.get(PageOutcome.BLOCKED):
        return None
    first = select(pages.c.detail).where(pages.c.crawl_id == row.id, _SELECTIONS["failed"]).order_by(pages.c.id)
    return connection.scalar(first.limit(1)) or "no address gave a web page"


def _report(connection: Connection, row: Row[*tuple[Any, ...]]) -> CrawlReport:
    plan = compiled_plan(row.plan).plan
    same_names = ("queued", "failed", "disallowed", "products", "blocked", "flagged", "trapped")
    return CrawlReport(
        id=row.id,
        state=row.state,
        mode=plan.mode,
        seeds=plan.seeds[:_SEEDS_SHOWN],
        max_pages=plan.max_pages,
        ended_by=row.ended_by,
        created_at=to_datetime(row.created_at),
        seconds=round(row.seconds, 3),
        fetched=sum(row.counts.get(outcome, 0) for outcome in COUNTED),
        pages=row.counts.get(PageOutcome.PAGE, 0),
        failure=_failure(connection, row),
        resumable=row.state == CrawlState.PAUSED or row.ended_by == "max_seconds",
        **{name: row.counts.get(name, 0) for name in same_names},
    )


def _page(row: Row[*tuple[Any, ...]]) -> CrawledPage:
    return CrawledPage(**row._asdict() | {"words": row.words or (), "fetched_at": to_datetime(row.fetched_at)})

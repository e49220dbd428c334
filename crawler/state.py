"""A crawl's row, held under lock for one transaction."""

from collections import Counter
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import lru_cache
from typing import Self

from sqlalchemy import Connection, bindparam, select, update

from pricewire.core.errors import NotFound
from pricewire.core.messages.crawl import CrawlOptions, PageOutcome
from pricewire.crawler.focus import KeywordScorer, LinkScorer, ProductScorer
from pricewire.crawler.plan import CrawlMode, CrawlPlan
from pricewire.crawler.scope import CrawlScope
from pricewire.storage.sql import update_rows
from pricewire.storage.tables.crawler import crawl_pages, crawls

COUNTED = (PageOutcome.PAGE, PageOutcome.FILE, PageOutcome.BLOCKED, PageOutcome.FAILED)
"""The outcomes that count towards `max_pages`."""
# A running crawl is saved every second. A longer gap means that no crawler ran, and does not count as running time.
_MAX_TICK_SECONDS = 3.0
_LOCKED = select(crawls).where(crawls.c.id == bindparam("id")).with_for_update()


class CrawlState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    RANKING = "ranking"
    DONE = "done"
    STOPPED = "stopped"


class CompiledPlan:
    """A plan, and what is worked out from it once."""

    def __init__(self, plan: CrawlPlan) -> None:
        self.plan = plan
        self.scope = CrawlScope(plan)
        self.focus: LinkScorer | None = None
        if plan.mode == CrawlMode.FOCUSED:
            self.focus = KeywordScorer(plan.keywords) if plan.keywords else ProductScorer()
        self.wants = CrawlOptions(
            anchors=plan.listing or self.focus is not None,
            digest=plan.mode == CrawlMode.INCREMENTAL,
            content_only=plan.listing,
            render=plan.render,
            block_words="\n".join(plan.block_words),
            flag_words="\n".join(plan.flag_words),
            keywords="\n".join(plan.keywords),
        )


@lru_cache(maxsize=32)
def compiled_plan(stored_plan: str) -> CompiledPlan:
    return CompiledPlan(CrawlPlan.model_validate_json(stored_plan))


@dataclass
class Crawl:
    id: int
    rules: CompiledPlan
    state: str
    ended_by: str | None
    counts: Counter[str]
    """Pages by outcome, and those `queued`, `products`, `flagged` and `trapped`."""
    rounds: int
    """Of an incremental crawl: 0 during its first pass, and from then on one more for each set of revisits."""
    seconds: float
    rank_wanted: bool
    graph_changed: bool
    started_at: float
    updated_at: float
    ranked_at: float | None

    @classmethod
    def lock(cls, connection: Connection, crawl_id: int, now: float) -> Self:
        row = connection.execute(_LOCKED, {"id": crawl_id}).one_or_none()
        if row is None:
            raise NotFound(f"there is no crawl {crawl_id}")
        stored = {name: getattr(row, name) for name in _COLUMNS}
        stored["counts"] = Counter(row.counts)
        crawl = cls(rules=compiled_plan(row.plan), **stored)
        if crawl.state == CrawlState.RUNNING:
            crawl.seconds += min(_MAX_TICK_SECONDS, max(0.0, now - crawl.updated_at))
        if crawl.updated_at - now > _MAX_TICK_SECONDS:
            crawl._move_times_back(connection, crawl.updated_at - now)
        crawl.updated_at = max(now, crawl.updated_at)
        return crawl

    def save(self, connection: Connection) -> None:
        update_rows(connection, crawls, [{name: getattr(self, name) for name in _COLUMNS}])

    def _move_times_back(self, connection: Connection, seconds: float) -> None:
        """The clock has been set back. Without this, revisits and reminders would wait until it had caught up."""
        earlier = {column: column - seconds for column in crawl_pages.c["lent_at", "fetched_at", "due_at"]}
        connection.execute(update(crawl_pages).where(crawl_pages.c.crawl_id == self.id).values(earlier))
        self.updated_at -= seconds
        self.ranked_at = self.ranked_at and self.ranked_at - seconds
        self.save(connection)

    @property
    def plan(self) -> CrawlPlan:
        return self.rules.plan

    @property
    def fetched(self) -> int:
        return sum(self.counts[outcome.value] for outcome in COUNTED)


_COLUMNS = [field.name for field in fields(Crawl) if field.name != "rules"]

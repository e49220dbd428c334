"""Starting, steering and ending crawls. Each function is one `Database.write` job, for any process."""

from sqlalchemy import Connection, delete, insert, select

from pricewire.bus import Bus
from pricewire.bus.topics import WakeUpSignal
from pricewire.core.errors import BadInput
from pricewire.core.messages.base import new_id
from pricewire.crawler import frontier
from pricewire.crawler.plan import CrawlMode, CrawlPlan
from pricewire.crawler.state import Crawl, CrawlState
from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.crawler import (
    crawl_changes,
    crawl_links,
    crawl_pages,
    crawl_queues,
    crawl_tallies,
    crawled_shops,
    crawls,
)

CRAWL_CHANGED: WakeUpSignal[int] = WakeUpSignal("crawl-changed")
"""A crawl has started, or wants its ranks."""
_EARLIER_MILLISECONDS = "earlier_ms"
"""The count of running time that was spent before the time limit last started anew."""
UNFINISHED = (CrawlState.RUNNING.value, CrawlState.PAUSED.value, CrawlState.RANKING.value)


def start_crawl(connection: Connection, bus: Bus, plan: CrawlPlan, now: float) -> int:
    """Start a crawl and return its id. An unfinished crawl with the very same plan is taken up instead."""
    stored_plan = plan.model_dump_json(exclude_defaults=True)
    earlier = connection.scalar(select(crawls.c.id).where(crawls.c.state.in_(UNFINISHED), crawls.c.plan == stored_plan))
    if earlier is not None:
        resume_crawl(connection, bus, earlier, now)
        return int(earlier)
    row = {"token": new_id(), "plan": stored_plan, "state": CrawlState.RUNNING.value, "counts": {}, "rounds": 0}
    times = {"seconds": 0, "created_at": now, "started_at": now, "updated_at": now}
    created = insert(crawls).values(**row, **times, rank_wanted=False, graph_changed=False).returning(crawls.c.id)
    crawl = Crawl.lock(connection, connection.execute(created).scalar_one(), now)
    priority = -1 if crawl.rules.focus else 0
    seeds = [frontier.FrontierEntry(url, 0, priority) for url in dict.fromkeys(plan.seeds)]
    frontier.refresh_queues(connection, crawl, frontier.enqueue(connection, crawl, seeds))
    advance(connection, bus, crawl, now)
    bus.signal_on_commit(connection, CRAWL_CHANGED, crawl.id)
    return crawl.id


def pause_crawl(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    crawl = Crawl.lock(connection, crawl_id, now)
    _require_unfinished(crawl)
    if crawl.state == CrawlState.RUNNING:
        frontier.requeue_lent(connection, bus, crawl)
        crawl.state = CrawlState.PAUSED.value
        crawl.save(connection)


def resume_crawl(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    """Go on with a crawl. One that ended at its time limit gets as much time again."""
    crawl = Crawl.lock(connection, crawl_id, now)
    if crawl.ended_by == "max_seconds":
        crawl.state, crawl.ended_by, crawl.rank_wanted = CrawlState.PAUSED.value, None, False
        crawl.counts[_EARLIER_MILLISECONDS] = round(crawl.seconds * 1000)
    _require_unfinished(crawl)
    crawl.started_at = now
    if crawl.state == CrawlState.PAUSED:
        crawl.state = CrawlState.RUNNING.value
    advance(connection, bus, crawl, now)
    bus.signal_on_commit(connection, CRAWL_CHANGED, crawl.id)


def stop_crawl(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    """End a crawl for good. What it has found is kept, and ranked."""
    crawl = Crawl.lock(connection, crawl_id, now)
    if crawl.state in (CrawlState.RUNNING, CrawlState.PAUSED):
        _end(connection, bus, crawl, "stop")
        crawl.state = CrawlState.STOPPED.value
        crawl.save(connection)


def remove_crawl(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    """Forget a crawl, with its pages and links. The offers that it found stay."""
    frontier.requeue_lent(connection, bus, Crawl.lock(connection, crawl_id, now))
    its_pages = select(crawl_pages.c.id).where(crawl_pages.c.crawl_id == crawl_id)
    connection.execute(delete(crawl_links).where(crawl_links.c.page_id.in_(its_pages)))
    for table in (crawl_pages, crawl_queues, crawl_tallies, crawl_changes):
        connection.execute(delete(table).where(table.c.crawl_id == crawl_id))
    connection.execute(delete(crawls).where(crawls.c.id == crawl_id))
    bus.signal_on_commit(connection, CRAWL_CHANGED, crawl_id)


def ensure_crawl(connection: Connection, bus: Bus, plan: CrawlPlan, now: float) -> None:
    """Start a crawl, unless one with this plan has run or is running."""
    if not _with_plan(connection, plan):
        start_crawl(connection, bus, plan, now)


def remove_crawls_of(connection: Connection, bus: Bus, plan: CrawlPlan, now: float) -> None:
    for crawl_id in _with_plan(connection, plan):
        remove_crawl(connection, bus, crawl_id, now)


def repeat_crawls(connection: Connection, bus: Bus, now: float) -> None:
    """Replace each crawl that is due to be repeated with a new one."""
    done = select(*crawls.c["id", "plan", "updated_at"]).where(crawls.c.state == CrawlState.DONE.value)
    for crawl_id, stored_plan, ended_at in connection.execute(
        done.where(crawls.c.plan.contains('"repeat_seconds"'))
    ).all():
        plan = CrawlPlan.model_validate_json(stored_plan)
        if plan.repeat_seconds and now - ended_at >= plan.repeat_seconds:
            remove_crawl(connection, bus, crawl_id, now)
            start_crawl(connection, bus, plan, now)


def _with_plan(connection: Connection, plan: CrawlPlan) -> list[int]:
    return list(
        connection.scalars(select(crawls.c.id).where(crawls.c.plan == plan.model_dump_json(exclude_defaults=True)))
    )


def tick(connection: Connection, bus: Bus, crawl_id: int, now: float) -> None:
    """Apply the time limit, queue revisits, and send overdue pages again."""
    crawl = Crawl.lock(connection, crawl_id, now)
    frontier.resend_overdue(connection, bus, crawl, now)
    advance(connection, bus, crawl, now)


def advance(connection: Connection, bus: Bus, crawl: Crawl, now: float) -> None:
    """Lend what may be lent, end the crawl or its round if nothing is left, and save it."""
    plan = crawl.plan
    if crawl.state != CrawlState.RUNNING:
        pass
    elif (
        plan.max_seconds is not None and crawl.seconds - crawl.counts[_EARLIER_MILLISECONDS] / 1000 >= plan.max_seconds
    ):
        _end(connection, bus, crawl, "max_seconds")
    elif not frontier.lend(connection, bus, crawl, now):
        if plan.mode == CrawlMode.INCREMENTAL:
            _next_round(connection, bus, crawl, now)
        else:
            _end(connection, bus, crawl, "max_pages" if crawl.counts["queued"] else None)
    crawl.save(connection)


def _next_round(connection: Connection, bus: Bus, crawl: Crawl, now: float) -> None:
    if not crawl.rounds:
        _note_crawled_shops(connection, crawl, now)
    crawl.rounds = max(1, crawl.rounds)
    if crawl.graph_changed and now - (crawl.ranked_at or 0) >= crawl.plan.revisit_seconds:
        _want_ranks(connection, bus, crawl)
    # Revisits are ordered by rank, so they wait until ranking has finished.
    if not crawl.rank_wanted and frontier.queue_revisits(connection, crawl, now):
        crawl.rounds += 1
        frontier.lend(connection, bus, crawl, now)


def _end(connection: Connection, bus: Bus, crawl: Crawl, cause: str | None) -> None:
    frontier.requeue_lent(connection, bus, crawl)
    crawl.state, crawl.ended_by = CrawlState.RANKING.value, cause
    _note_crawled_shops(connection, crawl, crawl.updated_at)
    _want_ranks(connection, bus, crawl)


def _note_crawled_shops(connection: Connection, crawl: Crawl, now: float) -> None:
    names = connection.scalars(select(crawl_queues.c.shop).where(crawl_queues.c.crawl_id == crawl.id))
    insert_missing(connection, crawled_shops, [{"shop": name, "first_crawled_at": now} for name in names])


def _want_ranks(connection: Connection, bus: Bus, crawl: Crawl) -> None:
    if not crawl.rank_wanted:
        crawl.rank_wanted = True
        bus.signal_on_commit(connection, CRAWL_CHANGED, crawl.id)


def _require_unfinished(crawl: Crawl) -> None:
    if crawl.state not in UNFINISHED:
        raise BadInput(f"crawl {crawl.id} is {crawl.state} already; start a new one")

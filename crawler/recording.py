"""Storing what fetchers found. A result that arrives twice changes nothing the second time."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.core.messages.crawl import CrawlFindings, PageOutcome
from pricewire.core.messages.leases import Result
from pricewire.core.reading import Status
from pricewire.crawler.discovery import MAX_HOPS, LinkDiscovery
from pricewire.crawler.frontier import Page, PageStage, refresh_queues
from pricewire.crawler.graph import pack_links
from pricewire.crawler.lifecycle import advance
from pricewire.crawler.plan import CrawlMode
from pricewire.crawler.revisits import PageChangeRate, change_between
from pricewire.crawler.seen import SeenUrls
from pricewire.crawler.state import Crawl
from pricewire.storage.sql import IN_LIST, insert_rows, select_in, update_rows, upsert_rows
from pricewire.storage.tables.crawler import crawl_changes, crawl_links
from pricewire.storage.tables.crawler import crawl_pages as pages

_INCONCLUSIVE = (Status.ERROR, Status.BLOCKED, Status.REFUSED)
_AWAITED = select(pages).where(pages.c.id.in_(IN_LIST))


def record(
    connection: Connection, bus: Bus, crawl_id: int, results: Sequence[Result], seen: SeenUrls, now: float
) -> set[str]:
    """Apply one crawl's results and lend more pages. Return the URLs that `seen` may remember after the commit."""
    crawl = Crawl.lock(connection, crawl_id, now)
    by_page = {result.order.page_id: result for result in results if result.order}
    awaited = {page.id: page for page in select_in(connection, _AWAITED, by_page)}
    visited, rows, links, changes = [], [], [], []
    for page_id, result in by_page.items():
        page = awaited.get(page_id)
        if not page or page.crawl_id != crawl_id or not page.stage or result.sequence <= (page.sequence or -1):
            continue
        found = result.findings or _without_findings(page, result)
        row = {"id": page.id, "stage": PageStage.IDLE.value, "sequence": result.sequence, "fetched_at": now}
        crawl.counts["queued"] -= 1
        if page.outcome and (result.failure or result.reading.status in _INCONCLUSIVE):
            # A revisit that failed says nothing of the page, so what was known of it stays.
            update_rows(
                connection, pages, [row | {"due_at": now + _change_rate(page).wait(crawl.plan.revisit_seconds)}]
            )
            visited.append((page, CrawlFindings(outcome=PageOutcome.FAILED)))
            continue
        row |= _findings_row(crawl, page, result, found)
        _count(crawl, page.outcome, page.product and not page.same_as, page.words, -1)
        _count(crawl, found.outcome.value, found.product and not found.same_as, found.words, +1)
        if crawl.plan.mode == CrawlMode.INCREMENTAL:
            change = change_between(page.digest, found.digest)
            row |= _revisit_row(crawl, page, found, now)
            if change and crawl.rounds:
                changes.append({"crawl_id": crawl_id, "at": now, "change": change.value, "url": page.url})
        if found.outcome == PageOutcome.PAGE:
            links.append({"page_id": page.id, "targets": pack_links(found.links)})
        crawl.graph_changed |= page.outcome != found.outcome or page.digest != found.digest
        rows.append(row)
        visited.append((page, found))
    update_rows(connection, pages, rows)
    upsert_rows(connection, crawl_links, links)
    insert_rows(connection, crawl_changes, changes)
    discovery = LinkDiscovery(connection, crawl, seen)
    discovery.add_links(visited)
    refresh_queues(connection, crawl, discovery.shops | {page.shop for page, _ in visited})
    advance(connection, bus, crawl, now)
    return discovery.stored


def _without_findings(page: Page, result: Result) -> CrawlFindings:
    if page.is_sitemap:
        return CrawlFindings(outcome=PageOutcome.SITEMAP)
    return CrawlFindings(
        outcome=PageOutcome.DISALLOWED if result.reading.status == Status.DISALLOWED else PageOutcome.FAILED
    )


def _findings_row(crawl: Crawl, page: Page, result: Result, found: CrawlFindings) -> dict[str, Any]:
    detail = None
    if found.outcome in (PageOutcome.FAILED, PageOutcome.DISALLOWED) or result.reading.status in _INCONCLUSIVE:
        detail = result.reading.detail or result.reading.status.value
    elif found.outcome == PageOutcome.REDIRECT:
        if found.same_as is None or found.same_as not in crawl.rules.scope:
            detail = f"it redirects out of the crawl's scope, to {found.same_as or 'something that is no page'}"
        elif page.hops >= MAX_HOPS:
            detail = f"it is the last of {MAX_HOPS} redirects in a row"
    return {
        "outcome": found.outcome.value,
        "http_status": found.http_status,
        "detail": detail and detail.replace("\0", ""),
        "title": found.title,
        "product": found.product,
        "words": list(found.words) or None,
        "same_as": found.same_as,
    }


def _count(crawl: Crawl, outcome: str | None, product: bool, words: Sequence[str] | None, step: int) -> None:
    if outcome:
        crawl.counts[outcome] += step
        crawl.counts["products"] += step * product
        crawl.counts["flagged"] += step * bool(words and outcome == PageOutcome.PAGE)


def _change_rate(page: Page) -> PageChangeRate:
    return PageChangeRate(page.changes or 0.0, page.watched or 0.0)


def _revisit_row(crawl: Crawl, page: Page, found: CrawlFindings, now: float) -> dict[str, Any]:
    rate = _change_rate(page)
    if page.fetched_at is not None:
        # A sitemap is where new pages show first, so it is read again as often as is allowed.
        changed = page.digest != found.digest or (found.outcome == PageOutcome.SITEMAP and found.http_status == 200)
        rate = rate.after(now - page.fetched_at, changed=changed)
    due_at = now + rate.wait(crawl.plan.revisit_seconds)
    return {"digest": found.digest, "changes": rate.changes, "watched": rate.watched, "due_at": due_at}

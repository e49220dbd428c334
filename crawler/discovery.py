"""Adding the links of fetched pages to the frontier, if they are in scope, unseen, and no trap."""

from collections.abc import Sequence

from sqlalchemy import Connection, update

from pricewire.core.messages.crawl import CrawlFindings, PageOutcome
from pricewire.core.urls import shop_of
from pricewire.crawler import traps
from pricewire.crawler.focus import LinkScorer, blend, url_pattern
from pricewire.crawler.frontier import FrontierEntry, Page, PageStage, enqueue
from pricewire.crawler.seen import SeenUrls
from pricewire.crawler.state import Crawl
from pricewire.crawler.url_families import UrlFamilyCounts
from pricewire.storage.tables.crawler import crawl_pages as pages

MAX_HOPS = 10
_MAX_SITEMAP_HOPS = 3
_SITEMAP_SCORE = 0.45

Visited = Sequence[tuple[Page, CrawlFindings]]


class LinkDiscovery:
    def __init__(self, connection: Connection, crawl: Crawl, seen: SeenUrls) -> None:
        self._connection = connection
        self._crawl = crawl
        self._seen = seen
        self._families = UrlFamilyCounts(connection, crawl.id)
        self._entries: dict[str, FrontierEntry] = {}
        self._new: set[str] = set()
        self.stored: set[str] = set()
        """The URLs that are now known to be in the store."""
        self.shops: set[str] = set()
        """The shops whose queues have changed."""

    def add_links(self, visited: Visited) -> None:
        candidates = self._candidates(visited)
        self.stored = self._seen.stored(self._connection, candidates)
        self._new = candidates - self.stored
        # Redirects, variants and sitemaps add no depth. They go first, so that their URLs are not queued one level
        # deeper.
        for page, found in visited:
            self._follow_sideways(page, found)
            if self._crawl.rules.focus and page.shape and page.outcome is None:
                self._learn(self._crawl.rules.focus, page.shape, found)
        for page, found in sorted(visited, key=lambda visit: visit[0].depth):
            if self._goes_deeper(page):
                self._follow_links(page, found)
        self.shops |= enqueue(self._connection, self._crawl, self._entries.values())
        self.stored |= self._entries.keys()
        self._families.save()

    def _candidates(self, visited: Visited) -> set[str]:
        """The URLs to look for in the store. Only ordinary links are left to the Bloom filter."""
        scope = self._crawl.rules.scope
        linked: set[str] = set()
        named: set[str] = set()
        sitemaps: set[str] = set()
        for page, found in visited:
            if self._goes_deeper(page):
                (named if found.outcome == PageOutcome.SITEMAP else linked).update(found.links)
            if found.same_as:
                named.add(found.same_as)
            named.update(found.variants if self._crawl.plan.variants else ())
            sitemaps.update(found.sitemaps)
        in_scope = {url for url in self._seen.possibly_new(list(linked)) | named if url in scope}
        return in_scope | set(filter(scope.has_host_of, sitemaps))

    def _goes_deeper(self, page: Page) -> bool:
        deepest = self._crawl.plan.deepest
        return deepest is None or page.depth < deepest

    def _follow_sideways(self, page: Page, found: CrawlFindings) -> None:
        if found.same_as and page.hops < MAX_HOPS:
            if found.same_as in self._new:
                self._add(found.same_as, page.depth, page.score, hops=page.hops + 1, drift=page.drift)
            elif found.same_as in self.stored and not self._crawl.rules.focus:
                self._raise_to(found.same_as, page.depth)
        for url in found.variants if self._crawl.plan.variants and page.hops < MAX_HOPS else ():
            if url in self._new:
                self._add(url, page.depth, page.score, hops=page.hops + 1, drift=page.drift)
        hops = page.hops + 1 if page.is_sitemap and not found.next_pages else 0
        for position, url in enumerate(found.sitemaps if hops <= _MAX_SITEMAP_HOPS else ()):
            if url in self._new:
                self._new.remove(url)
                # A shop may have hundreds of sitemaps. Each is fetched after the pages of the one before, as a limit
                # may come first.
                in_turn = page.depth + 2 - 1 / (position + 2)
                priority = -_SITEMAP_SCORE if self._crawl.rules.focus else in_turn
                self._entries[url] = FrontierEntry(url, page.depth, priority, is_sitemap=True, hops=hops)

    def _follow_links(self, page: Page, found: CrawlFindings) -> None:
        fresh = [(position, url) for position, url in enumerate(found.links) if url in self._new]
        if not fresh:
            return
        plan, focus = self._crawl.plan, self._crawl.rules.focus
        guarded = plan.trap_limit > 0 and found.outcome != PageOutcome.SITEMAP
        suspected = [traps.suspect(page.url, url) if guarded else None for _, url in fresh]
        steps = [traps.drift_step(page.url, url) if guarded else 0 for _, url in fresh]
        fruitful = found.product or any(not step and not doubt for step, doubt in zip(steps, suspected, strict=True))
        # An irrelevant page passes half of its own link's score on to its links.
        parent = max(focus.relevance(found), (page.score or 0) / 2) if focus else 0.0
        priced, next_pages = set(found.priced), set(found.next_pages)
        for (position, url), trap, step in zip(fresh, suspected, steps, strict=True):
            drift = 0 if fruitful else page.drift + step
            if drift > traps.MAX_DRIFT or (trap and not self._within_trap_budget(trap)):
                self._crawl.counts["trapped"] += 1
                continue
            leads_on = url in next_pages
            anchor = found.anchors[position] if found.anchors else ""
            score = focus.score(url, anchor, parent, priced=position in priced, leads_on=leads_on) if focus else 0
            same_list = plan.listing and leads_on and shop_of(url) == page.shop
            self._add(url, page.depth + (not same_list), score, drift=drift)

    def _within_trap_budget(self, trap: traps.SuspectedTrap) -> bool:
        tally = self._families[trap.family]
        if tally.pages >= (self._crawl.plan.trap_limit if trap.most is None else trap.most):
            return False
        tally.pages += 1
        return True

    def _add(self, url: str, depth: int, score: float | None, *, hops: int = 0, drift: int = 0) -> None:
        self._new.remove(url)
        entry = self._entries[url] = FrontierEntry(url, depth, depth, hops=hops, drift=drift)
        if self._crawl.rules.focus:
            entry.score, entry.shape = 1.0 if score is None else score, url_pattern(url)
            tally = self._families[entry.shape]
            factor, term = blend(tally.pages, tally.reward)
            entry.priority = -min(1.0, factor * entry.score + term)

    def _raise_to(self, url: str, depth: int) -> None:
        """Lower the depth of a queued page, to which a redirect has shown a shorter path."""
        deeper = (pages.c.depth > depth) & (pages.c.stage == PageStage.QUEUED.value) & pages.c.outcome.is_(None)
        found = update(pages).where(pages.c.crawl_id == self._crawl.id, pages.c.url == url, deeper)
        self._connection.execute(found.values(depth=depth, priority=depth))
        self.shops.add(shop_of(url))

    def _learn(self, focus: LinkScorer, shape: str, found: CrawlFindings) -> None:
        """Add a page's relevance to its URL pattern's total. At each doubling of the count, reorder that pattern's
        queued pages.
        """
        if found.outcome == PageOutcome.REDIRECT:
            return
        tally = self._families[shape]
        tally.pages += 1
        tally.reward += focus.relevance(found)
        if tally.pages.bit_count() == 1:
            factor, term = blend(tally.pages, tally.reward)
            waiting = (pages.c.crawl_id == self._crawl.id) & (pages.c.stage == PageStage.QUEUED.value)
            alike = update(pages).where(waiting, pages.c.shop == shape.partition("/")[0], pages.c.shape == shape)
            self._connection.execute(alike.values(priority=-(factor * pages.c.score + term)))

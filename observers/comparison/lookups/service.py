"""Looking products and searches up at the shops where that is switched on.

A look-up is one search page, fetched like any other. Its few promising results become offers, and are matched as any
other. Its bounds: no page twice in a day, a daily budget for each shop, and no look-up for what a look-up found.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, func, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.commands import DiscoverOffers, FetchPages, PageOrder
from pricewire.core.messages.crawl import NO_CRAWL, CrawlOptions, CrawlOrder, PageOutcome
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import SearchMade
from pricewire.core.settings import Settings
from pricewire.observers.comparison.lookups.queries import LookupQuery, promising_links, search_query
from pricewire.observers.comparison.lookups.selection import (
    PlannedLookups,
    lookups_for_new,
    lookups_for_offer,
    lookups_to_catch_up,
)
from pricewire.observers.comparison.lookups.shop_searches import (
    ShopSearch,
    learn_templates,
    load_searches,
    search_url,
    switch_search,
)
from pricewire.runtime.tasks import run_periodically
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.offers import require_offer
from pricewire.storage.sql import update_rows, upsert_rows
from pricewire.storage.tables.products import lookup_finds, lookups

_ORDER = CrawlOrder(crawl_id=NO_CRAWL, wants=CrawlOptions(anchors=True, content_only=True))


class ShopLookups:
    """Requests shops' search pages, and makes offers of good results. Any process may call it; the observers call
    `run`.
    """

    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._budget = settings.lookups_per_day
        self._database = database
        self._bus = bus
        self._learned: dict[str, str] = {}

    async def run(self) -> None:
        await run_periodically({self.prune: clock.HOUR})

    async def switch(self, home_url: str, enabled: bool, template: str | None = None) -> ShopSearch:
        def change(connection: Connection) -> ShopSearch:
            search = switch_search(connection, home_url, enabled, template)
            self._seek_template(connection, search)
            return search

        search = await self._database.write(change)
        await self._catch_up([search] if search.enabled and search.template else [])
        return search

    async def for_url(self, url: str) -> int:
        """Look one known offer's product up. Returns how many search pages that asked for."""
        offer_id = await self._database.read(require_offer, url)
        return await self.ask_all(await self._database.read(lookups_for_offer, offer_id))

    async def for_new_offers(self, offer_ids: Collection[int]) -> None:
        if offer_ids:
            await self.ask_all(await self._database.read(lookups_for_new, offer_ids))

    async def for_searches(self, made: Collection[SearchMade]) -> None:
        queries = [
            lookup.model_copy(update={"people": (one.person,)}) for one in made if (lookup := search_query(one.query))
        ]
        if queries:
            searches = await self._database.read(load_searches, enabled_only=True)
            await self.ask_all([(at, lookup) for at in searches for lookup in queries])

    async def handle_results(self, results: list[Result]) -> None:
        declared = {
            result.shop: result.search_template
            for result in results
            if result.search_template and self._learned.get(result.shop) != result.search_template
        }
        answers = [
            result for result in results if result.order and result.order.crawl_id == NO_CRAWL and not result.will_retry
        ]
        if declared or answers:
            await self._catch_up(await self._database.write(self._take, declared, answers))
            self._learned |= declared

    async def prune(self) -> None:
        def forget(connection: Connection) -> None:
            connection.execute(delete(lookups).where(lookups.c.asked_at < clock.now() - 2 * clock.DAY))
            connection.execute(delete(lookup_finds).where(lookup_finds.c.found_at < clock.now() - 30 * clock.DAY))

        await self._database.write(forget)

    async def _catch_up(self, searches: Sequence[ShopSearch]) -> None:
        if searches:
            await self.ask_all(await self._database.read(lookups_to_catch_up, searches))

    async def ask_all(self, planned: PlannedLookups) -> int:
        def ask(connection: Connection) -> int:
            take_lock(connection, AdvisoryLock.PRODUCTS)
            return sum(self._ask(connection, search, lookup) for search, lookup in planned)

        return await self._database.write(ask) if planned else 0

    def _ask(self, connection: Connection, search: ShopSearch, lookup: LookupQuery) -> bool:
        if search.template is None:
            return self._seek_template(connection, search)
        with suppress(BadInput):  # the query makes the URL too long
            return self._fetch(connection, search.shop, search_url(search.template, lookup.queries[0]), lookup)
        return False

    def _seek_template(self, connection: Connection, search: ShopSearch) -> bool:
        source = search.template_source if search.enabled and search.template is None else None
        return source is not None and self._fetch(connection, search.shop, source, None)

    def _fetch(self, connection: Connection, shop: str, url: str, lookup: LookupQuery | None) -> bool:
        now = clock.now()
        today = select(func.count()).where(lookups.c.asked_at.between(now - clock.DAY, now + clock.SKEW))
        if connection.scalar(today.where(lookups.c.url == url)):
            if lookup:
                self._share_results(connection, url, lookup.people)
            return False
        if connection.execute(today.where(lookups.c.shop == shop)).scalar_one() >= self._budget:
            return False
        row = {"url": url, "shop": shop, "asked_at": now, "wish": lookup and lookup.model_dump(), "answered": False}
        upsert_rows(connection, lookups, [row])
        self._bus.stage(connection, COMMANDS, [FetchPages(pages=(PageOrder(url=url, order=_ORDER),))])
        return True

    def _share_results(self, connection: Connection, url: str, people: tuple[str, ...]) -> None:
        """List for these people too what a search page that was asked for today has found, or will find."""
        if wish := connection.scalar(select(lookups.c.wish).where(lookups.c.url == url)):
            asked = LookupQuery(**wish)
            if new := tuple(person for person in people if person not in asked.people):
                update_rows(connection, lookups, [{"url": url, "wish": wish | {"people": [*asked.people, *new]}}])
                self._bus.stage(connection, COMMANDS, [DiscoverOffers(urls=asked.found, people=new)])

    def _take(self, connection: Connection, declared: dict[str, str], answers: Sequence[Result]) -> list[ShopSearch]:
        """Returns the shops that were switched on, and whose template has only now become known."""
        take_lock(connection, AdvisoryLock.PRODUCTS)
        learned = dict(declared)
        for result in answers:
            waiting = update(lookups).where(lookups.c.url == result.url, ~lookups.c.answered)
            if asked := connection.execute(waiting.values(answered=True).returning(lookups)).first():
                learned |= {asked.shop: result.search_template} if result.search_template else {}
                if asked.wish:
                    self._follow(connection, asked.shop, LookupQuery(**asked.wish), result)
        lacking = {search.shop for search in load_searches(connection, enabled_only=True) if search.template is None}
        learn_templates(connection, learned)
        searches = [search for search in load_searches(connection, enabled_only=True) if search.shop in lacking]
        for search in searches:
            self._seek_template(connection, search)
        return [search for search in searches if search.template]

    def _follow(self, connection: Connection, shop: str, lookup: LookupQuery, result: Result) -> None:
        findings = result.findings
        # Some shops answer a search without results with a 404.
        if findings is None or (findings.outcome is not PageOutcome.PAGE and findings.http_status != 404):
            return
        if urls := promising_links(lookup, shop, result.url, findings):
            upsert_rows(connection, lookup_finds, [{"url": url, "found_at": clock.now()} for url in urls])
            update_rows(connection, lookups, [{"url": result.url, "wish": lookup.model_dump() | {"found": urls}}])
            self._bus.stage(connection, COMMANDS, [DiscoverOffers(urls=tuple(urls), people=lookup.people)])
        elif further := lookup.queries[1:]:
            for search in load_searches(connection, shop=shop):
                self._ask(connection, search, lookup.model_copy(update={"queries": further}))

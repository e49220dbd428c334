"""The comparison observer: it indexes titles, joins offers into products, and watches for a new cheapest shop."""

from collections.abc import Collection
from functools import partial

from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES, PRICE_EVENTS, RESULTS
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import (
    CurrencySettled,
    Notice,
    OfferDeleted,
    OfferDescribed,
    OffersLinked,
    OffersMerged,
    OfferTermsChanged,
    PointStruck,
    SearchMade,
)
from pricewire.core.messages.prices import FIRST_SEEN, READING_EVENTS, PriceEvent
from pricewire.core.settings import Settings
from pricewire.observers.catalogue.matching import follow_offer_merges
from pricewire.observers.catalogue.service import CatalogueObserver
from pricewire.observers.comparison import edits, personal
from pricewire.observers.comparison.candidates import BlockingKeys, keys_of, store_keys
from pricewire.observers.comparison.cheapest import announce_cheapest, relabel_cheapest
from pricewire.observers.comparison.descriptions import OfferDescription, load_descriptions
from pricewire.observers.comparison.lookups.service import ShopLookups
from pricewire.observers.comparison.pairing import find_links
from pricewire.observers.comparison.products import apply_link_edit
from pricewire.observers.comparison.search import index_titles, unindex_titles
from pricewire.runtime.tasks import run_together
from pricewire.runtime.yielding import yielding_cpu
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.offers import surviving_ids
from pricewire.storage.products import product_members
from pricewire.storage.sql import chunks

# A batch this small holds up other writes for only some tens of milliseconds.
_MATCHED_AT_ONCE = 250
_MAX_REST_SECONDS = 2.0
_ABOUT_A_RIVAL = OfferTermsChanged | OfferDeleted | OfferDescribed | CurrencySettled | PointStruck


class ComparisonObserver:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._lookups = ShopLookups(settings, database, bus)
        self._catalogues = CatalogueObserver(settings, database, bus, self._lookups)

    async def run(self) -> None:
        await run_together(
            # Titles have a position of their own, so that a backlog of matching does not keep them from searches.
            self._bus.consume(PRICE_EVENTS, "comparison.titles", self.index_new_titles, urgent=False),
            self._bus.consume(PRICE_EVENTS, "observer.comparison", self.handle_events, urgent=False),
            self._bus.consume(NOTICES, "comparison.notices", self.handle_notices),
            self._bus.consume(RESULTS, "comparison.results", self.handle_results, urgent=False),
            self._lookups.run(),
            self._catalogues.run(),
        )

    async def index_new_titles(self, events: list[PriceEvent]) -> None:
        if new := {event.offer_id for event in events if event.type == FIRST_SEEN}:
            async with yielding_cpu(longest=0.25):
                await self._database.write(index_titles, new)

    async def handle_events(self, events: list[PriceEvent]) -> None:
        new = {event.offer_id for event in events if event.type == FIRST_SEEN}
        await self._match(new)
        read = {event.offer_id for event in events if event.type in READING_EVENTS}
        await self._catalogues.offers_changed(read)
        await self._watch_cheapest(read)
        await self._lookups.for_new_offers(new)

    async def handle_results(self, results: list[Result]) -> None:
        await self._lookups.handle_results(results)
        await self._catalogues.handle_results(results)

    async def handle_notices(self, notices: list[Notice]) -> None:
        if settled := {notice.offer_id for notice in notices if isinstance(notice, CurrencySettled)}:
            await self._database.write(_settle_currencies, settled)
        links = [notice for notice in notices if isinstance(notice, OffersLinked)]
        if shared := [notice for notice in links if notice.person is None]:
            await apply_link_edit(self._database, self._bus, partial(edits.after_link_notices, notices=shared))
        if own := [notice for notice in links if notice.person]:
            await self._database.write(personal.apply_also_lists, self._bus, own)
        changed = {notice.offer_id for notice in notices if isinstance(notice, OfferDescribed | OffersMerged)}
        if merged := {notice.merged_id for notice in notices if isinstance(notice, OffersMerged)}:
            await self._database.write(_forget_offers, merged)
            await self._database.write(follow_offer_merges, self._bus, merged)
            await apply_link_edit(self._database, self._bus, partial(edits.after_offer_merge, merged_ids=merged))
        if deleted := {notice.offer_id for notice in notices if isinstance(notice, OfferDeleted)}:
            await self._database.write(_forget_offers, deleted)
            await apply_link_edit(self._database, self._bus, partial(edits.after_deletion, deleted_ids=deleted))
        if changed:
            await self._database.write(index_titles, changed)
            await self._match(changed)
            await self._watch_cheapest(changed)
        await self._catalogues.offers_changed(
            {notice.offer_id for notice in notices if isinstance(notice, _ABOUT_A_RIVAL)}
        )
        await self._lookups.for_searches([notice for notice in notices if isinstance(notice, SearchMade)])

    async def _match(self, offer_ids: Collection[int]) -> None:
        for chunk in chunks(offer_ids, _MATCHED_AT_ONCE):
            async with yielding_cpu(longest=_MAX_REST_SECONDS):
                offers, keys = await self._database.read(_describe, chunk)
                # Keys are stored before they are looked up, so of two offers that arrive at once, one sees the other.
                await self._database.write(_store_keys_in_turn, keys)
                found, scored = await self._database.read(find_links, offers, keys)
                await apply_link_edit(
                    self._database,
                    self._bus,
                    partial(edits.after_matching, offer_ids=offers, found=found, scored=scored),
                )
                await self._catalogues.matcher.match_offers(keys)
                if await self._database.read(personal.find_refuted, offers):
                    await self._database.write(personal.drop_refuted, self._bus, offers)

    async def _watch_cheapest(self, offer_ids: Collection[int]) -> None:
        def announce(connection: Connection) -> None:
            take_lock(connection, AdvisoryLock.PRODUCTS)
            announce_cheapest(connection, self._bus, set(product_members(connection, offer_ids).values()))

        if offer_ids and await self._database.peek(product_members, offer_ids):
            async with yielding_cpu(longest=0.25):
                await self._database.write(announce)


def _describe(
    connection: Connection, offer_ids: Collection[int]
) -> tuple[dict[int, OfferDescription], dict[int, BlockingKeys]]:
    offers = load_descriptions(connection, set(surviving_ids(connection, offer_ids).values()))
    return offers, {offer_id: keys_of(offer) for offer_id, offer in offers.items()}


def _forget_offers(connection: Connection, offer_ids: Collection[int]) -> None:
    """Take merged or deleted offers out of the indexes."""
    store_keys(connection, dict.fromkeys(offer_ids))
    unindex_titles(connection, offer_ids)
    surviving = surviving_ids(connection, offer_ids)
    personal.follow_merges(connection, [old for old, new in surviving.items() if old != new])


def _settle_currencies(connection: Connection, offer_ids: Collection[int]) -> None:
    take_lock(connection, AdvisoryLock.PRODUCTS)
    relabel_cheapest(connection, offer_ids, set(product_members(connection, offer_ids).values()))


def _store_keys_in_turn(connection: Connection, keys: dict[int, BlockingKeys]) -> None:
    # Waiting for the lock means that links which another process is making to these offers are seen afterwards.
    take_lock(connection, AdvisoryLock.PRODUCTS)
    store_keys(connection, keys)

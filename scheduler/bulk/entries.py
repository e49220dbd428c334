"""Applying sources' entries and pages' readings to the offers that rely on a source. These run inside a write."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES, RESULTS
from pricewire.core import clock
from pricewire.core.messages.bulk import BulkEntry
from pricewire.core.messages.leases import Lease, Result
from pricewire.core.messages.notices import ProductsListed
from pricewire.core.reading import Reading, Status, Via
from pricewire.scheduler.bulk.agreement import EntryState, PageFacts, Verdict, after_page, after_reply, agrees
from pricewire.scheduler.bulk.source import BulkSource
from pricewire.scheduler.queue.plan import OfferPlan
from pricewire.scheduler.queue.results import as_price_result
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.offers import find_offers
from pricewire.storage.sql import IN_LIST, delete_in, select_in, upsert_rows
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offer_rules
from pricewire.storage.tables.scheduler import bulk_entries, offer_plans

_OFFERS = (
    select(
        *offer_plans.c["offer_id", "shop", "seen_price", "seen_availability"],
        offer_plans.c.sequence.label("checked_sequence"),
        *readings.c["currency", "variants"],
        *bulk_entries.c["source", "place", "state", "entry", "sequence"],
    )
    .outerjoin(readings, readings.c.offer_id == offer_plans.c.offer_id)
    .outerjoin(bulk_entries, bulk_entries.c.offer_id == offer_plans.c.offer_id)
    .where(
        offer_plans.c.offer_id.in_(IN_LIST),
        ~select(offer_rules).where(offer_rules.c.offer_id == offer_plans.c.offer_id).exists(),
    )
)
_BY_ID = select(*bulk_entries.c["offer_id", "place"]).where(
    bulk_entries.c.shop == bindparam("its_shop"),
    bulk_entries.c.source == bindparam("its_source"),
    bulk_entries.c.place.in_(IN_LIST),
)


@dataclass
class ReplyOutcome:
    """What the entries of one reply have come to."""

    keys: set[str] = field(default_factory=set)
    offer_ids: set[int] = field(default_factory=set)
    answered: int = 0
    placed: int = 0
    """Offers that had no source before."""
    compared: int = 0
    matched: int = 0
    """Of the offers that were seen in the source for the first time: those with a price, and those that agreed."""
    disagrees_on: str | None = None
    """The URL of an offer whose page has changed while the source has not."""

    def add(self, other: "ReplyOutcome") -> None:
        self.keys |= other.keys
        self.offer_ids |= other.offer_ids
        self.disagrees_on = self.disagrees_on or other.disagrees_on
        for name in ("answered", "placed", "compared", "matched"):
            setattr(self, name, getattr(self, name) + getattr(other, name))


class EntryRecorder:
    def __init__(self, bus: Bus, store: PlanStore, audit_interval: float) -> None:
        self._bus = bus
        self._store = store
        self._audit_interval = audit_interval

    def record_entries(
        self, connection: Connection, lease: Lease, source: BulkSource, entries: Sequence[BulkEntry], busy: set[int]
    ) -> ReplyOutcome:
        """`busy` are the offers whose pages are being read. Their results must not be overtaken."""
        assert lease.bulk is not None
        of_offer = self._match(connection, lease, source, entries)
        outcome = ReplyOutcome({entry.key for entry in entries}, set(of_offer))
        rows = [
            row
            for row in select_in(connection, _OFFERS, of_offer)
            if row.shop == lease.shop and row.source in (None, source.name) and (row.sequence or 0) < lease.sequence
        ]
        plans = self._store.load(connection, [row.offer_id for row in rows])
        changed, confirmed, doubtful = [], [], []
        for row in rows:
            entry, plan, old = of_offer[row.offer_id].model_copy(update={"key": ""}), plans[row.offer_id], _entry(row)
            if row.variants and entry.role == "product" and not (entry.covers_variants or source.takes_ids):
                entry = entry.model_copy(update={"prices": ()})  # a size may sell out or return unseen
            is_overtaken = plan.id in busy or plan.sequence > lease.sequence
            if is_overtaken:
                state, entry = (row.state, old) if old else (EntryState.APART, entry)
            else:
                state, verdict = after_reply(row.state, old, entry, _page_facts(row))
                if verdict is Verdict.CONFIRMS and plan.allows_bulk(lease.lent_at):
                    confirmed.append(plan)
                elif verdict is Verdict.NEEDS_PAGE:
                    doubtful.append(plan)
                elif verdict is Verdict.DISAGREES:
                    outcome.disagrees_on = plan.url
            if old is None and plan.seen_price is not None and entry.prices:
                outcome.compared += 1
                outcome.matched += agrees(entry, _page_facts(row))
            outcome.placed += row.source is None
            place = lease.bulk.part or row.place
            seen_in = row.sequence if entry == old else 0 if is_overtaken and entry.is_exact else lease.sequence
            if (place, state, entry) != (row.place, row.state, old):
                changed.append(_row(plan.id, lease.shop, source.name, place, state, entry, seen_in))
        upsert_rows(connection, bulk_entries, changed)
        if outcome.disagrees_on is None:
            outcome.answered = self._answer(connection, lease, source, confirmed, doubtful)
        return outcome

    def _match(
        self, connection: Connection, lease: Lease, source: BulkSource, entries: Sequence[BulkEntry]
    ) -> dict[int, BulkEntry]:
        by_key = {entry.key: entry for entry in entries}
        if source.takes_ids:
            asked = _BY_ID.params(its_shop=lease.shop, its_source=source.name)
            return {row.offer_id: by_key[row.place] for row in select_in(connection, asked, by_key)}
        ids = find_offers(connection, by_key)
        unknown = {
            role: tuple(url for url, entry in by_key.items() if url not in ids and entry.role == role)
            for role in ("product", "variant")
        }
        if any(unknown.values()):
            listed = ProductsListed(shop=lease.shop, products=unknown["product"], variants=unknown["variant"])
            self._bus.stage(connection, NOTICES, [listed])
        return {offer_id: by_key[url] for url, offer_id in ids.items()}

    def _answer(
        self,
        connection: Connection,
        lease: Lease,
        source: BulkSource,
        confirmed: list[OfferPlan],
        doubtful: list[OfferPlan],
    ) -> int:
        """Store the confirmed offers as checked, and send the doubtful ones to their pages."""
        now, policy = clock.now(), self._store.policy(connection)
        due = [plan for plan in confirmed if plan.is_half_due(now)]
        is_new_round = any(plan.id in source.unaudited for plan in due)
        if due and (is_new_round or clock.age(source.audited_at, now) > self._audit_interval):
            source.unaudited, source.audited_at = set(), now
            if not doubtful:  # otherwise their pages serve as the audit
                doubtful.append(min(due, key=lambda plan: plan.page_read_at or 0))
                confirmed.remove(doubtful[0])
        results = [_confirmation(plan, lease) for plan in confirmed]
        for plan, result in zip(confirmed, results, strict=True):
            plan.record(result, policy, now)
        for plan in doubtful:
            plan.request_page(lease.lent_at, now)
        source.unaudited.update(plan.id for plan in confirmed)
        self._store.save(connection, confirmed + doubtful, now)
        self._bus.stage(connection, RESULTS, results)
        return len(confirmed)

    def record_missing(
        self, connection: Connection, lease: Lease, outcome: ReplyOutcome, asked: Collection[str] = ()
    ) -> int:
        """An offer that a reply should have had is neither gone nor sold out. Returns how many there were."""
        assert lease.bulk is not None
        of_source = _of_source(lease.shop, lease.bulk.source)
        if lease.bulk.part is None:
            left_out = update(bulk_entries).where(of_source, bulk_entries.c.place.in_(set(asked) - outcome.keys))
            return connection.execute(left_out.values(state=EntryState.APART.value, entry=None)).rowcount
        expected = select(bulk_entries.c.offer_id).where(of_source, bulk_entries.c.place == lease.bulk.part)
        missing = set(connection.scalars(expected)) - outcome.offer_ids
        delete_in(connection, bulk_entries.c.offer_id, missing)
        plans = self._store.load(connection, missing)
        # It may have moved to another part, so it waits behind the offers whose parts are still to be read.
        for plan in plans.values():
            plan.move_to_back(clock.now())
        self._store.save(connection, plans.values(), clock.now())
        return len(plans)

    def drop_source(self, connection: Connection, shop: str, source: str, *, recheck: bool) -> None:
        """Forget a source's entries. With `recheck`, each offer whose last check was by it is read by its page."""
        dropped = connection.scalars(
            delete(bulk_entries).where(_of_source(shop, source)).returning(bulk_entries.c.offer_id)
        ).all()
        now = clock.now()
        plans = self._store.load(connection, dropped if recheck else ()).values()
        for plan in plans:
            if plan.page_read_at is None or plan.page_read_at < (plan.checked_at or 0):
                plan.request_page(now, now)
        self._store.save(connection, plans, now)

    def record_pages(
        self, connection: Connection, results: Sequence[Result], usable: Collection[tuple[str, str]]
    ) -> list[tuple[str, str, str]]:
        """Call it before the plans learn of the results. Returns the shop, source and place of each new dispute.

        `usable` are the shops and names of the sources that may take new offers.
        """
        by_offer = {result.offer_id: result for result in results}
        changed, disputes = [], []
        for row in select_in(connection, _OFFERS, by_offer):
            result = by_offer[row.offer_id]
            if result.sequence <= max(row.checked_sequence, row.sequence or 0):
                continue
            seen = next(
                (one for one in result.sources or () if one.entry and (row.shop, one.hint.name) in usable), None
            )
            page = PageFacts(result.reading.price, result.reading.currency, result.reading.availability)
            if seen and seen.entry and row.source in (None, seen.hint.name) and not _contradicts(row, seen.entry, page):
                entry = seen.entry.model_copy(update={"key": ""})
                state = EntryState.AGREED if agrees(entry, page) else EntryState.APART
                changed.append(
                    _row(row.offer_id, row.shop, seen.hint.name, seen.entry.key, state, entry, result.sequence)
                )
            elif row.source and (state := after_page(row.state, _entry(row), _page_facts(row), page)) != row.state:
                changed.append(_row(row.offer_id, row.shop, row.source, row.place, state, _entry(row), row.sequence))
                disputes += [(row.shop, row.source, row.place)] if state is EntryState.DISPUTED else []
        upsert_rows(connection, bulk_entries, changed)
        return disputes


def _contradicts(row: Row[*tuple[Any, ...]], entry: BulkEntry, page: PageFacts) -> bool:
    """Whether a page that asked the source itself differs from what the source says to a list of ids, or to it."""
    old = _entry(row)
    if old is None or row.state == EntryState.APART:
        return False
    is_same_entry = old == entry.model_copy(update={"key": ""})
    if row.state == EntryState.CHANGED:
        return not is_same_entry
    return is_same_entry and (row.seen_price, row.seen_availability) != (page.price, page.availability)


def _of_source(shop: str, source: str) -> ColumnElement[bool]:
    return (bulk_entries.c.shop == shop) & (bulk_entries.c.source == source)


def _entry(row: Row[*tuple[Any, ...]]) -> BulkEntry | None:
    return BulkEntry.model_validate_json(row.entry) if row.entry else None


def _page_facts(row: Row[*tuple[Any, ...]]) -> PageFacts:
    return PageFacts(row.seen_price, row.currency, row.seen_availability)


def _row(
    offer_id: int, shop: str, source: str, place: str, state: str, entry: BulkEntry | None, sequence: int
) -> dict[str, object]:
    written = entry and entry.model_dump_json(exclude_defaults=True)
    where = {"offer_id": offer_id, "shop": shop, "source": source, "place": place}
    return where | {"state": str(state), "entry": written, "sequence": sequence}


def _confirmation(plan: OfferPlan, lease: Lease) -> Result:
    reading = Reading(
        url=plan.url,
        status=Status.OK,
        price=plan.seen_price,
        availability=plan.seen_availability,
        via=Via.BULK,
        checked_at=clock.to_datetime(lease.lent_at),
    )
    # The request that the lease was made for is answered, even if the clock has been set since.
    is_answered = plan.fresh_after is not None and plan.fresh_after == lease.fresh_after
    result = as_price_result(plan, reading, lease.sequence)
    return result.model_copy(update={"fresh_after": lease.fresh_after}) if is_answered else result

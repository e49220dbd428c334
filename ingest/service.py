"""The ingest service: fetchers' results become readings, history and price events for the observers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy import Connection

from pricewire.bus import Bus
from pricewire.bus.topics import CHECKED, COMMANDS, NOTICES, PRICE_EVENTS, RESULTS
from pricewire.core import clock
from pricewire.core.messages.commands import Command, Recheck
from pricewire.core.messages.leases import LeasePurpose, Result
from pricewire.core.messages.notices import (
    CurrencySettled,
    CurrencyStated,
    Notice,
    OfferDescribed,
    OffersMerged,
    OfferTermsChanged,
)
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.reading import CurrencySource, Reading, Via
from pricewire.core.settings import Settings
from pricewire.core.urls import shop_of
from pricewire.ingest import store
from pricewire.ingest.corrections import merge_offers, prune_history
from pricewire.ingest.currencies import ShopCurrencies, is_guessed, market_of, relabel_history, settle_shop
from pricewire.ingest.history import add_points
from pricewire.ingest.latest import ReadingVerdict, StoredReading, event_type, point_change
from pricewire.runtime import metrics
from pricewire.runtime.tasks import run_periodically, run_together
from pricewire.storage.database import Database
from pricewire.storage.transactions import after_commit

log = structlog.get_logger()


@dataclass
class _BatchEffects:
    """The history points, messages and counts that a batch of results produces."""

    changed: dict[int, StoredReading] = field(default_factory=dict)
    checked: set[int] = field(default_factory=set)
    statuses: Counter[str] = field(default_factory=Counter)
    failed: list[Result] = field(default_factory=list)
    newly_priced: int = 0
    points: list[dict[str, Any]] = field(default_factory=list)
    events: list[PriceEvent] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


class IngestService:
    def __init__(self, settings: Settings, database: Database, bus: Bus) -> None:
        self._retention_days = settings.history_retention_days
        self._database = database
        self._bus = bus

    async def run(self) -> None:
        await run_together(
            self._bus.consume(RESULTS, "ingest", self.store, self._write),
            self._bus.consume(NOTICES, "ingest.notices", self._apply_notices),
            run_periodically({self._prune: clock.HOUR}),
        )

    async def store(self, results: list[Result]) -> None:
        if any(map(_is_check, results)):
            await self._database.write_short(self._write, results)

    def _write(self, connection: Connection, results: list[Result]) -> None:
        if not (results := list(filter(_is_check, results))):
            return
        known = store.lock_latest(connection, {result.offer_id or 0 for result in results})
        effects = _BatchEffects()
        stated = ShopCurrencies(connection, {market_of(r).shop for r in results if _concerns_shop_currency(r, known)})
        for result in results:
            latest = known.get(result.offer_id or 0)  # None if the offer was deleted during its check
            # Sequence numbers make this idempotent: a repeat, like a late answer, is not newer.
            if latest is None or result.sequence <= latest.sequence:
                continue
            if result.reading.via is Via.BULK:
                _apply_confirmation(latest, result, effects)
            else:
                _apply_result(latest, result, _settle_currency(latest, result, stated, effects), effects)
        store.save_latest(connection, effects.changed.values())
        add_points(connection, effects.points)
        for notice in effects.notices:
            if isinstance(notice, CurrencySettled):
                relabel_history(connection, notice)
        self._bus.stage(connection, PRICE_EVENTS, effects.events)
        self._bus.stage(connection, COMMANDS, effects.commands)
        self._bus.stage(connection, NOTICES, effects.notices)
        store.add_to_totals(connection, fetches=effects.statuses.total(), priced=effects.newly_priced)
        self._bus.signal_on_commit(connection, CHECKED, list(effects.checked))
        after_commit(connection, lambda: _report(effects))

    async def _prune(self) -> None:
        if self._retention_days:
            await prune_history(self._database, clock.now() - self._retention_days * clock.DAY)

    async def _apply_notices(self, notices: list[Notice]) -> None:
        for notice in notices:
            if isinstance(notice, OffersMerged):
                await self._database.write(merge_offers, self._bus, notice)
            elif isinstance(notice, CurrencyStated):
                await settle_shop(self._database, self._bus, notice.shop)


def _is_check(result: Result) -> bool:
    return result.purpose is LeasePurpose.PRICE and result.ends_check


def _concerns_shop_currency(result: Result, known: dict[int, StoredReading]) -> bool:
    """Whether the result needs, or adds to, what is known of its shop's currency. Most do not, which saves a query."""
    return is_guessed(result.reading) or _states_currency_anew(result.reading, known.get(result.offer_id or 0))


def _states_currency_anew(reading: Reading, latest: StoredReading | None) -> bool:
    was = latest and (latest.currency, latest.currency_source)
    # A page that writes "CA$" says nothing of what a bare "$" means at its shop.
    reveals_shop_currency = reading.currency_source is CurrencySource.PAGE and reading.currency_sign is not None
    return reveals_shop_currency and was != (reading.currency, CurrencySource.PAGE)


def _settle_currency(latest: StoredReading, result: Result, stated: ShopCurrencies, effects: _BatchEffects) -> Reading:
    """The result's reading in the best-known currency. The stored reading is relabelled to match, without a price
    event.
    """
    currency = result.reading.currency
    if currency and _states_currency_anew(result.reading, latest) and stated.add(market_of(result), currency):
        effects.notices.append(CurrencyStated(shop=market_of(result).shop))
    reading = latest.with_known_currency(stated.settle(result))
    if reading.currency and latest.is_settled_by(reading):
        effects.notices.append(latest.relabel(reading.currency))
    return reading


def _apply_result(latest: StoredReading, result: Result, reading: Reading, effects: _BatchEffects) -> None:
    before = latest.price_and_stock if latest.priced_at is not None else None
    identity, terms_before, had_price = latest.identity, latest.terms, latest.price is not None
    effects.changed[latest.offer_id] = latest
    if latest.apply(result, reading) is ReadingVerdict.HELD:
        effects.statuses["held"] += 1
        effects.commands.append(_confirmation_recheck(latest, result))
        return
    effects.statuses[latest.status] += 1
    effects.checked |= {latest.offer_id, result.offer_id or 0}
    if before is not None and latest.terms != terms_before:
        effects.notices.append(OfferTermsChanged(offer_id=latest.offer_id))
    if latest.failing_since is not None:
        effects.failed.append(result)
        return
    effects.newly_priced += (latest.price is not None) - had_price
    if before is not None and latest.identity != identity:
        effects.notices.append(OfferDescribed(offer_id=latest.offer_id))
    if kind := event_type(before, latest.price_and_stock):
        effects.points.append(store.history_point(latest) | {"change": point_change(before, latest.price_and_stock)})
        effects.events.append(_price_event(kind, before or (None, None, None), latest, result))


def _apply_confirmation(latest: StoredReading, result: Result, effects: _BatchEffects) -> None:
    effects.changed[latest.offer_id] = latest
    if latest.confirm(result):
        effects.statuses[latest.status] += 1
        effects.checked |= {latest.offer_id, result.offer_id or 0}
    else:
        effects.commands.append(Recheck(offer_id=latest.offer_id, fresh_after=result.started_at + 1e-6))


def _confirmation_recheck(latest: StoredReading, result: Result) -> Recheck:
    return Recheck(
        trace=result.trace,
        offer_id=latest.offer_id,
        fresh_after=result.started_at + 1e-6,  # so that the doubtful fetch itself does not count
        urgent=True,
        render=result.reading.via is Via.REPLAY,
    )


def _price_event(kind: str, before: tuple[Any, ...], latest: StoredReading, result: Result) -> PriceEvent:
    return PriceEvent(
        id=f"{latest.offer_id}-{result.sequence}",
        trace=result.trace,
        type=kind,
        offer_id=latest.offer_id,
        sequence=result.sequence,
        url=result.moved_to or result.url,
        shop=shop_of(result.moved_to) if result.moved_to else result.shop,
        at=clock.to_datetime(latest.checked_at),
        price=latest.price,
        previous_price=before[0],
        currency=latest.currency,
        previous_currency=before[1],
        availability=result.reading.availability,
        previous_availability=before[2],
        title=latest.title,
        via=result.reading.via,
    )


def _report(effects: _BatchEffects) -> None:
    for status, count in effects.statuses.items():
        metrics.CHECKS.labels(status).inc(count)
    for kind, count in Counter(event.type for event in effects.events).items():
        metrics.PRICE_EVENTS.labels(kind).inc(count)
    for event in effects.events:
        log.info(event.type, trace=event.trace, url=event.url, price=event.price, previous_price=event.previous_price)
    for result in effects.failed:
        reading = result.reading
        log.warning(
            "check failed", trace=result.trace, url=result.url, status=reading.status.value, cause=reading.detail
        )

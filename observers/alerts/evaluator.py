"""Evaluating alerts within one transaction, which stores their new state together with any notifications."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Connection, update

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS, WakeUpSignal
from pricewire.core import clock
from pricewire.core.alerts import OfferNews, Scope
from pricewire.core.messages.commands import Recheck
from pricewire.observers.alerts import any_shop, observations, store
from pricewire.observers.alerts.decide import decide, threshold
from pricewire.observers.alerts.notifications import notify
from pricewire.observers.alerts.observations import Observation
from pricewire.observers.alerts.store import AlertWatch, StoredAlert
from pricewire.observers.comparison.rates import ExchangeRates, load_rates
from pricewire.observers.comparison.totals import DeliveryCharges
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.offers import OFFER_READINGS
from pricewire.storage.products import product_of
from pricewire.storage.tables.alerts import alerts
from pricewire.storage.tables.offers import offers

ALERT_WORK_SCHEDULED: WakeUpSignal[None] = WakeUpSignal("alert-work-scheduled")
"""Timed work on some alert may be due sooner than before."""
_HISTORY_DAYS = 90
# A stored price older than this is checked again before anyone is told. Tracked offers are checked at least daily.
_TRUSTED_AGE = clock.HOUR
_TRUSTED_AGE_IN_A_GROUP = 2 * clock.DAY


@contextmanager
def evaluating_alerts(connection: Connection, bus: Bus, now: float) -> Iterator["AlertEvaluator"]:
    """An evaluator that is saved at the end of the block.

    It holds a lock, so an alert that is made while a price changes sees either the new reading or its event.
    """
    take_lock(connection, AdvisoryLock.ALERTS)
    opened = AlertEvaluator(connection, bus, now)
    yield opened
    opened.save()


class AlertEvaluator:
    def __init__(self, connection: Connection, bus: Bus, now: float) -> None:
        self.connection = connection
        self.bus = bus
        self.now = now
        self.has_notified = False
        self._changed: dict[tuple[int, int], AlertWatch] = {}
        self._demand_changed: set[int] = set()
        self._digests: dict[int, float] = {}

    @cached_property
    def rates(self) -> ExchangeRates:
        return load_rates(self.connection)

    def rates_for(self, alert: StoredAlert) -> ExchangeRates:
        """The exchange rates for an alert. Only one on a product compares prices across currencies."""
        return self.rates if alert.scope is Scope.PRODUCT else observations.NO_RATES

    def as_paid(self, alert: StoredAlert, observed: Observation) -> Observation:
        """With its delivery in the price, if the alert goes by totals."""
        if not alert.condition.with_delivery or observed.news.price is None:
            return observed
        offer = self.connection.execute(OFFER_READINGS.where(offers.c.id == observed.news.offer_id)).first()
        total = DeliveryCharges(self.connection, self.rates).total(offer, observed.news.price) if offer else None
        news = observed.news.model_copy(update={"price": total, "previous_price": None})
        return replace(observed, news=news, original=observed.shop_price)

    def evaluate_event(self, watch: AlertWatch, observed: Observation, trace: str | None = None) -> None:
        """Evaluate a watch against the price in an event."""
        watch.sequence = observed.sequence
        self._evaluate(watch, self.as_paid(watch.alert, observed), [watch.offer_id], trace=trace)

    def evaluate_stored(self, watches: Sequence[AlertWatch], *, combine: bool = False) -> None:
        """Evaluate watches against the stored readings. With `combine`, a tag's or shop's firings make one message."""
        latest = observations.latest_observations(self.connection, {watch.offer_id for watch in watches})
        for watch in watches:
            if watch.alert.scope is Scope.PRODUCT:
                self.evaluate_product(watch.alert)
                continue
            watch.review_at = None
            self.mark_changed(watch)
            if observed := latest.get(watch.offer_id):
                watch.sequence = max(watch.sequence, observed.sequence)
                in_one_message = combine and watch.alert.scope.is_group
                self._evaluate(
                    watch, self.as_paid(watch.alert, observed), [watch.offer_id], stored=True, combine=in_one_message
                )

    def evaluate_product(self, alert: StoredAlert, trace: str | None = None, *, relabelled: bool = False) -> None:
        """Update an any-shop alert's watches to its product's offers, and evaluate it against the best of them.

        `relabelled` says that the currency of one of the offers has just become known.
        """
        assert alert.offer_id is not None
        members = product_of(self.connection, alert.offer_id, alert.owner)
        before = store.watched_offers(self.connection, alert.id)
        store.drop_watches(self.connection, alert.id, before - members)
        self.mark_demand_changed(alert, before ^ members)
        watches = {
            watch.offer_id: self._changed.get((alert.id, watch.offer_id), watch)
            for watch in store.watches_of(self.connection, alert, members)
        }
        primary = watches[alert.offer_id]
        primary.review_at = None
        latest = observations.latest_observations(self.connection, members)
        earlier = {offer_id: watch.memory.shop_price for offer_id, watch in watches.items()}
        currency = (
            alert.condition.currency or primary.memory.currency or any_shop.shown_currency(primary.offer_id, latest)
        )
        comparable = [self.as_paid(alert, observed).in_currency(currency, self.rates) for observed in latest.values()]
        primary.memory, best = any_shop.choose(alert.condition, primary.memory, comparable, currency, self.now)
        if best:
            relabelled = relabelled or any_shop.any_relabelled(earlier, comparable)
            primary.memory = any_shop.without_spurious_change(
                primary.memory, best, earlier[best.news.offer_id], relabelled
            )
            self._evaluate(primary, best, members, stored=True, trace=trace)
        for offer_id, watch in watches.items():
            observed = latest.get(offer_id)
            if observed:
                watch.sequence, watch.memory = (
                    observed.sequence,
                    watch.memory.with_changes(shop_price=observed.shop_price),
                )
            if watch is not primary:
                limit, target = primary.threshold, observed.news.currency if observed else currency
                watch.threshold = None if limit is None else self.rates.convert(limit, currency, target)
            self.mark_changed(watch)

    def mark_changed(self, watch: AlertWatch) -> None:
        self._changed[watch.alert.id, watch.offer_id] = watch

    def mark_demand_changed(self, alert: StoredAlert, offer_ids: Collection[int]) -> None:
        if alert.scope is not Scope.SHOP:
            self._demand_changed.update(offer_ids)

    def save(self) -> None:
        store.save_watches(self.connection, self._changed.values())
        if self._demand_changed:
            store.publish_alert_demand(self.connection, self.bus, self._demand_changed)
        for alert_id, at in self._digests.items():
            later = alerts.c.digest_at.is_(None) | (alerts.c.digest_at > at)
            self.connection.execute(update(alerts).where(alerts.c.id == alert_id, later).values(digest_at=at))
        if self._digests or any(watch.review_at for watch in self._changed.values()):
            self.bus.signal_on_commit(self.connection, ALERT_WORK_SCHEDULED, None)

    def _evaluate(
        self,
        watch: AlertWatch,
        observed: Observation,
        offer_ids: Collection[int],
        *,
        stored: bool = False,
        combine: bool = False,
        trace: str | None = None,
    ) -> None:
        alert, before = watch.alert, watch.memory
        days, rates = alert.condition.lowest_in_days, self.rates_for(alert)
        history = observations.earlier_price_range(self.connection, observed, offer_ids, days, rates) if days else None
        trusted_age = _TRUSTED_AGE_IN_A_GROUP if alert.scope.is_group else _TRUSTED_AGE
        doubtful = stored and observed.is_doubtful(self.now, trusted_age)
        snapshot = replace(observed.snapshot, earlier_low=history.lowest if history else None, doubtful=doubtful)
        cooldown = 0 if alert.digest else alert.cooldown
        decision = decide(alert.condition, before, snapshot, self.now, cooldown, alert.snoozed_until or 0)

        watch.memory, watch.review_at = decision.memory, decision.review_at
        self.mark_changed(watch)
        if (limit := threshold(alert.condition, watch.memory)) != watch.threshold:
            watch.threshold = limit
            self.mark_demand_changed(alert, offer_ids)
        if watch.memory.doubted_since is not None and before.doubted_since is None:
            self.bus.stage(self.connection, COMMANDS, [Recheck(offer_id=observed.news.offer_id, fresh_after=self.now)])
        if decision.fires:
            # A new low, or the first fall below an amount, is not counted from an earlier price.
            reference_price = None if days or (alert.condition.below and before.told is None) else before.reference
            previous = watch.memory.previous_price
            if history is None and not alert.condition.with_delivery:  # past deliveries are not known
                history = observations.earlier_price_range(self.connection, observed, offer_ids, _HISTORY_DAYS, rates)
            facts = {
                "previous_price": observed.news.previous_price if previous is None else previous,
                "reference_price": reference_price,
                "history": history,
            }
            self._fire(watch, observed, observed.news.model_copy(update=facts), combine, trace)

    def _fire(
        self, watch: AlertWatch, observed: Observation, news: OfferNews, combine: bool, trace: str | None
    ) -> None:
        alert = watch.alert
        if not (alert.digest or combine):
            data = observed.published(news).model_dump(mode="json")
            notify(self.connection, self.bus, alert, "alert.fired", data, self.now, trace)
            self.has_notified = True
            return
        # A digest reports the change over the whole day, so it keeps the earlier prices of the day's first firing.
        earlier = {name: watch.for_digest[name] for name in ("previous_price", "reference_price") if watch.for_digest}
        watch.for_digest = news.model_dump(mode="json") | earlier
        next_day = self.now + clock.DAY - (self.now - alert.created_at) % clock.DAY
        is_first_scan = alert.surveyed_to is not None
        self._digests[alert.id] = next_day if alert.digest and not (combine and is_first_scan) else self.now

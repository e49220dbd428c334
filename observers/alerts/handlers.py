"""Applying price events and notices to alerts. `service.py` calls each function as an idempotent database write."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import Scope
from pricewire.core.messages.notices import CurrencySettled, PersonalProductsChanged, PointStruck
from pricewire.core.messages.prices import CHEAPEST_CHANGED, READING_EVENTS, PriceEvent
from pricewire.core.people import fold_tag
from pricewire.core.reading import Availability
from pricewire.observers.alerts import observations, store
from pricewire.observers.alerts.decide import AlertState, PriceSnapshot
from pricewire.observers.alerts.evaluator import AlertEvaluator, evaluating_alerts
from pricewire.observers.alerts.store import AlertWatch, StoredAlert
from pricewire.storage.lists import listed_among, viewer_of
from pricewire.storage.offers import surviving_ids
from pricewire.storage.products import products_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.alerts import alerts, watches
from pricewire.storage.tables.offers import list_tags

_SECONDS_FOR_INGEST = 5
_GROUP_ALERTS = select(alerts).where(alerts.c.group_name.in_(IN_LIST), store.ACTIVE)
_SHOP_ALERTS = _GROUP_ALERTS.where(alerts.c.scope == Scope.SHOP.value, alerts.c.surveyed_to.is_(None))
_TAG_ALERTS = select(alerts).where(alerts.c.owner.in_(IN_LIST), alerts.c.scope == Scope.TAG.value, store.ACTIVE)
_TAGS = select(list_tags).where(list_tags.c.offer_id.in_(IN_LIST))


def apply_events(connection: Connection, bus: Bus, events: Sequence[PriceEvent], now: float) -> bool:
    """Says whether any alert has fired."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        readings = [event for event in events if event.type in READING_EVENTS]
        # An offer that has just joined a product has no watch yet, so its alerts are found through the product's other
        # offers.
        joined = {event.offer_id: event.trace for event in events if event.type == CHEAPEST_CHANGED}
        members = products_of(connection, joined)
        on_offer: defaultdict[int, list[AlertWatch]] = defaultdict(list)
        for watch in store.watches_on(connection, {event.offer_id for event in readings}.union(*members.values())):
            on_offer[watch.offer_id].append(watch)
        _watch_newcomers(connection, readings, on_offer, now)

        products: dict[int, tuple[StoredAlert, str | None]] = {}
        for event in events:
            for offer_id in members[event.offer_id] if event.type == CHEAPEST_CHANGED else [event.offer_id]:
                for watch in on_offer.get(offer_id, ()):
                    if watch.alert.scope is Scope.PRODUCT:
                        products[watch.alert.id] = (watch.alert, event.trace)
                    elif event.type in READING_EVENTS and event.sequence > watch.sequence:
                        _relabel_before_notice(watch, event)
                        evaluator.evaluate_event(watch, observations.observation_from_event(event), event.trace)
        for alert, trace in products.values():
            evaluator.evaluate_product(alert, trace)
    return evaluator.has_notified


def apply_merge(connection: Connection, bus: Bus, merged_id: int, now: float) -> None:
    """Move the alerts of an offer that turned out to be another."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        offer_id = surviving_ids(connection, [merged_id])[merged_id]
        if offer_id == merged_id:
            return
        moving = select(alerts.c.id).where(alerts.c.offer_id == merged_id)
        connection.execute(delete(watches).where(watches.c.offer_id == offer_id, watches.c.alert_id.in_(moving)))
        moved = update(watches).where(watches.c.offer_id == merged_id, watches.c.alert_id.in_(moving))
        connection.execute(moved.values(offer_id=offer_id, sequence=-1))
        connection.execute(delete(watches).where(watches.c.offer_id == merged_id))
        connection.execute(update(alerts).where(alerts.c.offer_id == merged_id).values(offer_id=offer_id))
        for watch in store.watches_on(connection, [offer_id]):
            evaluator.mark_demand_changed(watch.alert, [offer_id])
            evaluator.evaluate_stored([watch])
            # Ingest may still give the survivor the merged offer's reading, which makes no event. So evaluate again
            # soon.
            watch.review_at = watch.review_at or now + _SECONDS_FOR_INGEST
    apply_tags(connection, bus, [offer_id], now)


def apply_struck_point(connection: Connection, bus: Bus, notice: PointStruck, now: float) -> None:
    """Make alerts forget a price that a person has removed from the history as wrong."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        on_offer = store.watches_on(connection, [notice.offer_id])
        # An any-shop alert keeps its state in the watch on the offer that it was made on.
        primary = (
            store.watches_of(connection, watch.alert, [watch.alert.offer_id or 0])[0]
            for watch in on_offer
            if watch.alert.scope is Scope.PRODUCT and watch.alert.offer_id != watch.offer_id
        )
        for watch in (*on_offer, *primary):
            if (memory := watch.memory.without(notice.price)) != watch.memory:
                watch.memory = memory
                evaluator.mark_changed(watch)
                evaluator.evaluate_stored([watch])


def apply_settled_currency(connection: Connection, bus: Bus, notice: CurrencySettled, now: float) -> None:
    """Relabel what alerts remember of an offer whose currency was unknown or assumed. Paused alerts follow too."""
    old, new = notice.previous_currency, notice.currency
    with evaluating_alerts(connection, bus, now) as evaluator:
        # An alert that was made in the browser extension stores the offer's currency, which was the assumed one.
        for alert in store.load_alerts(connection, alerts.c.offer_id == notice.offer_id):
            if old is not None and alert.condition.currency == old:
                condition = alert.condition.condition_fields() | {"currency": new}
                connection.execute(update(alerts).where(alerts.c.id == alert.id).values(condition=condition))
        for watch in store.watches_on(connection, [notice.offer_id], paused_too=True):
            remembers_old = watch.memory.currency == old and watch.memory.price is not None
            if remembers_old:
                watch.memory = watch.memory.with_changes(currency=new)
                watch.for_digest = watch.for_digest and watch.for_digest | {"currency": new}
                evaluator.mark_changed(watch)
            if watch.alert.paused:
                continue
            if watch.alert.scope is Scope.PRODUCT:
                evaluator.evaluate_product(watch.alert, relabelled=True)
            elif remembers_old:  # a price event that came ahead of this notice was ignored for its currency
                evaluator.evaluate_stored([watch])


def apply_tags(connection: Connection, bus: Bus, offer_ids: Collection[int], now: float) -> None:
    """Bring tag alerts' watches in line with these offers' current tags."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        tagged: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        for row in select_in(connection, _TAGS, offer_ids):
            tagged[row.person, row.folded].add(row.offer_id)
        on_tags = select_in(connection, _TAG_ALERTS, {person for person, _ in tagged})
        concerned = {
            row.id: store.stored_alert(row) for row in on_tags if (row.owner, fold_tag(row.group_name)) in tagged
        }
        watched: defaultdict[int, set[int]] = defaultdict(set)
        for watch in store.watches_on(connection, offer_ids):
            if watch.alert.scope is Scope.TAG:
                concerned[watch.alert.id] = watch.alert
                watched[watch.alert.id].add(watch.offer_id)
        for alert in concerned.values():
            _sync_watches(evaluator, alert, watched[alert.id], tagged[alert.owner, fold_tag(alert.group_name or "")])


def apply_personal_products(connection: Connection, bus: Bus, notice: PersonalProductsChanged, now: float) -> None:
    """Bring a person's any-shop alerts in line with what they have joined or split."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        watching = {watch.alert.id: watch.alert for watch in store.watches_on(connection, notice.offer_ids)}
        for alert in watching.values():
            if alert.owner == notice.person and alert.scope is Scope.PRODUCT:
                evaluator.evaluate_product(alert)


def _relabel_before_notice(watch: AlertWatch, event: PriceEvent) -> None:
    """Relabel the remembered prices if the event shows that a `CurrencySettled` notice is still on its way.

    Without this, the alert would take the settled currency for a new one, start afresh in it, and miss this event.
    """
    memory, condition = watch.memory, watch.alert.condition
    starts_afresh = memory.currency is None or not (condition.below or condition.drop_by)
    if starts_afresh and event.previous_currency and memory.price is not None and memory.price == event.previous_price:
        watch.memory = memory.with_changes(currency=event.previous_currency)


def _sync_watches(evaluator: AlertEvaluator, alert: StoredAlert, watched: set[int], wanted: set[int]) -> None:
    store.drop_watches(evaluator.connection, alert.id, watched - wanted)
    evaluator.evaluate_stored([store.new_watch(alert, offer_id) for offer_id in sorted(wanted - watched)], combine=True)
    evaluator.mark_demand_changed(alert, watched ^ wanted)


def _watch_newcomers(
    connection: Connection, events: list[PriceEvent], on_offer: dict[int, list[AlertWatch]], now: float
) -> None:
    """A shop's alert also covers the offers that have been listed for its owner since it was made."""
    for row in select_in(connection, _SHOP_ALERTS, {event.shop for event in events}):
        alert = store.stored_alert(row)
        viewer = viewer_of(connection, alert.owner)
        # For a viewer of all offers, one without a watch is new. Else it may be old, and its old events be replayed.
        made_at = 0 if viewer.sees_all or alert.created_at > now + clock.SKEW else alert.created_at
        newcomers = {
            event.offer_id: event
            for event in reversed(events)
            if event.shop == alert.group_name
            and event.at.timestamp() >= made_at
            and all(watch.alert.id != alert.id for watch in on_offer[event.offer_id])
        }
        for offer_id in listed_among(connection, viewer, newcomers) if newcomers else ():
            on_offer[offer_id].append(watch := store.new_watch(alert, offer_id))
            watch.memory = _state_before(newcomers[offer_id])


def _state_before(event: PriceEvent) -> AlertState:
    """What an alert would remember if it had watched the offer before this event."""
    before = PriceSnapshot(event.previous_price, event.previous_currency, event.previous_availability)
    was_in_stock = before.availability in (None, Availability.IN_STOCK)
    price = before.asking_price
    return AlertState(currency=before.currency if price else None, price=price, start=price, told_in_stock=was_in_stock)

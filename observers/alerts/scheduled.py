"""Timed work on alerts: held firings, scans of a tag's or shop's offers, digests, and notices of unreadable offers."""

from collections import defaultdict
from decimal import Decimal

from sqlalchemy import Connection, bindparam, func, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.alerts import OfferNews, Scope, UnreadableOffer
from pricewire.core.reading import Status
from pricewire.observers.alerts import observations, store
from pricewire.observers.alerts.decide import AlertState, threshold
from pricewire.observers.alerts.evaluator import ALERT_WORK_SCHEDULED, AlertEvaluator, evaluating_alerts
from pricewire.observers.alerts.notifications import notify
from pricewire.observers.alerts.store import ACTIVE, StoredAlert
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.lists import is_listed, tagged_offers, viewer_of
from pricewire.storage.offers import OFFER_READINGS
from pricewire.storage.products import products_of
from pricewire.storage.tables.alerts import alerts, watches
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import list_tags, offers

_AT_ONCE = 500
_LISTED_OFFERS = 100
_ACTIVE_WATCHES = watches.join(alerts, (alerts.c.id == watches.c.alert_id) & ACTIVE)
_SCANNED = alerts.c.surveyed_to.is_(None)
# As a subquery, or SQLite would rather scan all alerts in the order of their ids.
_BEING_SCANNED = alerts.c.id.in_(select(alerts.c.id).where(~_SCANNED).correlate(None))


def run_due_work(connection: Connection, bus: Bus, now: float) -> float | None:
    """Do one batch of the work that is due. Returns when more is due, or None if nothing is planned."""
    with evaluating_alerts(connection, bus, now) as evaluator:
        due = select(watches).select_from(_ACTIVE_WATCHES).where(watches.c.review_at <= now).limit(_AT_ONCE)
        evaluator.evaluate_stored(store.with_alerts(connection, connection.execute(due).all()))
    with evaluating_alerts(connection, bus, now) as evaluator:
        being_scanned = store.load_alerts(connection, ACTIVE, _BEING_SCANNED, limit=1)
        for alert in being_scanned:
            scan_group(evaluator, alert)
    with evaluating_alerts(connection, bus, now) as evaluator:
        for alert in store.load_alerts(connection, ACTIVE, _SCANNED, alerts.c.digest_at <= now, limit=20):
            _send_digest(evaluator, alert)
    next_review = select(watches.c.review_at).select_from(_ACTIVE_WATCHES).where(watches.c.review_at.is_not(None))
    times = [
        now if being_scanned else None,
        connection.scalar(next_review.order_by(watches.c.review_at).limit(1)),
        connection.scalar(select(func.min(alerts.c.digest_at)).where(ACTIVE, alerts.c.digest_at.is_not(None))),
    ]
    return min(filter(None, times), default=None)


def scan_group(evaluator: AlertEvaluator, alert: StoredAlert) -> None:
    """Add the next batch of a tag's or shop's offers to its alert, and evaluate them."""
    if alert.scope is Scope.TAG:
        offer_id, query = list_tags.c.offer_id, tagged_offers(alert.owner, alert.group_name or "")
    else:
        listed = is_listed(viewer_of(evaluator.connection, alert.owner))
        offer_id, query = offers.c.id, select(offers.c.id).where(offers.c.shop == alert.group_name, listed)
    query = query.where(offer_id > alert.surveyed_to).order_by(offer_id)
    offer_ids = evaluator.connection.scalars(query.limit(_AT_ONCE)).all()
    evaluator.evaluate_stored(store.watches_of(evaluator.connection, alert, offer_ids), combine=True)
    evaluator.mark_demand_changed(alert, offer_ids)
    surveyed_to = offer_ids[-1] if len(offer_ids) == _AT_ONCE else None
    evaluator.connection.execute(update(alerts).where(alerts.c.id == alert.id).values(surveyed_to=surveyed_to))
    evaluator.bus.signal_on_commit(evaluator.connection, ALERT_WORK_SCHEDULED, None)


def outdated_products(connection: Connection) -> list[int]:
    """The product alerts to review although no event has come.

    Their product has gained or lost an offer, or one of its offers has been checked. A check that finds no change
    makes no event, yet it may show that a shop has begun or ceased to fail, and the exchange rates may be new.
    """
    checked = (readings.c.sequence > watches.c.sequence) & readings.c.priced_at.is_not(None)
    query = (
        select(*alerts.c["id", "owner", "offer_id"], watches.c.offer_id.label("watched"), checked.label("checked"))
        .select_from(_ACTIVE_WATCHES.outerjoin(readings, readings.c.offer_id == watches.c.offer_id))
        .where(alerts.c.scope == Scope.PRODUCT.value)
    )
    watched: defaultdict[str, defaultdict[tuple[int, int], set[int]]] = defaultdict(lambda: defaultdict(set))
    outdated = set()
    for row in connection.execute(query):
        watched[row.owner][row.id, row.offer_id].add(row.watched)
        if row.checked:
            outdated.add(row.id)
    for owner, own in watched.items():
        members = products_of(connection, {offer_id for _, offer_id in own}, owner)
        outdated |= {alert_id for (alert_id, offer_id), covered in own.items() if covered != members[offer_id]}
    return sorted(outdated)


def evaluate_products(connection: Connection, bus: Bus, alert_ids: list[int], now: float) -> None:
    with evaluating_alerts(connection, bus, now) as evaluator:
        for alert in store.active_alerts(connection, alert_ids).values():
            evaluator.evaluate_product(alert)


def notify_unreadable(connection: Connection, bus: Bus, now: float, after: float) -> None:
    """Notify each alert's owner of the offers that have been failing for `after` seconds, once for each run of
    failures.
    """
    take_lock(connection, AdvisoryLock.ALERTS)
    query = (
        OFFER_READINGS.add_columns(watches.c.alert_id)
        .join(_ACTIVE_WATCHES, watches.c.offer_id == offers.c.id)
        .where(readings.c.failing_since <= now - after, func.coalesce(alerts.c.snoozed_until, 0) <= now)
        .where(watches.c.told_failing_since.is_distinct_from(readings.c.failing_since))
    )
    failing = defaultdict(list)
    for row in connection.execute(query.order_by(watches.c.alert_id, offers.c.id).limit(20 * _AT_ONCE)):
        failing[row.alert_id].append(row)
    for alert in store.active_alerts(connection, failing).values():
        rows = failing[alert.id]
        listed = (
            UnreadableOffer(
                **dict(observations.offer_news(row)),
                status=row.status,
                failing_since=clock.to_datetime(row.failing_since),
            )
            for row in rows[:_LISTED_OFFERS]
        )
        news = [offer.model_dump(mode="json") for offer in listed]
        notify(connection, bus, alert, "alert.unreadable", {"count": len(rows), "offers": news}, now)
        its = (watches.c.alert_id == alert.id) & (watches.c.offer_id == bindparam("failing_id"))
        told = [{"failing_id": row.id, "told_failing_since": row.failing_since} for row in rows]
        connection.execute(update(watches).where(its), told)


def _send_digest(evaluator: AlertEvaluator, alert: StoredAlert) -> None:
    connection = evaluator.connection
    gathered = (watches.c.alert_id == alert.id) & watches.c.for_digest.is_not(None)
    rows = connection.execute(select(watches.c.for_digest, watches.c.memory).where(gathered)).all()
    entries = [(OfferNews.model_validate(row.for_digest), AlertState.model_validate(row.memory)) for row in rows]
    latest = observations.latest_observations(connection, [news.offer_id for news, _ in entries])
    standing = []
    for news, memory in entries:
        if (observed := latest.get(news.offer_id)) and observed.status is not Status.GONE:
            observed = evaluator.as_paid(alert, observed).in_currency(news.currency, evaluator.rates_for(alert))
            if _is_still_news(alert, news, memory, observed):
                standing.append(
                    observed.published(news.model_copy(update={"price": observed.news.price, "at": observed.news.at}))
                )
    if standing:
        listed = [news.model_dump(mode="json") for news in sorted(standing, key=_deepest_first)[:_LISTED_OFFERS]]
        notify(
            connection, evaluator.bus, alert, "alert.digest", {"count": len(standing), "offers": listed}, evaluator.now
        )
    connection.execute(update(watches).where(gathered).values(for_digest=None))
    connection.execute(update(alerts).where(alerts.c.id == alert.id).values(digest_at=None))


def _is_still_news(alert: StoredAlert, news: OfferNews, memory: AlertState, observed: observations.Observation) -> bool:
    """Whether a firing still holds when its digest is sent. A bargain that is over by then is left out."""
    if alert.condition.back_in_stock:
        return memory.told_in_stock
    price = observed.snapshot.asking_price
    if memory.told is None or observed.news.currency != news.currency or price is None or price == news.reference_price:
        return False
    least_drop = threshold(alert.condition, AlertState(start=news.reference_price))
    return least_drop is None or price <= least_drop


def _deepest_first(news: OfferNews) -> tuple[Decimal, int]:
    prices = news.converted or news
    share = prices.price / prices.old_price if prices.price is not None and prices.old_price else Decimal(1)
    return share, news.offer_id

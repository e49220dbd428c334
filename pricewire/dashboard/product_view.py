"""Everything that the page of an offer and its product shows, read at one time."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Connection, select

from pricewire.core.errors import NotFound
from pricewire.core.offers import HistoryPoint, OfferReading
from pricewire.core.people import Viewer
from pricewire.core.settings import Settings
from pricewire.dashboard.alert_view import AlertView, load_alert_views
from pricewire.dashboard.charts import Chart, known_until, step_chart
from pricewire.dashboard.listing import ListRow, load_rows
from pricewire.observers.api import (
    ComparedOffer,
    ExchangeRates,
    MatchSuggestion,
    ProductComparison,
    compare_product,
    count_splits,
    list_suggestions,
    load_rates,
)
from pricewire.scheduler.api import PlanStore, QueueStatus, ShopInfo, list_shops, queue_statuses
from pricewire.server.access import Caller
from pricewire.storage.lists import listed_among
from pricewire.storage.offers import load_history, load_readings, surviving_ids
from pricewire.storage.products import product_of
from pricewire.storage.tables.alerts import alerts, watches

_MAX_CHARTED = 12
_MAX_SUGGESTIONS = 5


@dataclass(frozen=True)
class ProductView:
    offer: ComparedOffer
    entry: ListRow
    plan: QueueStatus
    shop: ShopInfo | None
    comparison: ProductComparison
    charted: dict[int, ComparedOffer]
    """By id: this offer first, and the rest in an order that stays, since their colours follow it."""
    chart: Chart | None
    alert_lines: list[Decimal]
    history: list[HistoryPoint]
    alerts: list[AlertView]
    suggestions: list[MatchSuggestion]
    splits: Counter[int]
    """For an admin: how many people have taken each offer out of the product."""


def find_offer(connection: Connection, viewer: Viewer, offer_id: int) -> OfferReading:
    """The offer that an id means now, if it is listed for the viewer or is in the product of one that is.

    Its URL is whole, for acting on it. Show only what `load_product` gives.
    """
    survivor = surviving_ids(connection, [offer_id])[offer_id]
    offer = load_readings(connection, [survivor], 0).get(survivor)
    if offer and listed_among(connection, viewer, product_of(connection, survivor, viewer.person)):
        return offer
    raise NotFound(f"there is no offer {offer_id}")


def load_product(
    connection: Connection,
    settings: Settings,
    store: PlanStore,
    caller: Caller,
    found: OfferReading,
    since: float,
    now: float,
) -> ProductView:
    viewer = caller.viewer
    comparison = compare_product(connection, viewer, found.offer_id, now, settings.max_age)
    offer = next(offer for offer in comparison.offers if offer.offer_id == found.offer_id)
    ids = [other.offer_id for other in comparison.offers]
    covering = select(watches.c.alert_id).where(watches.c.offer_id.in_(ids))
    alert_views = load_alert_views(connection, caller, alerts.c.id.in_(covering) | alerts.c.offer_id.in_(ids))

    rates, currency = load_rates(connection), comparison.currency
    others = [other for other in comparison.offers if other is not offer and _can_chart(other, rates, currency)]
    charted = [offer, *sorted(others[: _MAX_CHARTED - 1], key=lambda other: other.offer_id)]
    histories = {one.offer_id: load_history(connection, one.offer_id) for one in charted}
    converted = {
        one.offer_id: (_converted(histories[one.offer_id], rates, currency), known_until(one, now)) for one in charted
    }
    lines = _alert_lines(alert_views, comparison, rates)
    return ProductView(
        offer=offer,
        entry=load_rows(connection, viewer, [offer.offer_id], now, settings.max_age)[0],
        plan=queue_statuses(connection, store, [offer.offer_id])[0],
        shop=next(iter(list_shops(connection, settings, 1, offer.shop)), None),
        comparison=comparison,
        charted={one.offer_id: one for one in charted},
        chart=step_chart(converted, lines, since, now),
        alert_lines=lines,
        history=histories[offer.offer_id],
        alerts=alert_views,
        suggestions=list_suggestions(
            connection, viewer, found.url, _MAX_SUGGESTIONS, now - settings.max_age, for_admin=caller.is_admin
        ),
        splits=count_splits(connection, ids if caller.is_admin else ()),
    )


def _can_chart(offer: ComparedOffer, rates: ExchangeRates, currency: str | None) -> bool:
    return offer.price is None or rates.convert(offer.price, offer.currency, currency) is not None


def _converted(points: list[HistoryPoint], rates: ExchangeRates, currency: str | None) -> list[HistoryPoint]:
    return [
        point.model_copy(update={"price": rates.convert(point.price, point.currency, currency)})
        if point.price is not None and point.currency != currency
        else point
        for point in points
    ]


def _alert_lines(views: list[AlertView], comparison: ProductComparison, rates: ExchangeRates) -> list[Decimal]:
    currencies = {offer.url: offer.currency for offer in comparison.offers}
    lines = {
        rates.convert(alert.below, alert.currency or currencies.get(alert.url or comparison.url), comparison.currency)
        for alert in (view.alert for view in views)
        if alert.below and not alert.paused
    }
    return sorted(line for line in lines if line is not None)[-3:]

"""All that the server, the dashboard and the command line may use of the observers."""

from pricewire.observers.alerts.delivery.targets import check_targets, is_webhook, redact_target
from pricewire.observers.alerts.notifications import (
    ATTEMPTED,
    NOTIFIED,
    default_targets,
    list_deliveries,
    list_notifications,
)
from pricewire.observers.alerts.subscriptions import (
    change_alert,
    create_alert,
    delete_alert,
    ensure_alert,
    find_alert_by_token,
    get_alert,
    list_alerts,
    require_alert_quota,
    send_test_message,
    set_default_targets,
)
from pricewire.observers.comparison.decisions import (
    MatchSuggestion,
    join_offers,
    keep_apart,
    list_suggestions,
    split_offer,
)
from pricewire.observers.comparison.lookups.service import ShopLookups
from pricewire.observers.comparison.lookups.shop_searches import ShopSearch, load_searches
from pricewire.observers.comparison.matrix import price_matrix
from pricewire.observers.comparison.price_stats import PricePoint, load_points
from pricewire.observers.comparison.rate_files import read_rates
from pricewire.observers.comparison.rates import ExchangeRates, load_rates, store_rates
from pricewire.observers.comparison.report import ComparedOffer, ProductComparison, compare_offers
from pricewire.observers.comparison.search import REFRESHED_MATCHES, matching_ids, search_offers, search_urls
from pricewire.observers.feed import follow_feed, last_feed_position
from pricewire.observers.matching import Listing, Match, match_pairs
from pricewire.observers.matching.pairfile import BadPair, parse_pair
from pricewire.observers.runner import ObserverRunner

__all__ = [
    "ATTEMPTED",
    "NOTIFIED",
    "REFRESHED_MATCHES",
    "BadPair",
    "ComparedOffer",
    "ExchangeRates",
    "Listing",
    "Match",
    "MatchSuggestion",
    "ObserverRunner",
    "PricePoint",
    "ProductComparison",
    "ShopLookups",
    "ShopSearch",
    "change_alert",
    "check_targets",
    "compare_offers",
    "create_alert",
    "default_targets",
    "delete_alert",
    "ensure_alert",
    "find_alert_by_token",
    "follow_feed",
    "get_alert",
    "is_webhook",
    "join_offers",
    "keep_apart",
    "last_feed_position",
    "list_alerts",
    "list_deliveries",
    "list_notifications",
    "list_suggestions",
    "load_points",
    "load_rates",
    "load_searches",
    "match_pairs",
    "matching_ids",
    "parse_pair",
    "price_matrix",
    "read_rates",
    "redact_target",
    "require_alert_quota",
    "search_offers",
    "search_urls",
    "send_test_message",
    "set_default_targets",
    "split_offer",
    "store_rates",
]

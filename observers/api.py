"""All that the server, the dashboard and the command line may use of the observers."""

from pricewire.observers.alerts.delivery.confirmation import (
    address_to_confirm,
    ask_to_confirm,
    confirm_address,
    unconfirmed,
)
from pricewire.observers.alerts.delivery.targets import check_targets, is_webhook, listed_target
from pricewire.observers.alerts.listing import expand_targets, find_alert_by_token, get_alert, list_alerts, list_targets
from pricewire.observers.alerts.notifications import (
    ATTEMPTED,
    NOTIFIED,
    default_targets,
    list_deliveries,
    list_notifications,
)
from pricewire.observers.alerts.removal import delete_alerts_of, is_watched_by_others, remove_alerts_on, restore_alerts
from pricewire.observers.alerts.subscriptions import (
    change_alert,
    create_alert,
    delete_alert,
    ensure_alert,
    require_alert_quota,
    resend_message,
    send_test_message,
    set_default_targets,
    unsubscribe,
)
from pricewire.observers.comparison.decisions import join_offers, keep_apart, split_offer
from pricewire.observers.comparison.lookups.service import ShopLookups
from pricewire.observers.comparison.lookups.shop_searches import ShopSearch, load_searches
from pricewire.observers.comparison.matrix import price_matrix
from pricewire.observers.comparison.personal import count_splits, forget_person
from pricewire.observers.comparison.price_stats import PricePoint, load_points
from pricewire.observers.comparison.rate_files import read_rates
from pricewire.observers.comparison.rates import ExchangeRates, load_rates, store_rates
from pricewire.observers.comparison.report import ComparedOffer, ProductComparison, compare_offers, compare_product
from pricewire.observers.comparison.search import REFRESHED_MATCHES, matching_ids, search_offers, search_urls
from pricewire.observers.comparison.suggestions import MatchSuggestion, list_suggestions
from pricewire.observers.feed import follow_feed, last_feed_position, visible_entries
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
    "address_to_confirm",
    "ask_to_confirm",
    "change_alert",
    "check_targets",
    "compare_offers",
    "compare_product",
    "confirm_address",
    "count_splits",
    "create_alert",
    "default_targets",
    "delete_alert",
    "delete_alerts_of",
    "ensure_alert",
    "expand_targets",
    "find_alert_by_token",
    "follow_feed",
    "forget_person",
    "get_alert",
    "is_watched_by_others",
    "is_webhook",
    "join_offers",
    "keep_apart",
    "last_feed_position",
    "list_alerts",
    "list_deliveries",
    "list_notifications",
    "list_suggestions",
    "list_targets",
    "listed_target",
    "load_points",
    "load_rates",
    "load_searches",
    "match_pairs",
    "matching_ids",
    "parse_pair",
    "price_matrix",
    "read_rates",
    "remove_alerts_on",
    "require_alert_quota",
    "resend_message",
    "restore_alerts",
    "search_offers",
    "search_urls",
    "send_test_message",
    "set_default_targets",
    "split_offer",
    "store_rates",
    "unconfirmed",
    "unsubscribe",
    "visible_entries",
]

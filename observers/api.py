"""All that the server, the dashboard and the command line may use of the observers."""

from pricewire.observers.alerts.delivery.confirmation import (
    address_to_confirm,
    ask_to_confirm,
    confirm_address,
    unconfirmed,
)
from pricewire.observers.alerts.delivery.targets import check_targets, is_webhook, listed_target
from pricewire.observers.alerts.imports import TARGET_ALERT, ImportedAlert, import_alerts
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
    require_alert_quota,
    resend_message,
    send_test_message,
    set_default_targets,
    unsubscribe,
)
from pricewire.observers.catalogue.assortment import AssortmentChange, ShopActivity, assortment_changes, shop_activity
from pricewire.observers.catalogue.competitors import add_competitor, competitor_urls, remove_competitor
from pricewire.observers.catalogue.floor import Violation, load_evidence, violations
from pricewire.observers.catalogue.items import (
    ItemRow,
    MatchState,
    OwnPrice,
    count_items,
    forget_catalogue,
    item_pages,
    link_by_sku,
    load_options,
    mark_for_refresh,
    own_price_history,
    refresh_all,
    remove_items,
    require_item,
    require_own_delivery,
    save_options,
    shown_items,
    store_items,
)
from pricewire.observers.catalogue.matching import ItemMatcher
from pricewire.observers.catalogue.position import Position, positions
from pricewire.observers.catalogue.refresh import REFRESHED_AT_ONCE, items_of_offers, refresh_some
from pricewire.observers.catalogue.review import DoubtfulPair, count_doubtful, decide_pair, doubtful_pairs, matched_url
from pricewire.observers.catalogue.rivals import RivalLoader
from pricewire.observers.catalogue.selection import ItemSelection, latest_violations, worst_positions
from pricewire.observers.catalogue.summary import (
    INDEX_SAMPLE,
    GroupSummary,
    IndexPoint,
    RivalSummary,
    by_group,
    by_rival,
    index_over_time,
    whole_catalogue,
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
    "INDEX_SAMPLE",
    "NOTIFIED",
    "REFRESHED_AT_ONCE",
    "REFRESHED_MATCHES",
    "TARGET_ALERT",
    "AssortmentChange",
    "BadPair",
    "ComparedOffer",
    "DoubtfulPair",
    "ExchangeRates",
    "GroupSummary",
    "ImportedAlert",
    "IndexPoint",
    "ItemMatcher",
    "ItemRow",
    "ItemSelection",
    "Listing",
    "Match",
    "MatchState",
    "MatchSuggestion",
    "ObserverRunner",
    "OwnPrice",
    "Position",
    "PricePoint",
    "ProductComparison",
    "RivalLoader",
    "RivalSummary",
    "ShopActivity",
    "ShopLookups",
    "ShopSearch",
    "Violation",
    "add_competitor",
    "address_to_confirm",
    "ask_to_confirm",
    "assortment_changes",
    "by_group",
    "by_rival",
    "change_alert",
    "check_targets",
    "compare_offers",
    "compare_product",
    "competitor_urls",
    "confirm_address",
    "count_doubtful",
    "count_items",
    "count_splits",
    "create_alert",
    "decide_pair",
    "default_targets",
    "delete_alert",
    "delete_alerts_of",
    "doubtful_pairs",
    "expand_targets",
    "find_alert_by_token",
    "follow_feed",
    "forget_catalogue",
    "forget_person",
    "get_alert",
    "import_alerts",
    "index_over_time",
    "is_watched_by_others",
    "is_webhook",
    "item_pages",
    "items_of_offers",
    "join_offers",
    "keep_apart",
    "last_feed_position",
    "latest_violations",
    "link_by_sku",
    "list_alerts",
    "list_deliveries",
    "list_notifications",
    "list_suggestions",
    "list_targets",
    "listed_target",
    "load_evidence",
    "load_options",
    "load_points",
    "load_rates",
    "load_searches",
    "mark_for_refresh",
    "match_pairs",
    "matched_url",
    "matching_ids",
    "own_price_history",
    "parse_pair",
    "positions",
    "price_matrix",
    "read_rates",
    "refresh_all",
    "refresh_some",
    "remove_alerts_on",
    "remove_competitor",
    "remove_items",
    "require_alert_quota",
    "require_item",
    "require_own_delivery",
    "resend_message",
    "restore_alerts",
    "save_options",
    "search_offers",
    "search_urls",
    "send_test_message",
    "set_default_targets",
    "shop_activity",
    "shown_items",
    "split_offer",
    "store_items",
    "store_rates",
    "unconfirmed",
    "unsubscribe",
    "violations",
    "visible_entries",
    "whole_catalogue",
    "worst_positions",
]

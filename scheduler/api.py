"""All that the server, the dashboard and the command line may use of the scheduler."""

from pricewire.scheduler.leadership.clock_monitor import ClockMonitor
from pricewire.scheduler.leases.fetchers import FetcherInfo, direct_fetcher, list_fetchers
from pricewire.scheduler.offers.edits import (
    SHARED_FIELDS,
    OfferEdit,
    QueuedChecks,
    count_tracked,
    edit_offers,
    refresh_offers,
)
from pricewire.scheduler.offers.removal import UNDO_SECONDS, delete_offer, is_on_a_list, restore_offer, unlist_offer
from pricewire.scheduler.offers.rules import StoredRule, list_rules, offer_rule
from pricewire.scheduler.queue.inspection import (
    QueueStatus,
    count_due,
    failing_offer_ids,
    failing_offers,
    hottest_offers,
    next_in_queue,
    queue_statuses,
)
from pricewire.scheduler.queue.store import PlanStore
from pricewire.scheduler.service import Scheduler
from pricewire.scheduler.shops.capacity import pace_warnings
from pricewire.scheduler.shops.edits import (
    ShopDetails,
    ShopEdit,
    ShopInfo,
    describe_shop,
    edit_shop,
    forget_robots,
    list_shops,
    stored_edits,
)
from pricewire.scheduler.shops.recipes import RecipeInfo, forget_recipes, list_recipes

__all__ = [
    "SHARED_FIELDS",
    "UNDO_SECONDS",
    "ClockMonitor",
    "FetcherInfo",
    "OfferEdit",
    "PlanStore",
    "QueueStatus",
    "QueuedChecks",
    "RecipeInfo",
    "Scheduler",
    "ShopDetails",
    "ShopEdit",
    "ShopInfo",
    "StoredRule",
    "count_due",
    "count_tracked",
    "delete_offer",
    "describe_shop",
    "direct_fetcher",
    "edit_offers",
    "edit_shop",
    "failing_offer_ids",
    "failing_offers",
    "forget_recipes",
    "forget_robots",
    "hottest_offers",
    "is_on_a_list",
    "list_fetchers",
    "list_recipes",
    "list_rules",
    "list_shops",
    "next_in_queue",
    "offer_rule",
    "pace_warnings",
    "queue_statuses",
    "refresh_offers",
    "restore_offer",
    "stored_edits",
    "unlist_offer",
]

"""Comparison across shops: products, search, exchange rates and look-ups."""

from pricewire.observers.comparison.observer import Comparison
from pricewire.observers.comparison.search import matching_ids, search_offers, search_urls

__all__ = ["Comparison", "matching_ids", "search_offers", "search_urls"]

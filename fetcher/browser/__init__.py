"""The top rung: a warm pool of Chromium pages, driven by Playwright."""

from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.browser.tab import Exchange, Snapshot, Tab

__all__ = ["BrowserPool", "Exchange", "Snapshot", "Tab"]

"""A warm pool of Chromium pages, driven by Playwright."""

from pricewire.fetcher.browser.network import Answer, Exchange, Load
from pricewire.fetcher.browser.pool import BrowserPool
from pricewire.fetcher.browser.tab import Snapshot, Tab

__all__ = ["Answer", "BrowserPool", "Exchange", "Load", "Snapshot", "Tab"]

"""The fetcher's part of a crawl: links, sitemaps, word lists and rendering.

HTML is too large to send to the crawler.
"""

from pricewire.fetcher.crawling.page import crawl_page
from pricewire.fetcher.crawling.search import search_template

__all__ = ["crawl_page", "search_template"]

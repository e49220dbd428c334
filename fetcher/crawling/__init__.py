"""A crawl's share of a fetch: links, sitemaps, words and rendering. It is here because HTML never crosses the bus."""

from pricewire.fetcher.crawling.page import crawl_page
from pricewire.fetcher.crawling.search import search_template

__all__ = ["crawl_page", "search_template"]

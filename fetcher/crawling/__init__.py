"""A crawl's share of a fetch: links, sitemaps, words and rendering. It is here because HTML never crosses the bus."""

from pricewire.fetcher.crawling.search import search_template

__all__ = ["search_template"]

"""The general crawl: the frontier, the Bloom filter, the topic filter and PageRank."""

from pricewire.crawler.service import Crawler

__all__ = ["Crawler"]

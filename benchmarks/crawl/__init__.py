"""The general crawl beside Scrapy, on a static site."""

"""The fetcher's part of a crawl: links, sitemaps, word lists and rendering.

HTML is too large to send to the crawler.
"""

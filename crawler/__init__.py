"""The general crawl."""

"""Pricewire beside scrapy-playwright, Crawlee and Scrapy, on one loopback shop."""

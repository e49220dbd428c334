"""Scrapy's side: breadth-first, with its link extractor, robots.txt obeyed, and nothing stored."""

import sys

from scrapy import Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

LINKS = LinkExtractor()


class Follower(Spider):
    name = "follower"

    def parse(self, response):
        yield from response.follow_all(LINKS.extract_links(response))


if __name__ == "__main__":
    seed, concurrency = sys.argv[1], int(sys.argv[2])
    process = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": concurrency,
            "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
            "DOWNLOAD_DELAY": 0,
            "DEPTH_PRIORITY": 1,
            "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
            "ROBOTSTXT_OBEY": True,
            "COOKIES_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
            "LOG_LEVEL": "WARNING",
        }
    )
    process.crawl(Follower, start_urls=[seed])
    process.start()

"""Scrapy's side: breadth-first, with its link extractor, robots.txt obeyed, and nothing stored."""

import sys
from typing import ClassVar

from scrapy import Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

LINKS = LinkExtractor()


class Follower(Spider):
    name = "follower"

    def parse(self, response):
        yield from response.follow_all(LINKS.extract_links(response))


class LeanFollower(Spider):
    """Drops repeats before it makes requests of them. It knows nothing of nofollow, other schemes or other hosts."""

    name = "lean-follower"
    seen: ClassVar[set[str]] = set()

    def parse(self, response):
        for href in response.xpath("//a/@href").getall():
            if (url := response.urljoin(href)) not in self.seen:
                self.seen.add(url)
                yield response.follow(url)


if __name__ == "__main__":
    spider = {"Scrapy": Follower, "Scrapy-lean": LeanFollower}[sys.argv[1]]
    seed, concurrency = sys.argv[2], int(sys.argv[3])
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
    process.crawl(spider, start_urls=[seed])
    process.start()

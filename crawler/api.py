"""All that the server, the dashboard and the command line may use of the crawler."""

from pricewire.crawler.edgelist import read_edge_list
from pricewire.crawler.exports import crawl_table, rank_pages
from pricewire.crawler.graph import load_graph
from pricewire.crawler.lifecycle import (
    ensure_crawl,
    pause_crawl,
    remove_crawl,
    remove_crawls_of,
    resume_crawl,
    start_crawl,
    stop_crawl,
)
from pricewire.crawler.plan import CrawlPlan
from pricewire.crawler.reports import (
    CrawledPage,
    CrawlReport,
    PageChange,
    Selection,
    describe_crawl,
    list_changes,
    list_crawls,
    list_pages,
    top_pages,
)
from pricewire.crawler.service import Crawler

__all__ = [
    "CrawlPlan",
    "CrawlReport",
    "CrawledPage",
    "Crawler",
    "PageChange",
    "Selection",
    "crawl_table",
    "describe_crawl",
    "ensure_crawl",
    "list_changes",
    "list_crawls",
    "list_pages",
    "load_graph",
    "pause_crawl",
    "rank_pages",
    "read_edge_list",
    "remove_crawl",
    "remove_crawls_of",
    "resume_crawl",
    "start_crawl",
    "stop_crawl",
    "top_pages",
]

"""`pricewire crawl` beside Scrapy on one static site, and its memory on a site a tenth the size.

Each process is timed from its start to its end. Pricewire's time includes storing every page and link, and ranking.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.crawl.runs import Cost, run, run_pricewire
from benchmarks.crawl.site import serving_site, static_site
from benchmarks.harness import BenchmarkError, Scorecard, describe_machine, print_table, progress


def measure(crawler: str, pages: int, concurrency: int, profile: Path | None = None) -> Cost:
    progress(f"{crawler}, {pages:,} pages")
    with serving_site(static_site(pages)) as site:
        seed = f"{site.origin}/page/0"
        if crawler == "Pricewire":
            cost = run_pricewire([seed], site, concurrency, profile)
        else:
            cost = run(
                crawler, [sys.executable, "-m", "benchmarks.crawl.spider", crawler, seed, str(concurrency)], {}, site
            )
    # Scrapy does not remember its seeds, so it fetches this one again when a page links to it.
    if len(set(site.asked)) != pages or len(site.asked) > pages + (crawler != "Pricewire"):
        raise BenchmarkError(f"{crawler} asked {len(site.asked):,} times for {len(set(site.asked)):,} of {pages:,}")
    return cost


def fetching_mb(cost: Cost, pages: int) -> float:
    """The peak up to the last page. After it comes the ranking, which holds the whole graph."""
    return max(mb for asked, mb in cost.memory if asked < pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--scrapy-pages", type=int, help="give Scrapy a smaller site, to save time")
    parser.add_argument("--lean", action="store_true", help="a hand-tuned spider, without Scrapy's link extractor")
    parser.add_argument("--concurrency", type=int, default=32, help="requests at once, for both")
    parser.add_argument("--profile", type=Path, help="only write Pricewire's profile to this file")
    options = parser.parse_args()
    pages, concurrency = options.pages, options.concurrency
    if options.profile:
        measure("Pricewire", pages, concurrency, options.profile)
        return

    print(describe_machine())
    peer_pages = options.scrapy_pages or pages
    runs = [("Pricewire", pages // 10), ("Pricewire", pages), ("Scrapy-lean" if options.lean else "Scrapy", peer_pages)]
    small, ours, theirs = costs = [measure(crawler, size, concurrency) for crawler, size in runs]
    rows = [
        (
            f"{crawler}, {size:,} pages",
            f"{size / cost.seconds:,.0f}",
            f"{1000 * cost.cpu_seconds / size:.2f}",
            f"{fetching_mb(cost, size):.0f}",
            f"{max(mb for _, mb in cost.memory):.0f}",
        )
        for (crawler, size), cost in zip(runs, costs, strict=True)
    ]
    print_table(
        f"A static site, {concurrency} requests at once",
        ("", "pages/s", "CPU ms/page", "MB fetching", "MB at most"),
        rows,
    )
    card = Scorecard("Targets")
    card.at_least("pages a second, times Scrapy's", (pages / ours.seconds) / (peer_pages / theirs.seconds), 2)
    growth = fetching_mb(ours, pages) / fetching_mb(small, pages // 10)
    card.at_most("memory while fetching, times that for a tenth of the pages", growth, 1.1)
    card.print()


if __name__ == "__main__":
    main()

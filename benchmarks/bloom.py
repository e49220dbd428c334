"""The Bloom filter's speed, size and measured error rate when full. Making the URLs is not timed."""

import argparse
import tempfile
import time
from pathlib import Path

from pricewire.crawler.bloom import BloomFilter

BATCH = 10_000


def urls(start: int, stop: int) -> list[str]:
    return [f"https://www.example-shop.test/catalogue/products/item-{number}" for number in range(start, stop)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=50_000_000)
    parser.add_argument("--capacity", type=int, help="start this small and grow (default: sized for --urls)")
    parser.add_argument("--probes", type=int, default=2_000_000, help="unseen URLs that measure the error rate")
    options = parser.parse_args()

    seen = BloomFilter(options.capacity or options.urls)
    adding = 0.0
    for start in range(0, options.urls, BATCH):
        batch = urls(start, min(start + BATCH, options.urls))
        began = time.perf_counter()
        seen.add_many(batch)
        adding += time.perf_counter() - began

    with tempfile.TemporaryDirectory() as folder:
        seen.save(Path(folder, "seen"))
        seen = BloomFilter.load(Path(folder, "seen"))
    for start in range(0, options.urls, 100 * BATCH):
        if not all(seen.contains_many(urls(start, min(start + BATCH, options.urls)))):
            raise SystemExit("The reloaded filter lost a URL.")

    looking, mistakes = 0.0, 0
    for start in range(0, options.probes, BATCH):
        batch = urls(options.urls + start, options.urls + min(start + BATCH, options.probes))
        began = time.perf_counter()
        mistakes += sum(seen.contains_many(batch))
        looking += time.perf_counter() - began

    print(f"Bloom filter, {options.urls:,} URLs in batches of {BATCH:,}")
    print(f"  adds a second      {options.urls / adding:>12,.0f}   target 1,000,000")
    print(f"  look-ups a second  {options.probes / looking:>12,.0f}   target 1,000,000 (unseen URLs)")
    print(f"  size, MB           {seen.size_in_bytes / 1e6:>12.1f}   target 200 at 50,000,000 URLs")
    print(
        f"  error rate         {mistakes / options.probes:>12.1e}   target {seen.error_rate:.1e} ({mistakes} mistakes)"
    )


if __name__ == "__main__":
    main()

"""Finding an offer's candidates, matching it and searching titles, among few offers and among a million.

The offers are invented: Zipf-distributed brands and words at 1,000 shops, half with a model number and a third with a
GTIN. They are keyed by the real code and loaded in bulk. Each probe is one of them as another shop would list it,
without its GTIN and with its words moved, and goes through the real observer.
"""

import argparse
import asyncio
import tempfile
import time
from array import array
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sqlalchemy import Connection

from benchmarks.harness import BenchmarkError, Scorecard, describe_machine, percentile, progress
from pricewire.bus.embedded import EmbeddedBus
from pricewire.core import clock
from pricewire.core.messages.prices import FIRST_SEEN, PriceEvent
from pricewire.core.people import ADMIN_VIEWER
from pricewire.core.settings import load_settings
from pricewire.observers.comparison.candidates import find_candidates, keys_of
from pricewire.observers.comparison.descriptions import OfferDescription
from pricewire.observers.comparison.search import index_titles, search_urls
from pricewire.observers.comparison.service import ComparisonObserver
from pricewire.observers.matching import Listing
from pricewire.storage.database import Database
from pricewire.storage.engines import database_url, migrate
from pricewire.storage.sql import chunks

SHOPS = 1000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = Random(0).sample(["".join(parts) for parts in product(SYLLABLES, repeat=3)], 25_000)
BRANDS, NOUNS = WORDS[:5000], WORDS[5000:]
VARIANTS = ["", "", "black", "white", "red", "500 ml", "128GB", "2 pack"]


def invented(number: int) -> OfferDescription:
    rng = Random(number)

    def zipf(words: Sequence[str]) -> str:
        return words[int(len(words) ** rng.random()) - 1]

    brand, model = zipf(BRANDS), f"{rng.choice(SYLLABLES)}-{rng.randrange(100, 10_000)}" * (number % 2)
    title = " ".join([brand, *(zipf(NOUNS) for _ in range(rng.randint(3, 6))), model, rng.choice(VARIANTS)])
    digits = f"952{number:09}"
    check = -sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10
    listing = Listing(title=" ".join(title.split()), brand=brand, gtin=None if number % 3 else f"{digits}{check}")
    return OfferDescription(f"shop-{number % SHOPS}.test", listing)


def listed_elsewhere(number: int) -> OfferDescription:
    original = invented(number).listing
    brand, first, *rest = (original.title or "").split()
    return OfferDescription("elsewhere.test", Listing(title=" ".join([first, brand, "genuine", *rest]), brand=brand))


def keyed(numbers: Sequence[int]) -> tuple[list[tuple[object, ...]], bytes]:
    rows, entries = [], array("q")
    for number in numbers:
        offer = invented(number)
        keys = keys_of(offer)
        rows.append(row_of(number, offer))
        for key in keys.all:
            entries.extend((key, keys.shop, number))
    return rows, entries.tobytes()


def row_of(offer_id: int, offer: OfferDescription) -> tuple[object, ...]:
    return offer_id, offer.shop, offer.listing.title, offer.listing.brand, offer.listing.gtin


def add_offers(connection: Connection, rows: list[tuple[object, ...]]) -> None:
    connection.exec_driver_sql(
        "INSERT INTO offers (id, shop, url, created_at) VALUES (?1, ?2, 'https://' || ?2 || '/' || ?1, 0)",
        [row[:2] for row in rows],
    )
    connection.exec_driver_sql(
        "INSERT INTO readings (offer_id, sequence, status, checked_at, priced_at, price, currency, title, brand, gtin)"
        " VALUES (?1, 1, 'ok', 0, 0, '10.00', 'USD', ?3, ?4, ?5)",
        rows,
    )


def fill(connection: Connection, size: int) -> None:
    parts, batches = [], list(chunks(range(1, size + 1)))
    with ProcessPoolExecutor() as pool:
        for numbers, (rows, packed) in zip(batches, pool.map(keyed, batches), strict=True):
            add_offers(connection, rows)
            index_titles(connection, numbers)
            parts.append(packed)
    entries = np.frombuffer(b"".join(parts), dtype=np.int64).reshape(-1, 3)
    for part in np.array_split(np.argsort(entries[:, 0]), 1 + size // 5000):
        connection.exec_driver_sql("INSERT INTO offer_keys VALUES (?, ?, ?)", list(map(tuple, entries[part].tolist())))


def time_reads(connection: Connection, originals: list[int]) -> tuple[list[float], list[float], float]:
    """Milliseconds for each probe's candidates and for a search by its first two words, and the share found."""
    finding, searching, found = [], [], 0
    for number in originals:
        probe = listed_elsewhere(number)
        began = time.perf_counter()
        found += number in find_candidates(connection, {0: keys_of(probe)})[0]
        between = time.perf_counter()
        if not search_urls(connection, ADMIN_VIEWER, " ".join((probe.listing.title or "").split()[:2]), 100):
            raise BenchmarkError("a search missed a title that has its words")
        finding.append(1000 * (between - began))
        searching.append(1000 * (time.perf_counter() - between))
    return finding, searching, found / len(originals)


async def observe(
    comparison: ComparisonObserver, database: Database, first_id: int, new: list[OfferDescription]
) -> float:
    """Milliseconds of processor time that the observer spends on each new offer."""
    await database.write(add_offers, [row_of(offer_id, offer) for offer_id, offer in enumerate(new, first_id)])
    unused = {"sequence": 1, "url": "", "shop": "", "price": None, "currency": None, "availability": None}
    at = clock.to_datetime(clock.now())
    events = [PriceEvent(type=FIRST_SEEN, offer_id=first_id + place, at=at, **unused) for place in range(len(new))]
    began = time.process_time()
    await comparison.index_new_titles(events)
    await comparison.handle_events(events)
    return 1000 * (time.process_time() - began) / len(new)


async def measure(size: int, probes: int, card: Scorecard) -> float:
    progress(f"Indexing {size:,} offers")
    with tempfile.TemporaryDirectory(prefix="pricewire-bench-") as folder:
        settings = load_settings(home=Path(folder), database_url=None)
        migrate(url := database_url(settings))
        database = Database(url)
        try:
            await database.write(fill, size)
            comparison = ComparisonObserver(settings, database, await EmbeddedBus.open(database, clock.DAY))
            originals = Random(1).sample(range(1, size + 1), probes)
            await database.read(time_reads, originals[:1])  # loads the model
            finding, searching, recall = await database.read(time_reads, originals)
            matching = await observe(comparison, database, size + 1, [*map(listed_elsewhere, originals)])
            alike = [OfferDescription("one.test", Listing(title=f"Product {number}")) for number in range(probes)]
            passing = await observe(comparison, database, size + probes + 1, alike)
        finally:
            await database.close()
    card.at_most(f"{size:,} offers: finding candidates, p99", percentile(finding, 99), 10, "ms")
    card.note("  the median", percentile(finding, 50), "ms")
    card.at_least("  probes whose original is a candidate", 100 * recall, 95, "%")
    card.note("  CPU for a new offer, all steps", matching, "ms")
    card.note("  CPU for one of a shop's look-alikes", passing, "ms")
    card.note("  a two-word search, median", percentile(searching, 50), "ms")
    card.note("  a two-word search, p99", percentile(searching, 99), "ms")
    return percentile(finding, 50)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offers", type=int, default=1_000_000)
    parser.add_argument("--probes", type=int, default=1000)
    options = parser.parse_args()
    card = Scorecard(f"Candidates and search on SQLite; {describe_machine()}")
    few = await measure(max(options.probes, options.offers // 20), options.probes, card)
    many = await measure(options.offers, options.probes, card)
    card.at_most("the median among many, over that among few", many / few, 2)
    card.print()


if __name__ == "__main__":
    asyncio.run(main())

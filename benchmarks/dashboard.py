"""The dashboard's pages with 100,000 offers, each with a reading, five points of history and a tag.

The admin watches them all. Each of 1,000 people watches a hundred, and sees the half that crawls have found.

A page's figure is the median of whole requests over loopback, rendering included. Nothing is fetched.
"""

import argparse
import statistics
import time
from decimal import Decimal
from random import Random

import aiohttp
from sqlalchemy import Connection

from benchmarks.harness import BenchmarkError, Scorecard, progress
from benchmarks.harness.in_process import report_on_empty_home
from pricewire.core import clock
from pricewire.core.people import ADMIN_ID
from pricewire.core.settings import Settings
from pricewire.dashboard import sign_in_link
from pricewire.dashboard.listing import PAGE_SIZE
from pricewire.observers.comparison.search import index_titles
from pricewire.server.keys import KeyRequest, create_key
from pricewire.server.people import add_person
from pricewire.server.serving import open_server
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import list_entries, list_tags, offers
from pricewire.storage.tables.scheduler import offer_plans, shops

_TARGET_MS = 300
_PEOPLE = 1000
SHOPS = [f"127.0.0.1:{port}" for port in range(10_000, 10_200)]
_KINDS = ("Kettle", "Lamp", "Keyboard", "Backpack", "Camera", "Speaker", "Watch", "Headphones")
_ROW = '<tr id="offer-'


def fill(connection: Connection, ids: range, chance: Random, points: int = 5) -> None:
    now, rows = clock.now(), {table: [] for table in (offers, offer_plans, readings, history, list_entries, list_tags)}
    for one in ids:
        shop, prices = chance.choice(SHOPS), [Decimal(chance.randrange(500, 90_000)) / 100 for _ in range(points)]
        read_at, state = now - chance.random() * clock.DAY, {"currency": "EUR", "availability": "in_stock"}
        plan = {"tracked": True, "status": "ok", "lane": 2, "due_at": read_at + clock.DAY, "views": chance.random()}
        url = f"http://{shop}/products/some-product-{one}"
        rows[offers].append({"id": one, "url": url, "shop": shop, "created_at": now, "crawled": one % 2 == 0})
        rows[offer_plans].append({"offer_id": one, "shop": shop, "viewed_at": read_at, **plan})
        rows[readings].append(
            {"offer_id": one, "sequence": 1, "status": "ok", "price": prices[0], "previous_price": prices[1], **state}
            | dict.fromkeys(("checked_at", "priced_at", "changed_at"), read_at)
            | {"title": f"Brand{chance.randrange(999)} {chance.choice(_KINDS)} Model {one}, in stainless steel"}
        )
        rows[history] += [
            {"offer_id": one, "at": read_at - 9 * age * clock.DAY, "price": price, **state}
            for age, price in enumerate(prices)
        ]
        for person in (ADMIN_ID, f"person{one % _PEOPLE}"):
            entry, tag = {"person": person, "offer_id": one}, f"tag{one // _PEOPLE % 20}"
            rows[list_entries].append(entry | {"added_at": now, "tracked": True})
            rows[list_tags].append(entry | {"folded": tag, "tag": tag})
    for table, made in rows.items():
        insert_rows(connection, table, made)
    index_titles(connection, ids)


async def time_pages(
    card: Scorecard, browser: aiohttp.ClientSession, who: str, pages: dict[str, str], samples: int
) -> None:
    for name, path in pages.items():
        seconds = []
        for _ in range(samples):
            began = time.perf_counter()
            async with browser.get(path, raise_for_status=True) as answer:
                html = await answer.text()
            seconds.append(time.perf_counter() - began)
        if (_ROW in html) != (path.partition("?")[0] == "/"):
            raise BenchmarkError(f"{path} lists {html.count(_ROW)} offers")
        card.at_most(f"{who}: {name}", 1000 * statistics.median(seconds), _TARGET_MS, "ms")


async def measure(settings: Settings, count: int, samples: int) -> Scorecard:
    card = Scorecard(f"The dashboard with {count:,} offers and {_PEOPLE:,} people")
    lists = {
        "watch list": "/",
        "by price": "/?sort=cheapest",
        "by biggest drop": "/?sort=drop&show=drops",
        "by name, a middle page": f"/?show=all&sort=name&page={max(1, count // PAGE_SIZE // 2)}",
        "one tag": "/?tag=tag7",
        "search": "/?q=steel+kettle",
    }
    async with (
        open_server(settings, roles=()) as server,
        aiohttp.ClientSession(server.address, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser,
    ):
        progress(f"storing {count:,} offers")
        await server.node.database.write(insert_rows, shops, [{"name": name} for name in SHOPS])
        for first in range(1, count + 1, 10_000):
            await server.node.database.write(fill, range(first, min(first + 10_000, count + 1)), Random(first))
        for number in range(_PEOPLE):
            await server.node.database.write(add_person, f"Person {number}", f"person{number}")
        key = await server.node.database.write(
            create_key, KeyRequest(name="Browser", scopes=["extension"], person="person1")
        )
        pages = lists | {"product page": "/offers/1", "alerts": "/alerts", "account": "/account"}
        (await browser.get(sign_in_link(settings, ""))).release()
        await time_pages(card, browser, "admin", pages | {"operations": "/operations", "people": "/people"}, samples)
        (await browser.post("/sign-in", data={"key": key.key})).release()
        await time_pages(card, browser, "a person", pages | {"all by price": "/?show=all&sort=cheapest"}, samples)
    return card


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offers", type=int, default=100_000, help="at least 1,000")
    parser.add_argument("--samples", type=int, default=5)
    options = parser.parse_args()
    report_on_empty_home(measure, options.offers, options.samples)


if __name__ == "__main__":
    main()

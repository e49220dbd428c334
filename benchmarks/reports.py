"""The reports' pages for a catalogue of 50,000 items, each of which ten rivals sell.

Each offer has three points of history, and one in ten has changed in the last week. A page's figure is the median of
whole requests over loopback. Matches are stored as if the matcher had made them, and positions are really worked out.
"""

import argparse
import statistics
import time
from collections import defaultdict
from decimal import Decimal
from random import Random
from typing import Any

import aiohttp
from sqlalchemy import Connection, Table

from benchmarks.harness import BenchmarkError, Scorecard, progress
from benchmarks.harness.in_process import report_on_empty_home
from pricewire.core import clock
from pricewire.core.catalogue import CatalogueItem
from pricewire.core.people import ADMIN_ID
from pricewire.core.settings import Settings
from pricewire.dashboard import sign_in_link
from pricewire.observers.api import refresh_some, store_items
from pricewire.server.serving import open_server
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.catalogue import item_matches
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import offers

_RIVALS = [f"127.0.0.1:{port}" for port in range(10_000, 10_010)]
_PAGES = {
    "position": "/reports/position",
    "position, a late page of the undercut": "/reports/position?show=undercut&skip=500",
    "position of one tag at one rival": f"/reports/position?tag=tag3&shop={_RIVALS[2]}",
    "position, a search": "/reports/position?q=model+12",
    "floor": "/reports/map",
    "assortment": "/reports/assortment",
    "position by the API": "/v1/reports/position",
}


def item(number: int) -> CatalogueItem:
    amounts = {"own_price": Decimal(100), "cost": Decimal(60), "map": Decimal(91)}
    names = {"own_sku": f"S-{number}", "name": f"Kettle Model {number}", "brand": f"Brand {number % 200}"}
    return CatalogueItem(**amounts, **names, currency="EUR", tags=(f"tag{number % 20}",))


def add_rivals(connection: Connection, item_ids: range) -> None:
    now, chance = clock.now(), Random(item_ids.start)
    rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)
    for item_id, (place, shop) in ((one, rival) for one in item_ids for rival in enumerate(_RIVALS)):
        one = item_id * len(_RIVALS) + place
        last = chance.choice(("sold_out", "back", "repriced")) if chance.random() < 0.1 else None
        for days, change in ((60, "new"), (30, "repriced"), (7 * chance.random() if last else 10, last or "repriced")):
            state = {"price": Decimal(chance.randrange(9000, 14_000)) / 100, "currency": "EUR"}
            state["availability"] = "out_of_stock" if change == "sold_out" else "in_stock"
            rows[history].append({"offer_id": one, "at": now - days * clock.DAY, "change": change, **state})
        rows[offers].append({"id": one, "url": f"http://{shop}/products/{item_id}", "shop": shop, "created_at": now})
        rows[readings].append(
            {"offer_id": one, "sequence": 1, "status": "ok", "checked_at": now, "priced_at": now, **state}
        )
        rows[item_matches].append(
            {"item_id": item_id, "offer_id": one, "person": ADMIN_ID, "state": "matched", "score": 1}
        )
    for table, made in rows.items():
        insert_rows(connection, table, made)


async def measure(settings: Settings, count: int, samples: int) -> Scorecard:
    card = Scorecard(f"The reports with {count:,} items and {len(_RIVALS)} rivals")
    async with (
        open_server(settings, roles=()) as server,
        aiohttp.ClientSession(server.address, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser,
    ):
        database, bus = server.node.database, server.node.bus
        progress(f"storing {count:,} items")
        for ids in (range(first, min(first + 1000, count + 1)) for first in range(1, count + 1, 1000)):
            await database.write(store_items, bus, ADMIN_ID, list(map(item, ids)), count)
            await database.write(add_rivals, ids)
        began = time.perf_counter()
        while await database.write(refresh_some, bus):
            pass
        card.note("working out every position", time.perf_counter() - began, "s")
        (await browser.get(sign_in_link(settings, ""))).release()
        for name, path in _PAGES.items():
            seconds = []
            for _ in range(samples):
                began = time.perf_counter()
                async with browser.get(path, headers={"Authorization": f"Bearer {server.admin_key}"}) as answer:
                    if answer.status != 200 or (await answer.text()).count("127.0.0.1:1000") < 20:
                        raise BenchmarkError(f"{path} answered {answer.status}, with too few offers")
                seconds.append(time.perf_counter() - began)
            card.at_most(name, 1000 * statistics.median(seconds), 1000, "ms")
    return card


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=50_000, help="at least 1,000")
    parser.add_argument("--samples", type=int, default=3)
    options = parser.parse_args()
    report_on_empty_home(measure, options.items, options.samples)


if __name__ == "__main__":
    main()

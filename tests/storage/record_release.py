"""Fills a data folder through a released Pricewire, and keeps it with the answers that the release gave.

    python -m tests.storage.record_release PYTHON NAME [EMPTY_POSTGRES_URL]

`PYTHON` is an interpreter that has the release installed. `NAME` is its last migration, such as 0008.
"""

import asyncio
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from pricewire.demo.shops import open_shops
from tests.observers.rig import Receiver
from tests.support import eventually
from tests.support.server import pricewire_process

RELEASES = Path(__file__).with_name("releases")
# These follow the clock, or the version of the scheduling policy.
VOLATILE = {"age", "stale", "views", "gain", "demand_per_day", "reason", "next_check_at", "queued", "seconds"}


async def fill(api, shop, receiver):
    """Use every feature that stores something. Returns the questions to ask afterwards: (key, path, query)."""
    kettle, lamp, camera = urls = [shop.url(slug) for slug in list(shop.products)[:3]]
    shopper = api.with_key(await api.new_key("subscriber"))
    rule = {"price": {"json_path": "$..offers[?(@.@type==Offer)].price"}, "cookies": {"market": "de"}}
    for url in urls:
        await api.fresh_price(url)
    labels = {"name": "Küche 厨房", "own_sku": "K-1", "own_price": "41.50", "own_currency": "EUR", "tags": ["gifts"]}
    await api.call("PATCH", "/v1/offers", [{"url": kettle, "pinned_interval": 7200, **labels}])
    await api.call("PATCH", "/v1/offers", [{"url": camera, "paused": True, "rule": rule}])
    await api.call("PUT", "/v1/rates", {"base": "EUR", "rates": {"USD": "1.08"}})
    await api.post("/v1/products/merge", {"urls": [kettle, camera]})
    await api.post("/v1/alerts", {"tag": "gifts", "drop_percent": "50"})
    await shopper.post("/v1/alerts", {"url": lamp, "below": "1.00", "name": "Waits"})
    await shopper.call("PUT", "/v1/alerts/defaults", {"notify": [receiver.url]})
    fired = await shopper.post("/v1/alerts", {"url": kettle, "below": "100000"})
    await receiver.wait_for(1)
    await shopper.call("PUT", "/v1/alerts/defaults", {"notify": []})
    past = [{"at": f"2025-0{month}-01T00:00:00Z", "price": f"{50 + month}.00", "currency": "EUR"} for month in (1, 2)]
    await api.post("/v1/import", [{"line": 1, "url": lamp, "history": past}])
    await api.call("DELETE", f"/v1/history/{(await api.history(lamp))[0]['id']}")
    crawl = (await api.post("/v1/crawls", {"seeds": [shop.origin], "max_pages": 4, "expected_urls": 100}))["id"]

    async def has_ended():
        is_behind = any(consumer["lag"] for consumer in (await api.get("/v1/consumers"))["consumers"])
        return (await api.get(f"/v1/crawls/{crawl}"))["state"] == "done" and not is_behind

    await eventually(has_ended)
    name = shop.origin.partition("//")[2]
    await api.call("PATCH", f"/v1/shops/{name}", {"delay": 3, "paused": True, "rule": {"locale": "de"}})
    await api.call("PUT", f"/v1/lookups/{name}", {"enabled": False, "template": f"{shop.origin}/search?q={{query}}"})
    paths = f"rules rates keys lookups alerts crawls crawls/{crawl}/pages crawls/{crawl}/ranks shops/{name}".split()
    return [
        *((api.key, f"/v1/{path}", {}) for path in paths),
        *((api.key, f"/v1/{path}", {"url": url}) for path in ("history", "why") for url in urls),
        *((api.key, "/v1/price", {"url": url, "max_age": 10**10}) for url in urls),
        *((shopper.key, f"/v1/{path}", {}) for path in ("alerts", "notifications", f"alerts/{fired['id']}/deliveries")),
    ]


def without_volatile(answer):
    if isinstance(answer, dict):
        return {name: without_volatile(value) for name, value in answer.items() if name not in VOLATILE}
    return list(map(without_volatile, answer)) if isinstance(answer, list) else answer


async def record(python, name, postgres_url=None):
    settings = {"database_url": postgres_url} if postgres_url else {}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        async with open_shops() as shops, Receiver() as receiver, pricewire_process(home, python, **settings) as api:
            answers = [
                [key, path, query, without_volatile(await api.with_key(key).get(path, **query))]
                for key, path, query in await fill(api, shops.static, receiver)
            ]
        (home / "serve.log").unlink()
        (home / "answers.json").write_text(json.dumps(answers, indent=1))
        if postgres_url:
            dump = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", postgres_url]
            lines = subprocess.run(dump, check=True, capture_output=True, text=True).stdout.splitlines(keepends=True)
            portable = (line for line in lines if not line.startswith(("\\", "SET ", "--")))
            (home / "postgres.sql").write_text("".join(portable), "utf-8")
        with tarfile.open(RELEASES / f"{name}-{'postgres' if postgres_url else 'sqlite'}.tar.xz", "w:xz") as archive:
            archive.add(home, ".")


if __name__ == "__main__":
    asyncio.run(record(*sys.argv[1:]))

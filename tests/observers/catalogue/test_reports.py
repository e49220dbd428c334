"""A catalogue meets offers, and the reports and alerts say what follows."""

import csv
import io
import json
from types import SimpleNamespace

import pytest
from openpyxl import load_workbook

from pricewire.core.control import StoreReading
from tests.observers.comparison.world import gtin
from tests.support import eventually
from tests.support.scripted import reading
from tests.support.server import run_cli

A, B, C, D = (f"http://127.0.0.1:{port}" for port in range(1, 5))
KETTLE = {"own_sku": "K-1", "name": "Steel Kettle", "brand": "Acme", "gtin": gtin(1), "currency": "EUR"}
KETTLE |= {"own_price": "50", "cost": "30", "map": "45", "tags": ["Kitchen"]}


@pytest.fixture
async def desk(scripted):
    async with scripted() as (api, fetcher):

        async def see(shop, price, path="kettle", **fields):
            known = {"title": "Steel Kettle", "gtin": gtin(1)} if path == "kettle" else {}
            await api.node.scheduler.control.call(
                StoreReading(url=f"{shop}/{path}", reading=reading(price, **known | fields))
            )
            await fetcher.settled()

        async def position(**query):
            return (await api.get("/v1/reports/position", **query))["items"][0]

        async def told(count):
            async def arrived():
                sent = (await api.get("/v1/notifications"))["notifications"]
                return len(sent) >= count and sent

            return await eventually(arrived)

        yield SimpleNamespace(api=api, fetcher=fetcher, see=see, position=position, told=told)


async def test_items_meet_offers_whichever_came_first_and_each_rival_is_accounted_for(desk):
    await desk.see(A, "40")
    await desk.see(B, "20", availability="out_of_stock")
    assert await desk.api.post("/v1/catalogue", [KETTLE, {"own_sku": "L-1", "name": "Lamp"}]) == {
        "new_items": 2,
        "known_items": 0,
    }
    await desk.see(C, "60", gtin=None, brand="Acme")
    await desk.see(D, "10", currency="USD")
    await desk.see(D, "5", path="filter", title="Kettle Filter", gtin=gtin(2))
    row = await desk.position()
    figures = (
        "own_price lowest_price lowest_url gap gap_percent rank price_index margin_if_matched margin_percent_if_matched"
    )
    assert [row[name] for name in figures.split()] == [
        "50.00",
        "40.00",
        f"{A}/kettle",
        "10.00",
        20,
        2,
        100,
        "10.00",
        25,
    ]
    assert row["left_out"] == "127.0.0.1:2: it is sold out; 127.0.0.1:4: no exchange rate is loaded for its currency"

    await desk.api.call("PUT", "/v1/rates", {"base": "EUR", "rates": {"USD": "2"}})
    await desk.see(A, None, status="blocked")
    assert [(await desk.position())[name] for name in ("lowest_price", "rank")] == ["5.00", 2]

    async def summed_up():
        summary = await desk.api.get("/v1/reports/summary")
        standing = [
            (one["buyable"], one["sold_out"], one["unreadable"], one["not_listed"]) for one in summary["rivals"]
        ]
        return standing == [(0, 0, 1, 1), (0, 1, 0, 1), (1, 0, 0, 1), (1, 0, 0, 1)] and summary

    summary = await eventually(summed_up)
    assert summary["tags"] == [{"name": "Kitchen", "items": 1, "compared": 1, "undercut": 1, "price_index": 153.8}]
    assert [(brand["name"], brand["undercut"]) for brand in summary["brands"]] == [("Acme", 1), (None, 0)]
    assert (await desk.api.get("/v1/reports/index"))["points"][-1]["price_index"] == 153.8


async def test_undercut_since_follows_both_sides_prices(desk):
    async def last_point(shop):
        return (await desk.api.history(f"{shop}/kettle"))[-1]["at"]

    await desk.api.post("/v1/catalogue", [KETTLE])
    await desk.see(A, "50")
    assert [(await desk.position())[name] for name in ("undercut_since", "rank")] == [None, 1]
    await desk.see(A, "48")
    began = await last_point(A)
    await desk.see(B, "47")
    await desk.see(A, "55")
    assert (await desk.position())["undercut_since"] == began

    for price in ("46", "49", "49"):
        await desk.api.post("/v1/catalogue", [{"own_sku": "K-1", "own_price": price}])
    own = (await desk.api.get("/v1/catalogue/prices", own_sku="K-1"))["prices"]
    assert [point["own_price"] for point in own] == ["50", "46", "49"]
    assert [(await desk.position())[name] for name in ("undercut_since", "name")] == [own[-1]["at"], "Steel Kettle"]


async def test_every_violator_is_listed_and_told_once(desk):
    await desk.api.post("/v1/catalogue", [KETTLE])
    await desk.api.post("/v1/alerts", {"floor_broken": True, "cooldown": 0})
    for shop, price in ((A, "44"), (B, "43"), (C, "42"), (D, "45")):
        await desk.see(shop, price, seller=f"Seller {price}")
    rows = (await desk.api.get("/v1/reports/map"))["violations"]
    assert [(row["url"], row["seller"], row["map"]) for row in rows] == [
        (f"{shop}/kettle", f"Seller {price}", "45.00") for shop, price in ((A, 44), (B, 43), (C, 42))
    ]
    assert "€43.00 at 127.0.0.1:2, sold by Seller 43: 4.4% under the floor of €45.00" in str(await desk.told(3))

    await desk.see(A, None, status="error")
    await desk.see(A, "44")
    await desk.see(B, "41")
    assert [one["data"]["price"] for one in await desk.told(4)][3:] == ["41.00"]
    assert (await desk.api.get("/v1/reports/map"))["violations"][1]["since"] == rows[1]["since"]


async def test_many_undercut_items_make_one_message_and_a_digest_waits(desk):
    items = [{"own_sku": f"S-{n}", "gtin": gtin(10 + n), "own_price": "20"} for n in range(12)]
    await desk.api.post("/v1/catalogue", items)
    for n in range(12):
        await desk.see(A, "15", path=f"p{n}", title=f"Thing {n}", gtin=gtin(10 + n))
    await desk.api.post("/v1/alerts", {"undercut": True, "digest": True})
    singly = await desk.api.post("/v1/alerts", {"undercut": True})
    (message,) = await desk.told(1)
    assert (message["alert_id"], message["title"], len(message["data"]["offers"])) == (
        singly["id"],
        "12 offers: undercut",
        12,
    )
    assert (await desk.api.request("PATCH", f"/v1/alerts/{singly['id']}", {"below": "5"})).status == 422
    assert (await desk.api.request("POST", "/v1/alerts", {"undercut": True, "url": A})).status == 422


async def test_totals_never_take_unknown_delivery_for_free(desk):
    await desk.api.post("/v1/catalogue", [KETTLE])
    await desk.see(A, "40")
    await desk.see(B, "44", delivery_cost="9")
    await desk.see(C, "47")
    await desk.see(D, "30", condition="used", delivery_cost="0")
    await desk.api.call("PATCH", "/v1/shops/127.0.0.1:3", {"delivery": {"flat": "6", "free_above": "45"}})
    assert (await desk.api.request("GET", "/v1/reports/position", with_delivery="true")).status == 422
    assert (await desk.position(condition="any"))["lowest_price"] == "30.00"
    assert (await desk.position(without_seller="127.0.0.1:1"))["lowest_price"] == "44.00"

    await desk.api.call("PUT", "/v1/catalogue/options", {"with_delivery": True, "own_delivery": {"flat": "2"}})
    row = await desk.position()
    assert [row[name] for name in ("own_total", "lowest_price", "rank", "margin_if_matched")] == [
        "52.00",
        "47.00",
        2,
        "15.00",
    ]
    assert "127.0.0.1:1: its delivery is unknown" in row["left_out"]
    compared = await desk.api.get("/v1/compare", url=f"{A}/kettle", with_delivery="true", condition="new")
    assert (compared["cheapest"]["url"], compared["spread"]) == (f"{C}/kettle", "6.00")

    await desk.api.post("/v1/alerts", {"url": f"{A}/kettle", "any_shop": True, "below": "29", "with_delivery": True})
    await desk.see(A, "25")
    await desk.see(B, "22", delivery_cost="9")
    await desk.see(B, "19", delivery_cost="9")
    assert "€19.00 (€28.00 delivered) at 127.0.0.1:2" in (await desk.told(1))[0]["text"]


async def test_a_doubtful_pair_waits_and_a_decision_stands(desk):
    await desk.api.post(
        "/v1/catalogue", [{"own_sku": "K-1", "name": "Steel Kettle", "brand": "Acme", "own_price": "50"}]
    )
    await desk.see(A, "40", gtin=None)
    await desk.see(B, "45", gtin=None, brand="Acme")
    await desk.api.post("/v1/catalogue/matches", {"own_sku": "K-1", "url": f"{B}/kettle", "state": "rejected"})
    await desk.api.post("/v1/catalogue/matches", {"own_sku": "K-1", "url": f"{A}/kettle", "state": "suggested"})
    (pair,) = (await desk.api.get("/v1/catalogue/matches"))["pairs"]
    assert (pair["offer"]["url"], (await desk.position())["lowest_price"]) == (f"{A}/kettle", None)
    await desk.api.post("/v1/catalogue/matches", {"own_sku": "K-1", "url": f"{A}/kettle", "state": "accepted"})
    await desk.api.post("/v1/catalogue", [{"own_sku": "K-1", "mpn": "SK-100"}])
    assert [rival["url"] for rival in (await desk.position())["rivals"]] == [f"{A}/kettle"]


async def test_assortment_and_the_commands_with_their_files(desk, home, tmp_path):
    async def cli(*arguments):
        done = await run_cli(home, *arguments, server=desk.api.address)
        assert done.returncode == 0, done.stderr
        return done.stdout

    sheet = tmp_path / "own.csv"
    sheet.write_text(
        f"Own SKU;Name;EAN;Own price;MAP;Rival\nK-1;=Kettle;;49,90 €;45;{A}/kettle\nL-1;Lamp;{gtin(2)};12;;\n"
    )
    await cli("import", sheet)
    await desk.see(A, "40")
    for price, stock in (("9", "in_stock"), ("9", "out_of_stock"), ("10", "in_stock"), ("11", "in_stock")):
        await desk.see(B, price, path="lamp", title="Lamp", gtin=gtin(2), availability=stock)
    await desk.see(C, "1", path="mug", title="Mug")
    await desk.see(C, None, path="mug", status="gone")

    lines = [json.loads(line) for line in (await cli("report", "assortment", "--since", "7d", "--json")).splitlines()]
    assert [(line["url"][-3:], line["change"]) for line in lines] == [
        *(("mug", "delisted"), ("mug", "new"), ("amp", "back"), ("amp", "sold_out"), ("amp", "new"), ("tle", "new"))
    ]
    assert [shop["price_changes"] for shop in (await desk.api.get("/v1/reports/activity"))["shops"]] == [1, 0, 0]
    lines = [json.loads(line) for line in (await cli("report", "position", "--json")).splitlines()]
    assert [(line["own_sku"], line["own_price"], line["lowest_price"]) for line in lines] == [
        ("K-1", "49.90", "40.00"),
        ("L-1", "12.00", "11.00"),
    ]
    assert json.loads(await cli("report", "map", "--json"))["url"] == f"{A}/kettle"

    await cli("report", "position", "-o", tmp_path / "position.xlsx")
    book = load_workbook(tmp_path / "position.xlsx").active
    assert (book["A1"].font.bold, book["B2"].data_type, book["E2"].value, book.auto_filter.ref) == (
        True,
        "s",
        49.9,
        "A1:Q3",
    )
    exported = await desk.api.get("/v1/reports/catalogue.csv")
    assert next(csv.DictReader(io.StringIO(exported)))["name"] == "'=Kettle"
    sheet.write_text(exported)
    assert "0 new and 2 known catalogue items; 0 problems" in await cli("import", sheet)
    await cli("catalogue", "remove", "K-1")
    assert [item["own_sku"] for item in (await desk.api.get("/v1/catalogue"))["items"]] == ["L-1"]

import json
from decimal import Decimal

from tests.observers.comparison.world import gtin
from tests.support import eventually
from tests.support.scripted import reading
from tests.support.server import run_cli

# Nothing listens here, and these tests have no fetcher.
A, B, C = (f"http://127.0.0.1:{port}/kettle" for port in (1, 2, 3))


async def urls_beside(api, url):
    return [offer["url"] for offer in (await api.get("/v1/compare", url=url))["offers"]]


async def test_compare_and_search_answer_in_the_fixed_shape(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(A, reading("30.00", title="Fizzco Cola 1.5 l", gtin=gtin(1)))
        await fetcher.check(B, reading("24.00", title="Cola, Fizzco", gtin=gtin(1)))
        answer = await api.get("/v1/compare", url=A + "?utm_source=mail")
        assert [(it["url"], it["price"], it["unit_price"]) for it in answer["offers"]] == [
            (B, "24.00", None),
            (A, "30.00", "20.00"),
        ]
        assert (answer["cheapest"]["url"], answer["spread"], answer["currency"]) == (B, "6.00", "EUR")
        assert [offer["url"] for offer in (await api.get("/v1/search", q="COLA fizzco"))["offers"]] == [B, A]
        assert (await api.request("GET", "/v1/compare", url=C)).status == 404
        for query in ("", " ", "\0", "x" * 501):
            assert (await api.request("GET", "/v1/search", q=query)).status == 422


async def test_a_search_refreshes_its_matches(scripted):
    async with scripted(max_age=0) as (api, fetcher):
        await fetcher.check(A, reading("30.00", title="Steel Kettle"))
        await fetcher.check(B, reading("30.00", title="Desk Lamp"))
        await api.get("/v1/search", q="lamp")
        assert [lease.url for lease in await fetcher.take(most=5)] == [B]


async def test_a_shopper_decides_products_and_only_an_admin_rates_and_lookups(scripted):
    async with scripted() as (admin, fetcher):
        api = admin.with_key(await admin.new_key("extension"))
        await fetcher.check(A, reading("1.00", title="Fizzco Cola 330 ml", gtin=gtin(1)))
        await fetcher.check(B, reading("2.00", title="Fizzco Cola 500 ml", gtin=gtin(1)))
        assert await api.get("/v1/products/suggestions", url=B) == {"suggestions": []}
        await api.browse(A)
        (pair,) = (await api.get("/v1/products/suggestions", url=B))["suggestions"]
        assert (pair["offer"]["url"], pair["other"]["url"]) == (B, A)
        await api.post("/v1/products/reject", {"urls": [A, B]})
        assert await api.get("/v1/products/suggestions") == {"suggestions": []}

        merged = await api.post("/v1/products/merge", {"urls": [A, B, C]})
        assert [offer["url"] for offer in merged["offers"]] == [A, B, C]
        assert (await fetcher.take_one()).url == C
        await api.post("/v1/products/split", {"url": A})
        assert await urls_beside(api, B) == [B, C]

        assert (await api.request("PUT", "/v1/rates", {"rates": {}})).status == 403
        assert (await api.request("PUT", "/v1/lookups/127.0.0.1:1", {"enabled": True})).status == 403
        for rates in ({"USD": "0"}, {"US": "1"}, {"USD": "NaN"}, {"EUR": "2"}):
            assert (await admin.request("PUT", "/v1/rates", {"rates": rates})).status == 422


async def test_a_lone_shopper_gets_a_comparison_through_the_shops_own_search(pricewire, shops, home, tmp_path):
    own, other = shops.static, type(shops.static)()
    other.set_price("kettle", own.price("kettle") - Decimal(5))
    async with other.serving(), pricewire() as api:

        async def cli(*arguments):
            done = await run_cli(home, *arguments, server=api.address)
            assert done.returncode == 0, done.stderr
            return done.stdout

        async def template_is_known():
            return any(it["enabled"] and it["template"] for it in (await api.get("/v1/lookups"))["shops"])

        async def both_are_known():
            return len(await urls_beside(api, own.url("kettle"))) == 2

        async def lamps():
            return [offer["url"] for offer in (await api.get("/v1/search", q="lamp"))["offers"]]

        await cli("lookups", "on", other.origin)
        await eventually(template_is_known)
        await api.browse(own.url("kettle"))
        await eventually(both_are_known)
        shown = await cli("compare", own.url("kettle"))
        assert f"Cheapest: {other.price('kettle')} USD at {other.url('kettle')}" in shown
        assert "Spread:   5.00 USD" in shown

        assert await eventually(lamps) == [other.url("lamp")]
        assert json.loads(await cli("search", "LAMP", "--json"))["url"] == other.url("lamp")
        assert sum(request.path.startswith("/search") for request in other.requests) == 2
        assert not any(request.path.startswith("/search") for request in own.requests)

        (tmp_path / "rates.csv").write_text("currency;rate\nEUR;0,80\n")
        await cli("rates", "load", tmp_path / "rates.csv", "--base", "USD")
        assert await api.get("/v1/rates") == {"base": "USD", "date": None, "rates": {"EUR": "0.80"}}


async def test_only_a_trusted_key_overrules_different_barcodes(scripted):
    async with scripted() as (admin, fetcher):
        await fetcher.check(A, reading("100.00", title="Steel Kettle", gtin=gtin(1)))
        await fetcher.check(B, reading("1.00", title="Kettle Filter", gtin=gtin(2)))
        shopper = admin.with_key(await admin.new_key("extension"))
        refused = await shopper.request("POST", "/v1/products/merge", {"urls": [A, B]})
        assert ("trusted" in str(refused.body), await urls_beside(admin, A)) == (True, [A])
        trusted = admin.with_key(await admin.new_key("extension", "trusted"))
        await trusted.post("/v1/products/merge", {"urls": [A, B]})
        assert (await urls_beside(trusted, A), await urls_beside(admin, A)) == ([B, A], [A])

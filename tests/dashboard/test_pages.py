"""What the pages show and their forms do, on each database."""

from decimal import Decimal

import pytest
from sqlalchemy import update

from pricewire.core import clock
from pricewire.core.reading import Status, Variant
from pricewire.dashboard import listing
from pricewire.storage.tables.ingest import readings
from tests.support import eventually
from tests.support.scripted import reading

HOSTILE = "<b id=injected>'\"</title></textarea>&amp;"


@pytest.fixture
def url(site):
    return lambda name: f"{site.origin}/{name}"


async def test_the_watch_list_filters_sorts_and_pages(scripted, visitor, url, monkeypatch):
    async with scripted() as (api, fetcher), visitor(api) as person:
        await fetcher.check(url("a"), reading("100.00", title="Crème jug"))
        await fetcher.check(url("b"), reading("9.00", title="apron 100%", availability="out_of_stock"))
        await fetcher.check(url("c"), reading("20.00", title="Bowl"))
        await fetcher.check(url("home"), reading(status="not_product"))
        await fetcher.check(url("c"), reading("25.00", title="Bowl"))
        await fetcher.check(url("a"), reading("80.00", title="Crème jug"))
        await fetcher.check(url("c"), reading(status="gone"))
        await person.post("/offers/1/labels", tags="milk, china")
        await person.post("/offers/2/mark", to="watch")

        async def listed(query):
            return "".join(title[0] for title in await person.texts(f"/?{query}", ".offers .title"))

        expected = {
            "": "a",
            "show=all": "BaC",
            "sort=name": "aBC",
            "sort=cheapest": "CaB",
            "sort=dearest": "CBa",
            "sort=drop": "CaB",
            "sort=changed": "CBa",
            "sort=oldest": "aBC",
            "show=watched": "a",
            "show=drops": "C",
            "show=sold_out": "a",
            "tag=CHINA": "C",
            "q=mil": "C",
            "q=CREME": "C",
            "q=BOW": "B",
            "q=%25": "a",
            "q=jug+bowl": "",
            "q=%22+OR+*": "",
            "shop=other": "",
        }
        assert {query: await listed(query + "&show=all" * ("sort" in query)) for query in expected} == expected
        assert "B" in await listed("show=problems")
        assert await person.texts("/?show=all", ".offers .change") == ["+25%", "−20%"]
        assert await person.texts("/?show=all", ".offers .state") == ["Gone", "Sold out", "In stock"]
        assert await person.texts("/?q=jug", ".price", headers={"Accept-Language": "fr-FR,en;q=0.5"}) == ["80,00 €"]

        monkeypatch.setattr(listing, "PAGE_SIZE", 2)
        assert (await person.get("/?show=all")).css_first("[rel=next]").attrs["href"] == "/?show=all&page=2"
        for deep in (100, 0):
            monkeypatch.setattr(listing, "_DEEP", deep)
            assert [await listed(f"show=all&sort=name&page={page}") for page in (1, 2, 99)] == ["aB", "C", "C"]


async def test_the_product_page_compares_and_alerts(scripted, visitor, url):
    async with scripted() as (api, fetcher), visitor(api) as person:
        large = Variant(name="Large", url=url("large"), price=Decimal("120.00"))
        await fetcher.check(url("a"), reading("100.00", title="Jug", availability="out_of_stock"))
        await fetcher.check(url("a"), reading("100.00", title="Jug", variants=[large]))
        await fetcher.check(url("b"), reading("85.00", title="Pitcher"))
        shopper = api.with_key(await api.new_key("extension"))
        await shopper.post("/v1/alerts", {"url": url("a"), "below": "70"})

        page = (await person.post("/offers/1/same", url=url("b"))).page
        assert [cell.text() for cell in page.css(".comparison .price")] == ["€85.00", "€100.00"]
        assert "€15.00 cheaper" in page.css_first("#saving").text()
        assert [len(page.css(part)) for part in (".series", ".sold-out", ".alert-line")] == [2, 1, 1]
        assert await person.texts("/offers/1", "#variants .text, #variants .price") == ["Large", "€120.00"]

        for amount in ("", "-5", "0", "cheap", "1e9"):
            assert (await person.post("/offers/1/alerts", kind="below", amount=amount)).status == 422, amount
        assert (await person.post("/offers/1/alerts", amount="5", notify="nonsense")).status == 422
        await person.post("/offers/1/alerts", amount="€90", any_shop="true")
        await eventually(lambda: person.texts("/alerts", "#notifications li"))
        assert await person.texts("/alerts?everyone=true", ".alerts strong") == ["Below €90.00", "Below €70.00"]
        await person.post("/alerts/1/pause")
        assert (await shopper.get("/v1/alerts/1"))["paused"]
        assert await person.texts("/offers/1", ".alert-label") == ["Alert below €90.00"]
        await person.post("/alerts/2/delete")
        assert (await api.get("/v1/alerts"))["alerts"] == []

        assert len((await person.post("/offers/1/split", other_id=2)).page.css(".comparison .price")) == 1


async def test_every_failure_is_told_in_words_and_text_stays_text(scripted, visitor, url):
    async with scripted() as (api, fetcher), visitor(api) as person:
        texts = dict.fromkeys(("title", "brand", "sku", "seller", "evidence"), HOSTILE)
        variant = Variant(name=HOSTILE, url="javascript:alert(1)")
        await fetcher.check(url("a"), reading("10.00", **texts, image="javascript:alert(1)", variants=[variant]))
        await person.post("/offers/1/labels", tags=HOSTILE)
        await api.post("/v1/alerts", {"url": url("a"), "below": "20", "name": HOSTILE})
        await person.post("/extension", name=HOSTILE)
        meanings = set()
        for status in [one for one in Status if not one.succeeded and one != Status.BLOCKED] + [Status.BLOCKED]:
            await fetcher.check(url("a"), reading(status=status, detail=HOSTILE))
            price, meaning = await person.texts("/offers/1", ".headline .price, #trouble strong")
            assert price == "€10.00"
            meanings.add(meaning)
        assert len(meanings) == 6
        for path in ("/", "/offers/1", "/alerts", "/operations", "/extension"):
            page = await person.get(path, params={"q": HOSTILE[:6]})
            assert HOSTILE in page.css_first("main").text(), path
            assert not page.css("#injected, [href^=javascript], [src^=javascript]"), path


async def test_a_shops_rule_keeps_its_secrets_and_operations_steer(pricewire, visitor, shops):
    shop = shops.static
    name = shop.origin.removeprefix("http://")
    async with pricewire(browser_pages=0) as api, visitor(api) as person:
        await api.call("PATCH", f"/v1/shops/{name}", {"rule": {"cookies": {"region": "north"}}})
        await person.post("/offers", url=shop.url("lamp"))
        chosen = (await person.get("/offers/1/candidates")).css_first("[name=candidate]").attrs["value"]
        await person.post("/offers/1/rule", candidate=chosen, whole_shop="true")
        ((place, rule),) = [(one["shop"], one["rule"]) for one in (await api.get("/v1/rules"))["rules"]]
        assert (place, rule["price"]["candidate"], list(rule["cookies"])) == (name, chosen, ["region"])

        await person.post("/crawls", seed=shop.origin)
        top = await eventually(lambda: person.texts("/crawls/1", "#top tbody .note"))
        assert top[0] == f"{shop.origin}/"
        assert "$74.50" in await person.texts("/crawls/1", "#products .price")
        await eventually(lambda: person.texts("/operations", "#shops .badge"))
        await person.post("/operations/shops", shop=name, paused="true")
        assert "This shop is paused" in (await person.texts("/offers/1", "#shop-trouble"))[0]
        assert "will not be checked" in await person.told("/operations/retry", offer_id=1)
        assert "was not checked" in await person.told("/offers/1/check")
        (fetcher,) = (await api.get("/v1/fetchers"))["fetchers"]
        await person.post("/operations/fetchers", name=fetcher["name"], directive="drain")
        assert await person.texts("/operations", "#fetchers .dot") == ["Draining"]


async def test_a_drop_has_a_window_and_survives_a_sell_out(scripted, visitor, url):
    async with scripted() as (api, fetcher), visitor(api) as person:
        for name, prices in {"Old": (100, 40), "New": (100, 90), "Gone": (100, 50), "Back": (100, 80)}.items():
            for price in prices:
                await fetcher.check(url(name), reading(str(price), title=name))
        long_ago = update(readings).where(readings.c.title == "Old").values(changed_at=clock.now() - 200 * clock.DAY)
        await api.node.database.write(lambda connection: connection.execute(long_ago))
        fell = await api.get("/v1/price", url=url("Back"))
        await fetcher.check(url("Gone"), reading("50", title="Gone", availability="out_of_stock"))
        await fetcher.check(url("Back"), reading(status="no_price", title="Back", availability="out_of_stock"))
        await fetcher.check(url("Back"), reading("80", title="Back"))
        back = await api.get("/v1/price", url=url("Back"))
        assert (back["previous_price"], back["changed_at"]) == ("100", fell["changed_at"])
        assert await person.texts("/?sort=drop", ".offers .title") == ["Back", "New", "Old", "Gone"]
        assert await person.texts("/?sort=drop&show=drops&days=365", ".offers .title") == ["Old", "Back", "New", "Gone"]
        assert len(await person.texts("/?show=drops", ".moved time")) == 3


async def test_prices_sort_by_their_worth(scripted, visitor, url):
    async with scripted() as (api, fetcher), visitor(api) as person:
        for price, currency in (("900", "JPY"), ("20", "EUR"), ("21", "USD"), ("5", "GBP"), ("10", "EUR")):
            await fetcher.check(url(price), reading(price, title=price, currency=currency))
        assert await person.texts("/?sort=cheapest", ".offers .title") == ["10", "20", "5", "900", "21"]
        await api.call("PUT", "/v1/rates", {"rates": {"JPY": "150", "USD": "1.1"}})
        assert await person.texts("/?sort=cheapest", ".offers .title") == ["900", "10", "21", "20", "5"]


async def test_striking_a_row_strikes_all_that_it_stood_for(scripted, url):
    async with scripted() as (api, fetcher):
        for price in ("50", "60", "70", "60", "55"):
            await fetcher.check(url("a"), reading(price))
        for left in (["50", "60", "55"], ["50", "55"]):
            wrong = next(point for point in reversed(await api.history(url("a"))) if point["price"] not in left)
            await api.call("DELETE", f"/v1/history/{wrong['id']}")
            assert [point["price"] for point in await api.history(url("a"))] == left


async def test_an_address_that_never_worked_is_not_said_to_be_removed(scripted, visitor, url):
    async with scripted() as (api, fetcher), visitor(api) as person:
        await fetcher.check(url("typo"), reading(status="gone"))
        assert await person.texts("/offers/1", "#trouble strong") == ["The shop has no product at this address."]
        await api.post("/v1/alerts", {"url": url("typo"), "below": "5"})
        assert "nothing was sent" in await person.told("/alerts/1/test")
        refusal = await person.told("/offers/1/alerts", amount="4", notify="ann@home.example")
        assert refusal.startswith("ann@home.example cannot be used: this server sends no e-mail")

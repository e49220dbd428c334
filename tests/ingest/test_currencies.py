"""An unknown or assumed currency that is settled later changes the labels, and is no news."""

import pytest

from tests.ingest.test_ingest import LAMP, heard_events
from tests.support.scripted import reading

VASE = "https://a.example/vase"


def dollars(price, currency="USD", source="assumed"):
    return reading(price, currency=currency, currency_source=source, currency_sign="$")


async def labelled(api, url=LAMP):
    return [(point["price"], point["currency"]) for point in await api.history(url)]


@pytest.mark.parametrize("first", [dollars("20.00"), reading("20.00", currency=None)])
@pytest.mark.parametrize("source", ["page", "rule"])
async def test_history_follows_a_settled_currency_and_nothing_fires(scripted, first, source):
    async with scripted() as (api, fetcher), heard_events(api) as events:
        await fetcher.check(LAMP, first)
        await fetcher.check(LAMP, dollars("20.00", "CAD", source))
        assert await labelled(api) == [("20.00", "CAD")]
        await fetcher.check(LAMP, dollars("18.00", "CAD", source))
        assert [(event.type, event.previous_currency) for event in events] == [
            ("offer.first_seen", None),
            ("price.changed", "CAD"),
        ]


async def test_a_stated_currency_outlasts_a_page_that_leaves_it_open(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, dollars("20.00", "CAD", "page"))
        await fetcher.check(VASE, dollars("5.00", "USD", "page"))
        await fetcher.check(LAMP, dollars("18.00"))
        assert await labelled(api) == [("20.00", "CAD"), ("18.00", "CAD")]


@pytest.mark.parametrize("currency", ["EUR", "CAD"])
async def test_a_shop_that_switches_currency_leaves_history_as_it_was(scripted, currency):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, dollars("20.00"))
        await fetcher.check(LAMP, reading("27.00", currency=currency, currency_source="page"))
        assert await labelled(api) == [("20.00", "USD"), ("27.00", currency)]


async def test_one_page_settles_the_others_of_its_shop_and_market(scripted):
    later, abroad, elsewhere = "https://a.example/rug", "https://a.example/en-us/lamp", "https://b.example/lamp"
    async with scripted() as (api, fetcher), heard_events(api) as events:
        for url in (LAMP, abroad, elsewhere):
            await fetcher.check(url, dollars("20.00"))
        await fetcher.check(VASE, dollars("5.00", "CAD", "page"))
        await fetcher.settled()
        assert await labelled(api) == [("20.00", "CAD")]
        for url in (later, LAMP):
            await fetcher.check(url, dollars("20.00"))
        now = [await api.get("/v1/price", url=url) for url in (LAMP, later, abroad, elsewhere)]
        assert [(offer["currency"], offer["currency_source"]) for offer in now] == [
            *[("CAD", "shop")] * 2,
            *[("USD", "assumed")] * 2,
        ]
        assert {event.type for event in events} == {"offer.first_seen"}


async def test_a_free_spell_is_confirmed_and_its_end_is_no_jump(scripted):
    async with scripted() as (api, fetcher):
        await fetcher.check(LAMP, reading("19.99"))
        await fetcher.check(LAMP, reading("0", via="replay"))
        again = await fetcher.take_one()
        assert again.render
        await fetcher.answer(again, reading("0", via="browser"))
        await fetcher.settled()
        await fetcher.check(LAMP, reading("0", via="replay"))
        await fetcher.check(LAMP, reading("19.99"))
        assert [price for price, _ in await labelled(api)] == ["19.99", "0", "19.99"]
        assert (await api.get("/v1/price", url=LAMP))["previous_price"] == "0"
